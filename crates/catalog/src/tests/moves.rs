use std::collections::BTreeSet;

use commonplace_types::Address;

use super::{Texts, address, catalog, cold, random::Random, targets};
use crate::{Catalog, Moves};

/// Moves documents as the commit service does. False if the catalog has no plan for it.
fn move_documents(texts: &mut Texts, moves: &Moves) -> bool {
    let Some(plan) = cold(texts).plan_moves(moves) else { return false };
    for at in plan.documents() {
        let text = plan.rewrite(at, &texts.remove(at).unwrap());
        texts.insert(moves.get(at).unwrap_or(at).clone(), text);
    }
    true
}

/// The text of the first of `files` after a move.
fn after_move(files: &[(&str, &str)], from: &str, to: &str) -> String {
    let mut texts: Texts = files.iter().map(|&(at, text)| (address(at), text.to_owned())).collect();
    assert!(move_documents(&mut texts, &[(address(from), address(to))].into()));
    texts.remove(&address(if files[0].0 == from { to } else { files[0].0 })).unwrap()
}

#[test]
fn a_link_to_a_moved_document_keeps_its_style_label_and_fragment() {
    for (link, to, expected) in [
        ("[[Kiln#Cones|heat]]", "b/g/Oven.md", "[[Oven#Cones|heat]]"),
        ("|a|\n|-|\n|[[Kiln#Cones\\|heat]]|", "b/Oven.md", "|a|\n|-|\n|[[Oven#Cones\\|heat]]|"),
        ("[[kiln]] `[[Kiln]]`", "c/x/Kiln.md", "[[kiln]] `[[Kiln]]`"),
        ("[[g/Kiln.md]]", "b/x/y/Big oven.md", "[[y/Big oven.md]]"),
        ("---\nup: '[[Kiln]]'\n---", "b/Al's.md", "---\nup: '[[Al''s]]'\n---"),
        ("[k](Kiln.md#top 'T')", "b/x/Big oven.md", "[k](../x/Big%20oven.md#top 'T')"),
        ("[k](./Kiln)", "b/g/Oven.md", "[k](./Oven)"),
        ("[k](/g/Kiln/)", "b/x/Oven.md", "[k](/x/Oven/)"),
        ("[k](/g/Kiln.md)", "b2/Oven.md", "[k](../../b2/Oven.md)"),
        ("[k](../Kiln/)", "b/g/Oven.md", "[k](../Oven/)"),
        ("[k](Kiln/)", "b/g/oven/index.md", "[k](oven/)"),
        ("[k]\n\n[k]: <Kiln.md>", "b/g/Big oven.md", "[k]\n\n[k]: <Big oven.md>"),
    ] {
        assert_eq!(
            after_move(&[("b/g/a.md", link), ("b/g/Kiln.md", "")], "b/g/Kiln.md", to),
            expected
        );
    }
}

#[test]
fn a_moved_documents_own_links_still_point_at_the_same_places() {
    let text =
        "[k](k.md) [[k]] [r](/k.md) [me](a.md#x) [soon](soon.md) [[later]] [u](https://x.org)";
    let expected = "[k](../k.md) [[k]] [r](/k.md) [me](z.md#x) [soon](../soon.md) [[later]] [u](https://x.org)";
    assert_eq!(after_move(&[("b/a.md", text), ("b/k.md", "")], "b/a.md", "b/x/z.md"), expected);
}

#[test]
fn a_link_that_the_move_would_capture_is_made_more_precise() {
    let files = [
        ("b/a.md", "[[Oven]] [o](x/Oven)"),
        ("b/x/Oven/index.md", ""),
        ("b/y/Oven.md", ""),
        ("b/k.md", ""),
    ];
    assert_eq!(after_move(&files, "b/k.md", "b/x/Oven.md"), "[[y/Oven]] [o](x/Oven/index)");
}

#[test]
fn navigation_files_are_rewritten_too() {
    let files = [("b/index.md", "- [k](k.md)"), ("b/k.md", "")];
    assert_eq!(after_move(&files, "b/k.md", "b/o.md"), "- [k](o.md)");
}

#[test]
fn a_move_needs_a_source_and_a_free_destination() {
    let mut catalog = catalog(&[("b/a.md", ""), ("b/k.md", "")]);
    for (from, to) in [("b/x.md", "b/y.md"), ("b/a.md", "b/k.md"), ("b/a.md", "b/a.md")] {
        assert!(catalog.plan_moves(&[(address(from), address(to))].into()).is_none());
    }
    let to_one_place = ["b/a.md", "b/k.md"].map(|from| (address(from), address("b/z.md")));
    assert!(catalog.plan_moves(&to_one_place.into()).is_none());
}

#[test]
fn moves_leave_the_link_graph_the_same() {
    let linked = |catalog: &Catalog, at: &Address| -> BTreeSet<Address> {
        targets(catalog, at).into_iter().flatten().collect()
    };
    for seed in 0..60 {
        let (mut random, mut texts) = (Random::new(seed), Texts::new());
        while texts.len() < 40 {
            random.batch(&mut texts);
        }
        for round in 0..16 {
            let moves = (0..=round % 4).map(|_| (random.existing(&texts), random.address()));
            let (moves, before) = (moves.collect::<Moves>(), cold(&texts));
            if !move_documents(&mut texts, &moves) {
                continue;
            }
            let after = cold(&texts);
            let moved = |at: &Address| moves.get(at).unwrap_or(at).clone();
            let is_concept = |at: &Address| after.document(at).unwrap().is_concept();
            for source in before.documents().map(|document| document.address()) {
                let old: BTreeSet<_> = linked(&before, source).iter().map(moved).collect();
                let new = linked(&after, &moved(source));
                let context = format!("seed {seed}, {moves:?}, in {source}: {old:?} {new:?}");
                assert!(old.difference(&new).all(|lost| !is_concept(lost)), "{context}");
                // A link that led to no concept may find one: that is how it gets mended.
                let open = targets(&before, source)
                    .into_iter()
                    .flatten()
                    .filter(|at| is_concept(&moved(at)));
                let open = targets(&before, source).len() - open.count();
                assert!(new.difference(&old).count() <= open, "{context}");
            }
        }
    }
}

#[test]
fn a_resource_and_a_folder_link_keep_their_style_and_an_alias_needs_no_change() {
    let resource = "---\nexecutor: {resource: skills/run.md}\n---";
    let files = [("b/g/a.md", resource), ("b/skills/run.md", "")];
    assert_eq!(
        after_move(&files, "b/skills/run.md", "b/jobs/go.md"),
        resource.replace("skills/run", "jobs/go")
    );
    assert_eq!(after_move(&files, "b/g/a.md", "b/h/i/a.md"), resource);

    let files =
        [("b/a.md", "[[Glazes]] [[Shine]]"), ("b/Glazes/index.md", "---\naliases: Shine\n---")];
    assert_eq!(after_move(&files, "b/Glazes/index.md", "b/Slips/index.md"), "[[Slips]] [[Shine]]");
}
