use super::{body, compile};
use crate::SliceRequest;

fn names(source: &str) -> Vec<String> {
    compile(source).sections().map(|section| section.name.to_owned()).collect()
}

fn section<'a>(source: &'a str, name: &str) -> Option<&'a str> {
    let request = SliceRequest { section: Some(name), ..SliceRequest::default() };
    Some(compile(source).slice(body(source), &request)?.text)
}

#[test]
fn a_hash_in_code_or_html_is_no_heading() {
    for code in ["~~~\n# c\n~~~", "- a\n  ```\n  # c\n  ```", "    # c", "<!--\n# c\n-->", "#tag"] {
        assert_eq!(names(&format!("# Top\n\n{code}\n")), ["top"], "{code}");
    }
}

#[test]
fn an_underlined_heading_is_a_section() {
    assert_eq!(section("Shelves\n-------\nthree", "shelves"), Some("Shelves\n-------\nthree"));
}

#[test]
fn a_section_includes_its_subsections() {
    let source = "---\na: b\n---\né\n# Studio\n## Shelves\nthree\n# Yard";
    assert_eq!(section(source, "Studio"), Some("# Studio\n## Shelves\nthree\n"));
    assert_eq!(section(source, "body"), Some("é\n"));
    assert_eq!(section(source, "attic"), None);
    let compiled = compile(source);
    let shelves = compiled.section("shelves").unwrap();
    assert_eq!((shelves.level, shelves.chars, shelves.bytes), (2, 11..28, 12..29));
}

#[test]
fn names_keep_the_letters_of_any_script() {
    let source =
        "## 釉薬\n青\n## Operações\n## हिन्दी\n## ⚠️ GET /users/{id}\n## Cafe\u{301}\n## 🏺";
    assert_eq!(names(source), ["釉薬", "operações", "हिन्दी", "get_users_id", "café", "section"]);
    assert_eq!(section(source, "OPERAÇÕES"), Some("## Operações\n"));
    assert_eq!(section(source, "🏺"), Some("## 🏺"));
}

#[test]
fn repeated_names_are_numbered_without_clashing() {
    assert_eq!(names("# A\n# A 2\n# A\n# A 3\n# A"), ["a", "a_2", "a_3", "a_3_2", "a_4"]);
    assert_eq!(names("intro\n# Body"), ["body", "body_2"]);
    assert_eq!(section("\n# Body\nJSON", "body"), Some("# Body\nJSON"));
}

#[test]
fn an_anchor_is_a_second_name() {
    let source = "# 概要 {#getting-started}\n# Setup { #next .wide }\n# Next\n";
    assert_eq!(names(source), ["概要", "setup", "next"]);
    assert_eq!(section(source, "getting-started"), section(source, "概要"));
    assert_eq!(section(source, "next"), Some("# Next\n"));
}
