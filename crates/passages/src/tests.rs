use std::collections::BTreeMap;

use commonplace_markdown::Compiled;
use rand::prelude::*;

use super::*;

fn cut(source: &str) -> Vec<Passage> {
    let compiled = Compiled::new("notes.md", source);
    passages(&compiled, &source[compiled.body_start()..])
}

fn texts(source: &str) -> Vec<String> {
    cut(source).into_iter().map(|passage| passage.text).collect()
}

#[test]
fn a_passage_is_embedded_under_its_title_and_headings_without_link_targets() {
    let source = "---\ndescription: All about kilns\nowner: Lee\n---\n# Kilns\n\nThey are\nhot.\n\n\
                  ## Empty\n## Firing\n### Bisque\n\nSee [cones](cones.md) first.\n";
    let expected = [
        "Kilns\nAll about kilns owner: Lee",
        "Kilns\nThey are hot.",
        "Kilns > Firing > Bisque\nSee [cones ) first.",
    ];
    assert_eq!(texts(source), expected);
    assert_eq!(texts(&source.replace('\n', "\r\n")), expected);
    assert_eq!(texts(""), ["notes"]);
}

#[test]
fn a_payload_is_not_embedded() {
    let found = cut(&format!("Before ![](data:image/png;base64,{}) after.", "QUJD".repeat(5000)));
    let [only] = found.as_slice() else { panic!("{found:?}") };
    assert!(only.text.len() < 100 && only.text.ends_with("after."), "{only:?}");
    assert_eq!(only.chars, 0..20_041);
}

#[test]
fn passages_are_short_in_order_hold_every_word_and_survive_an_append() {
    let parts =
        ["kiln ", "é🏺 ", "窑炉", "pots and lids ", "\n", "\n\n", "\n- a ", "\n```\n", "\n## H\n"];
    let mut rng = StdRng::seed_from_u64(1);
    for _ in 0..200 {
        let usable = &parts[..rng.random_range(1..=parts.len())];
        let mut body = String::from("Start ");
        body.extend((0..1500).map(|_| *usable.choose(&mut rng).unwrap()));
        let before = cut(&body);
        assert!(before.iter().all(|it| it.chars.len() <= 1200));
        assert!(before.windows(2).all(|pair| pair[0].chars.end <= pair[1].chars.start));
        let kilns = before.iter().map(|it| it.text.matches("kiln").count()).sum::<usize>();
        assert_eq!(kilns, body.matches("kiln").count());

        let after = cut(&format!("{body}\n\nOne more line.\n"));
        let changed = after.iter().filter(|it| !before.contains(it)).count();
        assert!((1..=2).contains(&changed), "{changed} of {}", after.len());
    }
}

#[test]
fn any_markdown_is_cut_into_passages_that_lie_in_its_body() {
    let image = format!("![](data:image/png;base64,{})", "QUJD".repeat(300));
    let parts = [
        &image, "%% x %%", "é", "word ", "\n", "\r", "\n\n", "\n# ", "\n===\n", "\n---\n", "](",
        "|", "```",
    ];
    let mut rng = StdRng::seed_from_u64(3);
    for _ in 0..500 {
        let usable: Vec<_> = parts.sample(&mut rng, 5).collect();
        let source: String = (0..200).map(|_| **usable.choose(&mut rng).unwrap()).collect();
        let (found, length) =
            (cut(&source), Compiled::new("notes.md", &source).body_chars() as u32);
        assert!(found.iter().all(|it| it.chars.start <= it.chars.end && it.chars.end <= length));
        assert!(
            found.is_sorted_by_key(|it| it.chars.start)
                && found.is_sorted_by_key(|it| it.chars.end)
        );
    }
}

#[test]
fn no_two_tenants_or_models_share_a_key() {
    let key = |model, tenant, text| PassageKey::of(ModelId(model), tenant, text);
    let mut keys = vec![key(1, "a", "bc"), key(1, "ab", "c"), key(2, "a", "bc"), key(1, "b", "bc")];
    keys.sort();
    keys.dedup();
    assert_eq!(keys.len(), 4);
}

fn random_embedding(seed: u64, dimensions: usize) -> Vec<f32> {
    let mut rng = StdRng::seed_from_u64(seed);
    (0..dimensions).map(|_| rng.random_range(-1.0..1.0)).collect()
}

#[test]
fn rounding_hardly_changes_a_cosine_and_a_broken_embedding_matches_nothing() {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    for seed in 0..100 {
        let [a, b] = [seed, seed / 2].map(|seed| random_embedding(seed, 384));
        let exact = dot(&a, &b) / (dot(&a, &a) * dot(&b, &b)).sqrt();
        assert!((Vector::quantize(&a).cosine(&Vector::quantize(&b)) - exact).abs() < 0.002);
    }
    for broken in [[0.0; 2], [f32::NAN; 2], [f32::INFINITY; 2]] {
        assert_eq!(Vector::quantize(&broken).cosine(&Vector::quantize(&[1.0, 1.0])), 0.0);
    }
}

/// Not a multiple of 64, so that the last word of signs is partly filled.
const DIMENSIONS: usize = 100;

fn key(passage: u16) -> PassageKey {
    PassageKey(u128::from(passage).to_le_bytes())
}

fn vector(passage: u16) -> Vector {
    Vector::quantize(&random_embedding(passage.into(), DIMENSIONS))
}

/// Sets a document's passages, and gives a vector to all but every tenth.
fn set(index: &mut VectorIndex, slot: u32, passages: &[u16]) {
    index.set_document(
        slot,
        passages.iter().zip(0..).map(|(&it, at)| (key(it), at..at + 1)).collect(),
    );
    for &passage in passages.iter().filter(|&it| it % 10 > 0) {
        index.insert(key(passage), &vector(passage));
    }
}

#[test]
fn an_index_that_followed_edits_answers_as_one_built_at_once() {
    let mut rng = StdRng::seed_from_u64(2);
    let (mut edited, mut documents) = (VectorIndex::new(DIMENSIONS), BTreeMap::new());
    for _ in 0..1500 {
        let passages: Vec<u16> =
            (0..rng.random_range(0..8)).map(|_| rng.random_range(0..900)).collect();
        let slot = rng.random_range(0..400);
        set(&mut edited, slot, &passages);
        documents.insert(slot, passages);
    }
    let mut built = VectorIndex::new(DIMENSIONS);
    documents.iter().for_each(|(&slot, passages)| set(&mut built, slot, passages));
    let pending = documents.values().flatten().filter(|&it| it % 10 == 0).count();
    assert_eq!((edited.pending(), built.pending()), (pending, pending));

    for passage in (1..900).step_by(20) {
        let scan = |index: &VectorIndex| {
            let found = index.scan(&vector(passage), 30, |slot| slot % 2 == 0);
            found.iter().map(|it| (it.slot, it.cosine)).collect::<Vec<_>>()
        };
        let found = scan(&edited);
        assert_eq!(found, scan(&built));
        assert!((15..100).contains(&found.len()), "{}", found.len());
        let exact = found.iter().filter(|(_, cosine)| *cosine > 0.999).map(|(slot, _)| slot);
        let holders =
            documents.iter().filter(|(slot, all)| *slot % 2 == 0 && all.contains(&passage));
        assert!(exact.eq(holders.map(|(slot, _)| slot)));
    }
}

#[test]
fn an_edit_keeps_the_vectors_of_the_passages_that_it_left_alone() {
    let mut index = VectorIndex::new(DIMENSIONS);
    set(&mut index, 0, &[1, 2, 3]);
    let lacking = index.set_document(0, [3, 4, 1].map(|it| (key(it), 0..1)).into());
    assert_eq!((lacking, index.pending()), (vec![key(4)], 1));
    assert!(index.nearest_in(0, &vector(3)).unwrap().cosine > 0.999);
    assert!(index.nearest_in(0, &vector(2)).unwrap().cosine < 0.5);
}
