//! Strangers' text on its way into a page. The templates escape it.

use std::borrow::Cow;

use commonplace_types::byte_offset;

const LINE_CHARACTERS: usize = 160;

/// A run of text, and the direction control that ends it, if one does.
pub(super) struct Piece<'t> {
    pub(super) text: &'t str,
    pub(super) control: Option<char>,
}

/// Cuts `text` at the controls that would make it display in another order than it reads, so that
/// each can be shown and confined.
pub(super) fn pieces(text: &str) -> impl Iterator<Item = Piece<'_>> {
    let is_control = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.split_inclusive(is_control).map(move |run| match run.strip_suffix(is_control) {
        Some(text) => Piece { text, control: run.chars().next_back() },
        None => Piece { text: run, control: None },
    })
}

/// The beginning of `content`, to stand for it in a list.
pub(super) fn line(content: Option<&str>) -> Cow<'_, str> {
    let content = content.unwrap_or_default().trim();
    let line = content.lines().next().unwrap_or_default();
    let end = byte_offset(line, LINE_CHARACTERS);
    if end == content.len() {
        content.into()
    } else {
        format!("{} …", line[..end].trim_end()).into()
    }
}
