//! Any frontmatter leaves the body whole and every cell on one line.
#![no_main]

use commonplace_markdown::{Compiled, rewrite_links};

libfuzzer_sys::fuzz_target!(|yaml: &str| {
    let source = format!("---\n{yaml}\n---\nText");
    let compiled = Compiled::new("a.md", &source);
    assert!(source[compiled.body_start()..].ends_with("Text"));
    let cells = [compiled.kind(), compiled.title(), compiled.grain(), compiled.summary()];
    for cell in cells.into_iter().chain(compiled.tags()).chain(compiled.aliases()) {
        assert!(!cell.contains(char::is_control));
    }
    assert!(compiled.summary().chars().count() <= 120);
    assert!(rewrite_links(&source, |_, _| Some("new")).ends_with("Text"));
});
