//! Whatever finds a superseded note gives its successor first, and marks the old one.

use super::*;

const OLD: &str = "We fire the kiln on Tuesday.";
const NEW: &str = "Burning happens at the weekend.";

#[test]
fn each_way_of_naming_a_successor_puts_it_first() {
    for (old_fields, new_fields) in [
        ("", "supersedes: old"),
        ("", "supersedes: [a/old.md]"),
        ("", "Supersedes:\n  - '[[old]]'"),
        ("", "supersedes: [[old]]"),
        ("", "supersedes: [The first rule](../old.md)"),
        ("", "supersedes: \"[The first rule](../old.md)\""),
        ("superseded_by: rules/new", ""),
        ("superseded-by: ./rules/new.md # since March", ""),
    ] {
        let (old, new) =
            (format!("---\n{old_fields}\n---\n{OLD}"), format!("---\n{new_fields}\n---\n{NEW}"));
        let model = model(&[("a/old.md", &old), ("a/rules/new.md", &new)]);
        let hits = read(&model, &query("kiln Tuesday")).unwrap().hits;
        let hits: Vec<_> =
            hits.iter().map(|it| (&*it.id, it.status(), it.superseded_by.join(" "))).collect();
        assert_eq!(
            hits,
            [("new", "", String::new()), ("old", "superseded", "new".into())],
            "{old}{new}"
        );
        let found = passages(&model, "kiln Tuesday", 4000);
        let found: Vec<_> = found.iter().map(|it| (&*it.text, it.superseded_by.len())).collect();
        assert_eq!(found, [(NEW, 0), (OLD, 1)], "{old}{new}");
    }
}

#[test]
fn a_chain_leads_to_its_end_a_circle_ends_and_a_deleted_successor_counts_no_more() {
    let superseding = |old: &str| format!("---\nsupersedes: {old}\n---\n{NEW}");
    let mut model = model(&[
        ("a/one.md", OLD),
        ("a/two.md", &superseding("one")),
        ("a/three.md", &superseding("two")),
    ]);
    let ids = |model: &SearchModel| {
        let request = SearchRequest { expand: Some(false), ..query("kiln") };
        read(model, &request).unwrap().hits.into_iter().map(|hit| hit.id).collect::<Vec<_>>()
    };
    assert_eq!(ids(&model), ["three", "one"]);
    model.apply(vec![update("a/one.md", Some(&format!("---\nsupersedes: three\n---\n{OLD}")))]);
    assert_eq!(ids(&model), ["two", "one"]);
    model.apply(vec![update("a/two.md", None)]);
    assert_eq!(ids(&model), ["one"]);
}

#[test]
fn a_bare_name_is_taken_whole() {
    for (name, written) in [
        ("C# notes", "C# notes"),
        ("Why not?", "Why not?"),
        ("It's", "'It''s'"),
        ("It's", r#""It\u0027s""#),
        ("Plan: B", "'Plan: B'"),
    ] {
        let (old, new) = (format!("a/{name}.md"), format!("---\nsupersedes: {written}\n---\n"));
        let model = model(&[(&old, OLD), ("a/C.md", OLD), ("a/new.md", &new)]);
        let superseded = model.catalog.find("new").unwrap().supersedes();
        assert_eq!(
            Vec::from_iter(superseded.iter().map(|it| it.address().as_str())),
            [old],
            "{written}"
        );
    }
}
