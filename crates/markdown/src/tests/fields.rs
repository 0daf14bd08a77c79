use jiff::Timestamp;

use super::{body, compile};
use crate::Compiled;

fn time(text: &str) -> Timestamp {
    text.parse().unwrap()
}

pub(super) fn with_fields(yaml: &str) -> Compiled {
    compile(&format!("---\n{yaml}\n---\nText"))
}

#[test]
fn frontmatter_that_is_never_closed_is_body_with_a_warning() {
    let source = "---\ntitle: Kilns\n\nText";
    assert_eq!(body(source), source);
    assert!(compile(source).problem().unwrap().message.contains("no closing"));
    assert_eq!(compile("---\n\nA rule opens this page.").problem(), None);
}

#[test]
fn scalars_keep_their_written_form() {
    let compiled = with_fields("title: 1.10\ndescription: 2031-03-04\ngrain: 0x10\nstatus: No");
    assert_eq!((compiled.title(), compiled.summary()), ("1.10", "2031-03-04"));
    assert_eq!((compiled.grain(), compiled.status(Timestamp::MIN)), ("0x10", "No"));
    assert_eq!(with_fields("title: ~").title(), "note");
    assert_eq!(with_fields("title: 'null'").title(), "null");
}

#[test]
fn a_status_written_as_a_wikilink_shows_without_brackets() {
    assert_eq!(with_fields("status:\n  - '[[Published]]'").status(Timestamp::MIN), "Published");
}

#[test]
fn only_top_level_keys_are_fields() {
    let compiled =
        with_fields("sources:\n  - title: Inner\n    type: x\ntitle: {{title}}\n? [type]\n: y");
    assert_eq!((compiled.title(), compiled.kind(), compiled.problem()), ("note", "", None));
}

#[test]
fn the_body_is_all_that_follows_the_closing_line() {
    for (source, expected) in [
        ("\u{feff}---\ntype: Note\n---\nText", "Text"),
        ("\u{feff}Text", "Text"),
        ("---\r\ndescription: Bisque\r\n---", ""),
        ("---\n---\nIntro\n\n---\n\nMore", "Intro\n\n---\n\nMore"),
        ("--- \na: b\n...\n\n  x\n", "\n  x\n"),
        ("\n---\n\nA rule: no key\n\n---\n", "\n---\n\nA rule: no key\n\n---\n"),
        ("---\nFirst slide\n---\nSecond", "---\nFirst slide\n---\nSecond"),
        ("----\na\n---\n", "----\na\n---\n"),
    ] {
        assert_eq!(body(source), expected);
        assert_eq!(compile(source).problem(), None);
    }
    assert_eq!(compile("\u{feff}---\ntype: Note\n---\nText").kind(), "note");
    assert_eq!(compile("---\r\ndescription: Bisque\r\n---").summary(), "Bisque");
}

#[test]
fn every_way_to_write_a_tag_gives_the_same_tag() {
    for yaml in ["clay", "[clay]", "\n  - clay", "\"#Clay\"", "[clay, CLAY, '', ~]", "clay, #clay"]
    {
        let compiled = with_fields(&format!("tags: {yaml}"));
        assert_eq!(compiled.tags().collect::<Vec<_>>(), ["clay"], "{yaml}");
    }
    let compiled = with_fields("Tags: '#a #b, wet clay'\nALIASES: [Oven, 'Kiln, big']");
    assert_eq!(compiled.tags().collect::<Vec<_>>(), ["a", "b", "wet clay"]);
    assert_eq!(compiled.aliases().collect::<Vec<_>>(), ["Oven", "Kiln, big"]);
}

#[test]
fn yaml_aliases_stand_for_their_scalar_or_list() {
    let compiled =
        with_fields("a: {b: &n Kiln}\nc: &l [x, *n]\ntitle: *n\ntags: *l\ngrain: [d, e]");
    assert_eq!((compiled.title(), compiled.grain()), ("Kiln", "d, e"));
    assert_eq!(compiled.tags().collect::<Vec<_>>(), ["x", "kiln"]);
}

#[test]
fn alias_bombs_do_not_expand() {
    let mut yaml = "a0: &a0 [lol]\n".to_owned();
    for level in 1..=9 {
        yaml += &format!("a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(9));
    }
    assert!(with_fields(&(yaml + "tags: *a9\ntitle: *a9")).heap_bytes() < 200);
    let wide = format!("a: &a {}\ngrain: [{}]", "x".repeat(1000), "*a,".repeat(1000));
    assert_eq!(with_fields(&wide).grain().len(), 1000);
}

#[test]
fn deep_nesting_compiles_on_a_small_stack() {
    let compile_all = || {
        for opening in [">", "[", "[[", "![", "- ", "*a ", "{"] {
            let nested = opening.repeat(100_000);
            assert_eq!(compile(&format!("Top.\n\n{nested}x")).summary(), "Top.");
            assert_eq!(with_fields(&format!("a:\n  {nested}x")).summary(), "Text");
        }
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(compile_all).unwrap().join().unwrap();
}

#[test]
fn a_concept_without_status_goes_stale_at_its_deadline() {
    for (written, instant) in [
        ("2031-03-04", "2031-03-05T00:00:00Z"),
        ("2031-03-04T12:00:00Z", "2031-03-04T12:00:00Z"),
        ("2031-03-04T12:00:00", "2031-03-04T12:00:00Z"),
        ("2031-03-04 12:00:00 +02:00", "2031-03-04T10:00:00Z"),
    ] {
        let compiled = with_fields(&format!("status: Stable\nstale_after: {written}"));
        let just_before = Timestamp::from_nanosecond(time(instant).as_nanosecond() - 1).unwrap();
        assert_eq!((compiled.status(just_before), compiled.status(time(instant))), ("", "stale"));
    }
    assert_eq!(
        with_fields("status: draft\nstale_after: 2001-01-01").status(Timestamp::MAX),
        "draft"
    );
    assert_eq!(with_fields("stale_after: 9999-12-31").stale_from(), Some(Timestamp::MAX));
}

#[test]
fn a_bad_deadline_is_named_and_costs_no_other_field() {
    for written in ["soon", "2031-02-30", "04/03/2031"] {
        let compiled = with_fields(&format!("type: x\nstale_after: {written}"));
        let problem = compiled.problem().unwrap();
        assert!(problem.line == 3 && problem.message.contains(written), "{problem:?}");
        assert_eq!((compiled.kind(), compiled.stale_from()), ("x", None));
    }
}

#[test]
fn the_title_is_the_field_else_an_opening_heading_else_the_name() {
    assert_eq!(compile("---\nTitle: Field\n---\n# Heading").title(), "Field");
    assert_eq!(compile("<!-- c -->\n\n## The *big* `kiln` {#k}").title(), "The big kiln");
    assert_eq!(compile("Text\n\n# Later").title(), "note");
    assert_eq!(Compiled::new("cafe\u{301}.MD", "").title(), "café");
}

#[test]
fn the_summary_is_the_first_sentence_of_prose() {
    for (source, summary) in [
        ("# T\n\nOne **bold** [link](x.md)\nwraps. Two.", "One bold link wraps."),
        ("# tar\n\n> Archiver.\n> Often used.", "Archiver."),
        ("Ask Dr. Lee, e.g. About v1.2 or `a?b`. Next.", "Ask Dr. Lee, e.g. About v1.2 or a?b."),
        ("J. R. R. Tolkien had a plan B. Next.", "J. R. R. Tolkien had a plan B."),
        ("[TOC]\n\nimport X from './x';\n\nexport const a = 1\n\n#a #b\n\nProse.", "Prose."),
        ("He said \"go.\" Then left.", "He said \"go.\""),
        ("窑炉很热。请小心。", "窑炉很热。"),
        ("[![badge](b.svg)](u)\n\n```\ncode\n```\n\n- item\n\n|a|\n|-|\n\nProse", "Prose"),
        ("{{% alert %}}\n\n{{ if $x }}\n\n%% hidden %%\n\n> [!NOTE] Caption\n> Hot.", "Hot."),
        ("# Only a title\n\n- and a list", "Only a title"),
        ("---\ndescription: \"a\\tb\\nc\\u2028d\\0\"\n---\nText", "a b c d"),
        ("---\ndescription: <img src=\"i.svg\"> A List<T>.\n---", "A List<T>."),
    ] {
        assert_eq!(compile(source).summary(), summary);
    }
}

#[test]
fn a_long_summary_is_cut_at_a_word_or_else_between_characters() {
    let exact = "x".repeat(120);
    assert_eq!((compile(&exact).summary(), compile(&exact).description()), (&*exact, ""));
    let words = "glaze ".repeat(30);
    let compiled = with_fields(&format!("description: {words}"));
    assert_eq!(compiled.summary(), format!("{}…", "glaze ".repeat(20).trim_end()));
    assert_eq!(compiled.description(), words.trim_end());
    assert_eq!(
        compile(&format!("a {}", "釉".repeat(200))).summary(),
        format!("a {}…", "釉".repeat(117))
    );
    assert_eq!(compile(&"e\u{301}".repeat(99)).summary(), format!("{}…", "e\u{301}".repeat(59)));
}

#[test]
fn only_listings_and_declared_logs_are_navigation_files() {
    let listing = "# Tables\n\n* [Orders](orders.md) - one row an order\n";
    let with_prose = |length| format!("{listing}\n{}", "x".repeat(length));
    for (name, source, expected) in [
        ("index.md", listing.to_owned(), true),
        ("index.MD", "- [[Orders]]".to_owned(), true),
        ("index.md", with_prose(199), true),
        ("index.md", with_prose(200), false),
        ("index.md", format!("---\nokf_version: 0.2\n---\n{listing}"), true),
        ("index.md", format!("---\ntitle: Tables\n---\n{listing}"), false),
        ("index.md", format!("---\ntype: page\n---\n{listing}"), false),
        ("index.md", "- no link\n\n[a](b.md)".to_owned(), false),
        ("_index.md", listing.to_owned(), false),
        ("index.md", "- The key is under the mat\n- Ask [Lee](lee.md)".to_owned(), false),
        ("index.md", format!("{listing}* Never query on Mondays"), false),
        ("index.md", "- [A bookmark](https://example.org)".to_owned(), false),
        ("index.md", format!("{listing}\n```\n{}\n```", "code ".repeat(50)), false),
        ("log.md", "# Log\n## 2031-03-04\n- made".to_owned(), false),
        ("log.md", "---\ntitle: Firings\n---\n## 2031-03-04".to_owned(), false),
        ("log.md", "---\ntype: Log\ntitle: History\n---\n## 2031-03-04".to_owned(), true),
        ("diary.md", "---\ntype: Log\n---\n## 2031-03-04".to_owned(), false),
    ] {
        assert_eq!(Compiled::new(name, &source).is_navigation(name), expected, "{name}: {source}");
    }
}

#[test]
fn tags_in_running_text_count_as_in_obsidian() {
    let tags = |source| compile(source).tags().map(str::to_owned).collect::<Vec<_>>();
    assert_eq!(tags("Order more clay. #supplies"), ["supplies"]);
    assert_eq!(
        tags("---\ntags: [a]\n---\n#A #b/c_d, **#Éé** #y2031.\n- #釉薬。\n## Plan #late"),
        ["a", "b/c_d", "éé", "y2031", "釉薬", "late"]
    );
    for source in [
        "Order #12, C# and a#b, [see #top](#top), https://example.org/#top, &#35;x, \\#x",
        "`#code`\n\n```\n#!/bin/sh\n#comment\n```\n\n    #indented\n\n## Title {#anchor}\n[[a #b]]",
    ] {
        assert_eq!(tags(source), [""; 0], "{source}");
    }
}

#[test]
fn an_anchor_is_no_tag() {
    for attributes in ["{#why}", "{ #why }", "{.wide lang=en #why}"] {
        let compiled = compile(&format!("#clay\n\n## ¿Por qué? {attributes}"));
        assert_eq!(compiled.tags().collect::<Vec<_>>(), ["clay"], "{attributes}");
        assert_eq!(compiled.section("why").unwrap().name, "por_qué", "{attributes}");
    }
}

#[test]
fn line_ends_change_nothing_that_is_compiled() {
    let source =
        "---\ntags:\n  - a\n---\n# Top\n\nProse.\n\n```\n# code #b [[c]]\n```\n\n## Next\n[[D]]\n";
    for line_end in ["\n", "\r\n", "\r"] {
        let compiled = compile(&source.replace('\n', line_end));
        assert_eq!(compiled.sections().map(|it| it.name).collect::<Vec<_>>(), ["top", "next"]);
        assert_eq!(compiled.links().map(|it| it.target).collect::<Vec<_>>(), ["D"]);
        assert_eq!(
            (compiled.tags().collect::<Vec<_>>(), compiled.summary()),
            (vec!["a"], "Prose.")
        );
    }
}
