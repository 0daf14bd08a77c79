use commonplace_proto::v1::GetConceptsRequest;
use rand::prelude::*;

use super::*;

fn filler(sentences: usize) -> String {
    "Pots need patient hands and steady weather. ".repeat(sentences).trim_end().to_owned()
}

#[test]
fn the_best_block_comes_whole_with_its_section_and_status() {
    let answer = format!("A bisque firing reaches cone 04. {}", filler(5));
    let other = filler(8);
    let text = format!(
        "---\nstatus: draft\n---\n# Studio\n\n{other}\n\n## Heat\n\n{other}\n\n{answer}\n\n{other}\n"
    );
    let model = model(&[("a/notes.md", &text), ("a/other.md", &other)]);
    let found = passages(&model, "which cone for bisque?", 500);
    let [only] = found.as_slice() else { panic!("{found:?}") };
    assert_eq!(
        (&*only.id, &*only.section, only.status.as_deref()),
        ("notes", "heat", Some("draft"))
    );
    assert_eq!(only.text, answer);
}

#[test]
fn spare_budget_goes_to_the_blocks_beside_the_best_and_no_further() {
    let [far, before, after] = [5, 6, 7].map(filler);
    let wanted = format!("{before}\n\nA bisque firing reaches cone 04. {far}\n\n{after}");
    let model = model(&[("a/notes.md", &format!("{far}\n\n{wanted}\n\n{far}\n"))]);
    let found = passages(&model, "which cone for bisque?", 4000);
    assert_eq!(found.iter().map(|it| &it.text).collect::<Vec<_>>(), [&wanted]);
}

#[test]
fn a_matching_heading_brings_its_section_as_one_passage() {
    let section = format!("## Refunds\n\n{}\n\n{}", filler(6), filler(7));
    let model = model(&[(
        "a/notes.md",
        &format!("## Sales\n\n{}\n\n{section}\n\n## Tax\n\nNone.", filler(9)),
    )]);
    assert_eq!(
        passages(&model, "refund", 4000).iter().map(|it| &it.text).collect::<Vec<_>>(),
        [&section]
    );
}

#[test]
fn a_concept_that_matches_by_a_tag_offers_its_opening() {
    let model = model(&[(
        "a/notes.md",
        "---\ntags: celadon\n---\n# Glazes\n## First\nGreen.\n## Second\nBlue.",
    )]);
    assert_eq!(passages(&model, "celadon", 4000)[0].text, "## First\nGreen.");
}

#[test]
fn a_block_larger_than_the_budget_is_cut_around_the_words() {
    let model =
        model(&[("a/notes.md", &format!("{} Use kiln wash. {}", filler(200), filler(200)))]);
    let found = passages(&model, "kiln wash", 100);
    assert_eq!(found.len(), 1);
    assert!(found[0].text.contains("Use kiln wash."), "{found:?}");
    assert!(
        found[0]
            .text
            .split(' ')
            .all(|word| format!(" {} Use kiln wash. ", filler(1)).contains(&format!(" {word} ")))
    );
}

#[test]
fn repeated_boilerplate_is_paid_for_once() {
    let notice = format!("Kilns are hot. {}", filler(6));
    assert_eq!(
        passages(&model(&[("a/x.md", &notice), ("a/y.md", &notice)]), "kiln", 4000).len(),
        1
    );
}

#[test]
fn passages_fit_the_budget_never_overlap_and_are_what_get_returns() {
    let parts = [
        "kiln ",
        "wheel ",
        "é🏺 ",
        "窑炉",
        "pots and lids ",
        "\n",
        "\n\n",
        "\r\n\r\n",
        "\n# ",
        "\n### ",
        "\n- ",
        "\n```\n",
        "\n> ",
        ":\n\n",
        "\n| a | b |\n|---|---|\n| kiln | x |\n",
        "      ",
    ];
    let mut rng = StdRng::seed_from_u64(5);
    let mut returned = 0;
    for _ in 0..150 {
        let usable = &parts[..rng.random_range(4..=parts.len())];
        let mut text = || (0..200).map(|_| *usable.choose(&mut rng).unwrap()).collect::<String>();
        let model = model(&[("a/x.md", &text()), ("a/y.md", &text())]);
        let budget = rng.random_range(100..1500);
        let mut found = passages(&model, "kiln 窑炉", budget);
        assert!(found.iter().map(|it| it.text.chars().count()).sum::<usize>() <= budget as usize);
        found.sort_by_key(|it| (it.id.clone(), it.start));
        assert!(
            found.windows(2).all(|pair| pair[0].id != pair[1].id || pair[0].end <= pair[1].start)
        );
        assert!(!found.is_empty());
        for passage in &found {
            let (offset, limit) =
                (Some(passage.start.into()), Some((passage.end - passage.start).into()));
            let get = GetConceptsRequest {
                ids: vec![passage.id.clone()],
                offset,
                limit,
                ..Default::default()
            };
            let slice = &read(&model, &get).unwrap().slices[0];
            assert_eq!((&slice.text, slice.total), (&passage.text, passage.total));
        }
        returned += found.len();
    }
    assert!(returned > 200, "{returned}");
}

#[test]
fn link_targets_do_not_make_a_passage_an_answer() {
    let links = "- [One](/glaze/celadon/a.md)\n- [Two](/glaze/celadon/b.md)";
    let text = format!("# Cited by\n{links}\n# Meaning\nCeladon is a green glaze.");
    assert_eq!(passages(&model(&[("a/x.md", &text)]), "celadon glaze", 4000)[0].section, "meaning");
}

#[test]
fn the_end_of_a_budget_is_not_filled_with_a_scrap_of_a_block() {
    let code = "select kiln from pots;\n".repeat(100);
    let text =
        format!("# Kiln wash\nKiln wash saves shelves. {}\n# Query\n```\n{code}```", filler(15));
    let found = passages(&model(&[("a/x.md", &text)]), "kiln wash shelves", 800);
    assert_eq!(found.iter().map(|it| &it.section).collect::<Vec<_>>(), ["kiln_wash"]);
}
