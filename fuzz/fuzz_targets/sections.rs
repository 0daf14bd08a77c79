//! Each section is found by its name, blocks tile the body, and edits see what reads see.
#![no_main]

use commonplace_markdown::{Compiled, Edit, apply_edits, blocks};

libfuzzer_sys::fuzz_target!(|source: &str| {
    let compiled = Compiled::new("a.md", source);
    let body = &source[compiled.body_start()..];
    for section in compiled.sections() {
        assert_eq!(body[section.bytes.clone()].chars().count(), section.chars.len());
        assert_eq!(compiled.section(section.name), Some(section));
    }
    assert_eq!(blocks(body).into_iter().map(|block| &body[block.bytes]).collect::<String>(), body);

    let Some(section) = compiled.sections().last() else { return };
    let text = source[source.floor_char_boundary(source.len() * 3 / 4)..].to_owned();
    let append = Edit::Append { text, section: Some(section.name.to_owned()) };
    let replace = Edit::Section { section: section.name.to_owned(), content: "new".to_owned() };
    let appended = match apply_edits(source, std::slice::from_ref(&append)) {
        Ok(appended) => appended,
        // One section's name can be another's heading.
        Err(miss) => return assert!(miss.to_string().contains("fits several"), "{miss}"),
    };
    let stepwise = apply_edits(&appended, std::slice::from_ref(&replace));
    assert_eq!(apply_edits(source, &[append, replace]).ok(), stepwise.ok());
});
