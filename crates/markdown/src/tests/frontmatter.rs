//! Frontmatter as people write it, which is often not valid YAML.

use jiff::Timestamp;
use rand::{
    RngExt, SeedableRng,
    rngs::StdRng,
    seq::{IndexedRandom, SliceRandom},
};

use super::{body, compile, fields::with_fields};
use crate::Compiled;

fn tags(compiled: &Compiled) -> Vec<&str> {
    compiled.tags().collect()
}

fn others(compiled: &Compiled) -> Vec<(&str, &str)> {
    compiled.other_fields().collect()
}

/// Ways to write a title, and what each means.
const TITLES: [(&str, &str); 28] = [
    ("title: &more things", "&more things"),
    ("title: Kilns: a primer", "Kilns: a primer"),
    ("title: Kilns:", "Kilns:"),
    ("title:\u{a0}Kilns", "Kilns"),
    ("title:\u{a0}Kilns: a primer", "Kilns: a primer"),
    ("title:Kilns", "Kilns"),
    ("title : Kilns", "Kilns"),
    ("title：窑炉", "窑炉"),
    ("title: Fixes order #12 and the lid.", "Fixes order #12 and the lid."),
    ("title: Order # 12", "Order # 12"),
    ("title: #1 glaze", "#1 glaze"),
    ("title: C# notes # a comment", "C# notes"),
    ("title: Kilns: order #12 # a comment", "Kilns: order #12"),
    ("title: \"Kilns\" #comment", "Kilns"),
    ("title: [Draft] Kilns", "[Draft] Kilns"),
    ("title: *Hot* kilns", "*Hot* kilns"),
    ("title: @home", "@home"),
    ("title: `kiln` setup", "`kiln` setup"),
    ("title: !urgent fix", "!urgent fix"),
    ("title: > 1200 degrees", "> 1200 degrees"),
    ("title: \"Raku\" and \"Salt\"", "\"Raku\" and \"Salt\""),
    ("title: 'It's hot'", "It's hot"),
    ("title: \"The \"big\" kiln\"", "The \"big\" kiln"),
    ("title: \"Kilns", "Kilns"),
    ("title: \"C:\\Users\\kiln\"", "C:\\Users\\kiln"),
    ("title: \"Hot \\ud83d\\udd25\"", "Hot 🔥"),
    ("title: Kilns and\nhow to fire them", "Kilns and how to fire them"),
    ("title: Kilns: a\n  long primer", "Kilns: a long primer"),
];

#[test]
fn each_line_is_read_as_its_writer_meant_whatever_stands_beside_it() {
    let neighbours = [
        "argument-hint: [cone] [hours]",
        "date: {{date}}",
        "# a comment: really",
        "og:image: a.png",
        "colour: #ff0000",
        "owners: [lee, kim] #todo",
        "nested:\n  status: inner\n  list:\n  - a: b",
        "notes: |\n  status: quoted\n  # kept",
    ];
    let mut random = StdRng::seed_from_u64(7);
    for (written, meant) in TITLES {
        for _ in 0..20 {
            let count = random.random_range(0..4);
            let mut lines: Vec<&str> = neighbours.sample(&mut random, count).copied().collect();
            lines.extend([written, "status: deprecated", "tags:\n  - clay"]);
            lines.shuffle(&mut random);
            let line_end = ["\n", "\r\n", "\r"].choose(&mut random).unwrap();
            let source = format!("---\n{}\n---\nText", lines.join("\n")).replace('\n', line_end);
            let compiled = compile(&source);
            let read = (compiled.title(), compiled.status(Timestamp::MIN), tags(&compiled));
            assert_eq!(read, (meant, "deprecated", vec!["clay"]), "{source:?}");
            assert_eq!((compiled.problem(), body(&source)), (None, "Text"), "{source:?}");
        }
    }
}

#[test]
fn tags_are_read_however_they_are_listed() {
    for written in [
        "tags: #clay #heat",
        "tags: clay #heat",
        "tags: [#clay, #heat]",
        "tags: [clay, heat",
        "tags: [clay] [heat]",
        "tags:\n  - #clay\n  - #heat",
        "tags:\n\t- clay\n\t- heat",
        "tags:\n\u{a0}\u{a0}-\u{a0}clay\n\u{a0}\u{a0}-\u{a0}heat",
        "tags: #comment\n  - clay\n  - heat",
        "title: Kilns\n  tags: clay, heat",
        "tag: clay, heat",
        "tags: clay，heat",
        "tags: clay、heat",
    ] {
        let compiled = with_fields(written);
        assert_eq!(
            (tags(&compiled), compiled.problem()),
            (vec!["clay", "heat"], None),
            "{written}"
        );
    }
}

#[test]
fn a_word_for_programs_keeps_no_comment() {
    let compiled =
        with_fields("status: “draft” #todo\ntype: Note #x\nstale_after: 2031-03-04 #ask");
    assert_eq!((compiled.status(Timestamp::MIN), compiled.kind()), ("draft", "note"));
    assert_eq!(compiled.problem(), None);
    assert_eq!(with_fields("status: blocked by #12").status(Timestamp::MIN), "blocked by #12");
}

#[test]
fn a_bare_value_counts_whole_and_in_its_parts() {
    let compiled = with_fields("tags: ruby web\naliases: Stove, Furnace");
    assert_eq!(tags(&compiled), ["ruby web", "ruby", "web"]);
    assert_eq!(compiled.aliases().collect::<Vec<_>>(), ["Stove, Furnace", "Stove", "Furnace"]);
    for written in ["tags: [wet clay]", "tags: 'wet clay'", "tags:\n- wet clay"] {
        assert_eq!(tags(&with_fields(written)), ["wet clay"], "{written}");
    }
}

#[test]
fn what_stands_between_two_rules_is_body_unless_it_has_keys() {
    for source in [
        "---\n# Agenda\n---\nSecond",
        "---\n## 2027-01-02 10:30\n\nRelined the flue.\n\n---\n## 2027-01-03\n",
        "---\n## Monday\n\nNote: call Lee\n\nRelined the flue.\n---\nMore",
        "\n---\nUser: hi\n\n## Heading\n---\nMore",
    ] {
        assert_eq!((body(source), compile(source).problem()), (source, None));
    }
    for first in ["date created: 2020", "# a comment", "## a comment"] {
        let compiled = compile(&format!("\n---\n{first}\nstatus: draft\n---\nText"));
        assert_eq!(compiled.status(Timestamp::MIN), "draft", "{first}");
    }
}

#[test]
fn hugos_json_and_logseqs_properties_are_fields_too() {
    let json = "{\n\t\"title\": \"Raku #1\",\n\t\"tags\": [\"clay\", \"wet clay\"]\n}\nText";
    let logseq = "title:: Raku #1\ntags:: clay, [[wet clay]]\n\nText";
    for (source, its_body) in [(json, "Text"), (logseq, logseq)] {
        let compiled = compile(source);
        assert_eq!((compiled.title(), tags(&compiled)), ("Raku #1", vec!["clay", "wet clay"]));
        assert_eq!(
            (compiled.summary(), body(source), compiled.problem()),
            ("Text", its_body, None)
        );
    }
    for source in ["{\n\"title\": \"x\"\n}\n", "{\n\"a\": 1\n}\nText", "std::vec is a module"] {
        assert_eq!((body(source), compile(source).title()), (source, compile("").title()));
    }
}

#[test]
fn only_a_line_without_a_key_is_warned_of_and_it_is_still_kept() {
    let compiled = with_fields("status: deprecated\nsome stray words\ntype: x");
    let problem = compiled.problem().unwrap();
    assert_eq!(problem.line, 3);
    assert_eq!(
        problem.message,
        "invalid frontmatter: \"some stray words\" is not a `key: value` line"
    );
    assert_eq!((compiled.status(Timestamp::MIN), compiled.kind()), ("deprecated", "x"));
    assert!(others(&compiled).contains(&("", "some stray words")));
}

#[test]
fn frontmatter_may_follow_blank_lines_or_a_comment() {
    for above in ["\n", "\r\n \r\n", " ", "\u{feff}\n", "<!-- Licence -->\n"] {
        let source = format!("{above}---\ntitle: Kilns\n---\nText");
        assert_eq!((compile(&source).title(), body(&source)), ("Kilns", "Text"), "{above:?}");
    }
}

#[test]
fn toml_is_frontmatter_too() {
    let source = "+++\ntitle = \"Raku\"\ntags = [\"outdoor\"]\nweight = 1.10\nstale_after = 2031-03-04\n\
                  [extra]\ncity = 'Valdoria'\nup = \"[[Kilns]]\"\n+++\nText";
    let compiled = compile(source);
    assert_eq!(
        (compiled.title(), tags(&compiled), body(source)),
        ("Raku", vec!["outdoor"], "Text")
    );
    assert!(compiled.stale_from().is_some() && compiled.problem().is_none());
    assert!(others(&compiled).contains(&("extra.city", "Valdoria")));
    assert!(others(&compiled).contains(&("weight", "1.10")));
    assert_eq!((compiled.link(0).target, compiled.link(0).line), ("Kilns", 8));
    assert_eq!(tags(&compile("+++\n[taxonomies]\ntags = [\"zola\"]\n+++\n")), ["zola"]);

    let faulty = compile("+++\ntype = \"x\"\ntitle = \"Raku\nstatus = \"draft\"\n+++\nText");
    assert_eq!((faulty.kind(), faulty.status(Timestamp::MIN)), ("x", "draft"));
    assert_eq!(faulty.problem().unwrap().line, 3);
    assert!(compile("+++\ntitle = \"Raku\"\nText").problem().unwrap().message.contains("`+++`"));
}

#[test]
fn every_value_is_kept_and_changes_the_fingerprint() {
    let yaml =
        "title: T\ncity: Valdoria\nowners: [lee, kim]\nsource:\n  - id: 7\n    by: {name: Ada}";
    let expected = [
        ("city", "Valdoria"),
        ("owners", "lee, kim"),
        ("source.id", "7"),
        ("source.by.name", "Ada"),
    ];
    let compiled = with_fields(yaml);
    assert_eq!(others(&compiled), expected);
    for (old, new) in
        [("Valdoria", "Tarn"), ("city", "town"), ("kim", "jo"), ("Ada", "Bo"), ("by", "to")]
    {
        assert_ne!(with_fields(&yaml.replace(old, new)).fingerprint(), compiled.fingerprint());
    }
    let relaid = yaml.replace("Valdoria", "\"Valdoria\" # so they say");
    assert_eq!(with_fields(&relaid).fingerprint(), compiled.fingerprint());
}

#[test]
fn any_frontmatter_leaves_the_body_whole() {
    let scraps = [
        "a", "title", "tags", "resource", ":", ": ", "：", " = ", " ", "\u{a0}", "\t", "\n", "\n",
        "\r", "#", " #", "- ", "[", "]", "[[", "]]", "{", "}", "\"", "'", "\\", "|", "&x ", "*x",
        "!", "é", "? ", "b.md", ",", ".",
    ];
    let mut random = StdRng::seed_from_u64(8);
    for round in 0..6000 {
        let written: String = (0..14).map(|_| *scraps.choose(&mut random).unwrap()).collect();
        let [fence, first] = [["---", "grain: 1"], ["+++", "grain = 1"]][round % 2];
        let source = format!("{fence}\n{written}\n{first}\n{fence}\nText");
        assert_eq!(body(&source), "Text", "{source:?}");
        assert!(crate::rewrite_links(&source, |_, _| Some("new")).ends_with("\nText"));
    }
}
