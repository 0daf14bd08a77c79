use std::slice;

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use super::scraps;
use crate::{Compiled, Edit, apply_edits};

fn replace(old: &str, new: &str) -> Edit {
    Edit::Replace { old: old.into(), new: new.into() }
}

fn section(name: &str, content: &str) -> Edit {
    Edit::Section { section: name.into(), content: content.into() }
}

fn append(name: Option<&str>, text: &str) -> Edit {
    Edit::Append { text: text.into(), section: name.map(Into::into) }
}

fn refusal(source: &str, edit: Edit) -> String {
    apply_edits(source, &[edit]).unwrap_err().to_string()
}

#[test]
fn replacing_changes_only_the_bytes_named() {
    let source = "---\nzone: 3 # shelf\narea: 1\n---\nold\n\n";
    assert_eq!(
        apply_edits(source, &[replace("old", "new")]).unwrap(),
        source.replace("old", "new")
    );
    assert_eq!(apply_edits("a", &[replace("a", "b"), replace("b", "c")]).unwrap(), "c");
}

#[test]
fn text_that_does_not_occur_exactly_once_is_refused_with_what_is_there() {
    let source = "intro\nFire to cone 6.\naaa\nintro";
    assert!(refusal(source, replace("intro", "")).contains("lines 1, 4"));
    assert!(refusal(source, replace("aa", "")).contains("more than once, on line 3:"));
    assert!(refusal(source, replace("to cone 10", "")).contains("line 2, is \"Fire to cone 6."));
    assert!(refusal(source, replace("", "x")).contains("empty"));
    assert!(refusal("a\r\nb\nc", replace("b\nd", "")).contains("closest text"));
    assert_eq!(apply_edits("a", &[replace("a", "b"), replace("a", "c")]).unwrap_err().index, 1);
}

#[test]
fn a_missing_section_is_refused_with_those_that_exist() {
    for edit in [section("Orders", "six"), append(Some("Orders"), "six")] {
        assert!(refusal("## Orders #late\nfive", edit).ends_with("the sections are: orders_late"));
    }
    assert!(refusal(&"# a\n".repeat(80), section("b", "")).ends_with("a_50 and 30 more"));
}

#[test]
fn new_text_stays_on_lines_of_its_own() {
    for (source, edit, expected) in [
        ("# A\nold\n## B\nold\n# C\n", section("A", "new"), "# A\nnew\n# C\n"),
        ("# A\nold\n\n# C", section("a", "new\n"), "# A\nnew\n\n# C"),
        ("# A {#x}\r\nold\r\n", section("x", "new"), "# A {#x}\r\nnew\r\n"),
        ("# A", section("a", "new"), "# A\nnew"),
        ("# A\nold\n# C", section("a", ""), "# A\n# C"),
        ("# A\nC\n===", section("a", "new"), "# A\nnew\n\nC\n==="),
        ("A\n===\nold", section("a", "new"), "A\n===\nnew"),
        ("---\na: b\n---\n# A", section("body", "new"), "---\na: b\n---\nnew\n# A"),
        ("- a", append(None, "- b"), "- a\n- b"),
        ("- a\n", append(None, "- b\n"), "- a\n- b\n"),
        ("\u{feff}", append(None, "a"), "\u{feff}a"),
        ("---\na: b\n---", append(None, "c"), "---\na: b\n---\nc"),
        ("# A\n- a\n\n# C", append(Some("A"), "- b"), "# A\n- a\n- b\n\n# C"),
        ("# A\n# C", append(Some("A"), "b"), "# A\nb\n# C"),
        ("<details>\nx\n</details>\n", append(None, "## B"), "<details>\nx\n</details>\n\n## B"),
        ("# A\nfirst", append(Some("A"), "---\nsecond"), "# A\nfirst\n\n---\nsecond"),
        ("# A\nold", section("a", "# Alike"), "# A\n# Alike"),
        ("# A\nx\n# C", section("a", "<img src=a>"), "# A\n<img src=a>\n\n# C"),
        ("# A\r\n# C", append(Some("A"), "<details>"), "# A\r\n<details>\r\n\r\n# C"),
    ] {
        assert_eq!(apply_edits(source, &[edit]).unwrap(), expected);
    }
}

#[test]
fn a_heading_as_written_names_its_own_section_and_no_namesake() {
    let headings =
        ["C", "C++", "✅ Tasks", "❌ Tasks", "🏺", "🔥", "Notes", "NOTES", "Notes 2", "Body"];
    let source: String = headings.iter().map(|it| format!("## {it}\nof {it}\n")).collect();
    let source = format!("intro\n{source}");
    let compiled = Compiled::new("a.md", &source);
    for heading in headings {
        let edited = apply_edits(&source, &[section(heading, "new")]).unwrap();
        assert_eq!(edited, source.replace(&format!("of {heading}\n"), "new\n"));
        assert_eq!(compiled.section(heading).unwrap().heading, heading);
    }
    for known in compiled.sections() {
        assert_eq!(compiled.section(known.name).as_ref(), Some(&known));
    }
    assert_eq!(compiled.section("c++").unwrap().heading, "C++");
    assert_eq!(compiled.section("## `C++`").unwrap().heading, "C++");
    assert!(refusal(&source, section("C++", "## C++\nnew")).contains("leave the heading out"));
    for absent in ["", "🌊"] {
        assert!(refusal(&source, section(absent, "new")).contains("no section"));
    }
}

#[test]
fn an_edit_of_a_section_never_takes_in_the_next_one() {
    assert!(refusal("# A\n# C", section("a", "```\ncode")).contains("close its code fence"));
    let openers = ["", "\n<div>", "\n<!--", "\n~~~", "\n<pre>", "\n> q", "\n- a", "\n|a|\n|-|"];
    let (mut random, mut accepted) = (StdRng::seed_from_u64(4), 0);
    for _ in 0..2000 {
        let next = ["# Next\n", "\n# Next\n", "\nNext\n===\n"].choose(&mut random).unwrap();
        let new = scraps(&mut random, 3) + openers.choose(&mut random).unwrap();
        let edit = if random.random() { section("a", &new) } else { append(Some("a"), &new) };
        if let Ok(text) = apply_edits(&format!("# A\nold\n{next}kept"), &[edit]) {
            let compiled = Compiled::new("a.md", &text);
            assert_eq!(compiled.sections().last().unwrap().heading, "Next", "{text:?}");
            accepted += 1;
        }
    }
    assert!((500..1900).contains(&accepted), "{accepted}");
}

#[test]
fn a_batch_of_edits_equals_the_same_edits_one_at_a_time() {
    let mut random = StdRng::seed_from_u64(3);
    for round in 0..2000 {
        let headings = ["# A\n## B\n# A", "# [A][x]\n## B\n[x]: y\n## C\n# [A][x]"][round % 2];
        let source = format!("{}\n{headings}\n{}", scraps(&mut random, 4), scraps(&mut random, 12));
        let (mut text, mut edits) = (source.clone(), Vec::new());
        for _ in 0..12 {
            let names = ["a", "a_2", "a_x", "b", "b_2", "c", "d", "e", "body"];
            let name = names.choose(&mut random).unwrap();
            let new =
                scraps(&mut random, 3) + if random.random_ratio(1, 8) { "\n\n[x]: y" } else { "" };
            let edit = match random.random_range(0..5) {
                0 => replace(&scraps(&mut random, 2), &new),
                4 => replace([": y", "[x]: ", " y"].choose(&mut random).unwrap(), &new),
                1 => section(name, &new),
                2 => append(Some(name), &new),
                _ => append(None, &new),
            };
            let alone = apply_edits(&text, slice::from_ref(&edit)).map_err(|error| error.message);
            edits.push(edit);
            assert_eq!(
                apply_edits(&source, &edits).map_err(|e| e.message),
                alone,
                "{source:?} {edits:?}"
            );
            match alone {
                Ok(edited) => text = edited,
                Err(_) => drop(edits.pop()),
            }
        }
    }
}

#[test]
fn an_edit_that_is_ambiguous_or_only_near_is_refused_with_the_candidates() {
    let source = "# North\n## Shelves\nn\n# South\n## Shelves\ns\n";
    for edit in
        [section("Shelves", "new"), section("## SHELVES", "new"), append(Some("Shelves"), "new")]
    {
        let candidates =
            "shelves (\"Shelves\" under \"North\"), shelves_2 (\"Shelves\" under \"South\")";
        assert!(refusal(source, edit).ends_with(candidates));
    }
    for (name, old) in [("shelves", "\nn\n"), ("shelves_1", "\nn\n"), ("shelves_2", "\ns\n")] {
        assert_eq!(
            apply_edits(source, &[section(name, "new")]).unwrap(),
            source.replace(old, "\nnew\n")
        );
    }
    assert!(
        refusal("# 概要\n# 概要\n", section("概要", "x")).contains("概要_1 (\"概要\"), 概要_2")
    );
    assert!(refusal("# C#\n# C\n", section("c", "x")).contains("c_1 (\"C#\"), c_2 (\"C\")"));
    assert!(refusal("Hi\n# Body\n", section("body", "x")).contains("body_1 (the text before"));
    assert!(refusal("# A-b\n# A: b\n", section("a b", "x")).contains("fits several"));

    for (heading, near) in
        [("C", "C#"), ("C++", "C"), ("✅ Tasks", "❌ Tasks"), ("✅ Tasks", "Tasks")]
    {
        let refusal = refusal(&format!("# {heading}\nold"), section(near, "new"));
        assert!(refusal.contains("the nearest is") && refusal.contains(heading), "{refusal}");
    }
    let both = refusal("# ✅ Done\n# ❌ Done\n", section("Done", "new"));
    assert!(both.ends_with("are done (\"✅ Done\"), done_2 (\"❌ Done\")"), "{both}");
    for exact in ["known issues 2031", "Known-Issues-2031", "KNOWN ISSUES (2031)", "bugs"] {
        let edited = apply_edits("# Known issues (2031) {#bugs}\nold", &[section(exact, "new")]);
        assert!(edited.unwrap().ends_with("}\nnew"));
    }
}

#[test]
fn a_heading_in_a_quote_neither_ends_a_section_nor_starts_one() {
    let source = "## A\n> # Quoted\n\nold\n## B\n";
    assert_eq!(apply_edits(source, &[section("A", "new")]).unwrap(), "## A\nnew\n## B\n");
    assert!(refusal(source, section("Quoted", "new")).contains("no section"));
}

#[test]
fn edits_take_the_line_ends_of_the_document() {
    let source = "# A\none\ntwo\n\n```\n# code\n```\n# B\n- clay\n";
    let edits = |end: &str| {
        [
            append(None, &format!("- ash{end}- salt")),
            append(Some("A"), &format!("x{end}y{end}")),
            replace(&format!("{end}one{end}two"), &format!("{end}1{end}2")),
            section("B", &format!("p{end}{end}q")),
        ]
    };
    for index in 0..4 {
        let expected = apply_edits(source, &edits("\n")[index..=index]).unwrap();
        for (document, sent) in
            ["\n", "\r\n", "\r"].into_iter().flat_map(|a| ["\n", "\r\n", "\r"].map(|b| (a, b)))
        {
            let edited = apply_edits(&source.replace('\n', document), &edits(sent)[index..=index]);
            assert_eq!(edited.unwrap(), expected.replace('\n', document), "{document:?} {sent:?}");
        }
    }
    assert_eq!(apply_edits("a\r\nb\nc", &[replace("b\nc", "d\ne")]).unwrap(), "a\r\nd\ne");
}
