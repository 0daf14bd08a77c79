mod words;

use rand::prelude::*;

use crate::{DocumentTerms, Fields, Hit, Index, Languages, Query, analysis::analyze};

fn body(text: &str) -> DocumentTerms {
    DocumentTerms::of(Fields { body: text, ..Fields::default() })
}

fn english(query: &str) -> Query {
    Index::default().query(query)
}

fn index_of(documents: impl IntoIterator<Item = DocumentTerms>) -> Index {
    let mut index = Index::default();
    for (slot, document) in (0..).zip(documents) {
        index.insert(slot, &document);
    }
    index
}

fn rank(index: &Index, query: &str, k: usize) -> Vec<Hit> {
    index.rank(&index.query(query), k, |_| true, |a, b| a.cmp(&b))
}

fn order(bodies: &[&str], query: &str) -> Vec<u32> {
    rank(&index_of(bodies.iter().map(|text| body(text))), query, 10)
        .iter()
        .map(|hit| hit.slot)
        .collect()
}

/// Words with frequencies as uneven as a language's.
fn prose(rng: &mut StdRng, most_words: usize) -> String {
    let words = rng.random_range(1..=most_words);
    (0..words).map(|_| format!("w{} ", 300_f64.powf(rng.random()) as u32)).collect()
}

#[test]
fn a_name_outweighs_a_label_and_a_label_the_body() {
    let index = index_of([
        body("kiln notes"),
        DocumentTerms::of(Fields {
            names: &[],
            labels: &["kiln"],
            body: "other notes",
            details: &[],
        }),
        DocumentTerms::of(Fields {
            names: &["kiln"],
            labels: &[],
            body: "other notes",
            details: &[],
        }),
    ]);
    assert_eq!(rank(&index, "kiln", 3).iter().map(|hit| hit.slot).collect::<Vec<_>>(), [2, 1, 0]);
    let query = english("kiln");
    assert_eq!([0, 1, 2].map(|slot| index.body_matches(slot, &query)), [true, false, false]);
}

#[test]
fn identifiers_match_whole_first_and_then_by_parts() {
    assert_eq!(order(&["7 pots, 4 lids, 12 cups", "needs 4.12.7"], "4.12.7"), [1, 0]);
    assert_eq!(
        order(&["customer id, customer id", "joins on orders.customer_id and more"], "customer_id"),
        [1, 0]
    );
    assert_eq!(order(&["set maxRetries", "nothing"], "retry"), [0]);
}

#[test]
fn the_stop_words_of_a_sentence_count_only_when_alone() {
    assert_eq!(order(&["which one", "a kiln"], "which"), [0]);
    assert_eq!(order(&["which one", "a kiln"], "which kiln"), [1]);
    for question in
        ["is it the kiln", "The kiln", "Can I use a kiln?", "the kiln's lid", "How To Fire A Kiln"]
    {
        assert_eq!(
            order(&["it's the one I can use, and how to", "kiln"], question),
            [1],
            "{question}"
        );
    }
    assert_eq!(order(&["which one", "a kiln"], "?!"), [0_u32; 0]);
}

#[test]
fn a_repeated_word_counts_each_time() {
    assert_eq!(order(&["kiln", "wheel"], "kiln wheel wheel"), [1, 0]);
}

#[test]
fn words_match_inside_unbroken_text() {
    let bodies =
        ["今天我们修理了陶瓷窑炉", "ろくろでうつわを作る", "도자기를 굽는다", "เราซ่อมเตาเผาวันนี้"];
    for (query, slot) in
        [("陶瓷", 0), ("陶瓷 价格", 0), ("窑", 0), ("うつわ", 1), ("도자기", 2), ("เตาเผา", 3)]
    {
        assert_eq!(order(&bodies, query), [slot], "{query}");
        assert_eq!(
            english(query).densest_window(bodies[slot as usize], Languages::default(), 2000),
            Some(0)
        );
    }
}

#[test]
fn skipping_never_changes_the_top() {
    let mut rng = StdRng::seed_from_u64(1);
    let index = index_of((0..9000).map(|_| body(&prose(&mut rng, 12))));
    for _ in 0..40 {
        let query = prose(&mut rng, 6);
        let all = rank(&index, &query, usize::MAX);
        for k in [1, 8, 100] {
            assert_eq!(rank(&index, &query, k), all[..k.min(all.len())], "{query}");
        }
        let odd = index.rank(&index.query(&query), 8, |slot| slot % 2 == 1, |a, b| a.cmp(&b));
        assert_eq!(
            odd,
            all.into_iter().filter(|hit| hit.slot % 2 == 1).take(8).collect::<Vec<_>>()
        );
    }
}

#[test]
fn ranking_depends_on_the_set_of_documents_alone() {
    let mut rng = StdRng::seed_from_u64(2);
    let mut index = Index::default();
    let mut slots: Vec<Option<DocumentTerms>> = vec![None; 6000];
    // The index fills, drains until blocks vanish, and fills again.
    for fill in [0.9, 0.0, 0.0, 0.6] {
        for _ in 0..15_000 {
            let slot = rng.random_range(0..slots.len());
            let new = rng.random_bool(fill).then(|| body(&prose(&mut rng, 8)));
            if let Some(old) = &slots[slot] {
                index.remove(slot as u32, old);
            }
            // Not at every chance, so that rankings meet many dead postings as well as few.
            if index.needs_compaction() && rng.random_ratio(1, 2000) {
                index.compact();
            }
            if let Some(new) = &new {
                index.insert(slot as u32, new);
            }
            slots[slot] = new;
        }
        let mut live: Vec<u32> = (0..6000).filter(|&slot| slots[slot as usize].is_some()).collect();
        live.shuffle(&mut rng);
        let cold = index_of(live.iter().filter_map(|&slot| slots[slot as usize].clone()));
        assert_eq!(index.terms.len(), cold.terms.len());
        for _ in 0..30 {
            let query = prose(&mut rng, 5);
            let mut hits = cold.rank(
                &cold.query(&query),
                20,
                |_| true,
                |a, b| live[a as usize].cmp(&live[b as usize]),
            );
            hits.iter_mut().for_each(|hit| hit.slot = live[hit.slot as usize]);
            assert_eq!(rank(&index, &query, 20), hits, "{query}");
            let query = english(&query);
            for (cold_slot, &slot) in (0..).zip(&live).take(50) {
                assert_eq!(index.body_matches(slot, &query), cold.body_matches(cold_slot, &query));
            }
        }
    }
}

#[test]
fn a_document_that_becomes_shorter_rises() {
    let long = body(&format!("kiln {}", "clay ".repeat(50)));
    let first = body(&format!("kiln {}", "clay ".repeat(20)));
    let mut index = index_of(std::iter::once(first).chain(vec![long.clone(); 20_000]));
    assert_eq!(rank(&index, "kiln", 1)[0].slot, 0);
    index.remove(19_000, &long);
    index.insert(19_000, &body("kiln"));
    assert_eq!(rank(&index, "kiln", 1)[0].slot, 19_000);
}

#[test]
fn endless_edits_take_few_sweeps_and_bounded_memory() {
    let mut rng = StdRng::seed_from_u64(4);
    for edited in [body("kiln clay glaze"), body("")] {
        let others = (0..2000).map(|_| body(&prose(&mut rng, 12)));
        let mut index = index_of(std::iter::once(edited.clone()).chain(others));
        let (bytes, mut compactions) = (index.heap_bytes(), 0);
        for _ in 0..50_000 {
            index.remove(0, &edited);
            if index.needs_compaction() {
                index.compact();
                compactions += 1;
            }
            index.insert(0, &edited);
        }
        assert!((1..200).contains(&compactions), "{compactions} compactions");
        assert!(index.heap_bytes() < 2 * bytes, "{bytes} became {}", index.heap_bytes());
    }
}

#[test]
fn the_quick_scan_finds_what_full_analysis_finds() {
    let pieces = [
        "die", "dying", "Lie", "lying", "a", "aed", "oing", "o", "e", "mail", "email", "é", "É",
        "ß", "ss", "kiln", "Kilns", "HTTP", "v", "4", "12", "窑", "炉", "ก", "\u{301}", "\u{ad}",
        "🏺", "_", "-", ".", " ", " ", " ", ",", "\n", "y", "skies", "C", "#", "+", "IT",
    ];
    let mut rng = StdRng::seed_from_u64(3);
    let mut text = |len| (0..len).map(|_| *pieces.choose(&mut rng).unwrap()).collect::<String>();
    for round in 0..6000 {
        let (word, body) = (text(1 + round % 4), text(40));
        let query = english(&word);
        let (mut expected, mut found) = (Vec::new(), Vec::new());
        analyze(&body, Languages::default(), |token| {
            if query.words.iter().any(|word| word.term == token.term) {
                expected.push(token.start..token.end);
            }
        });
        query.find_in(&body, Languages::default(), |_, span| found.push(span));
        assert_eq!(found, expected, "{word:?} in {body:?}");
        assert_eq!(query.occurs_in(&body, Languages::default()), !expected.is_empty());
        assert_eq!(
            query.densest_window(&body, Languages::default(), 10).is_some(),
            !expected.is_empty()
        );
    }
}

#[test]
fn the_window_centres_the_most_distinct_words() {
    let filler = "é ".repeat(100);
    let body = format!("kiln kiln kiln {filler}Kilns fired {filler}wheel");
    let window = |query| english(query).densest_window(&body, Languages::default(), 51);
    assert_eq!(window("kiln"), Some(0));
    assert_eq!(window("kiln firing"), Some(215 - 20));
    assert_eq!(window("wheel"), Some(body.chars().count() - 51));
    assert_eq!(window("glaze"), None);
}
