//! How much a model is given at once.

use std::borrow::Cow;

/// The characters of content in one answer, past which a tool pages.
pub(super) const PAGE: usize = 60_000;
/// The characters of any answer, notes and frames included.
const ANSWER: usize = 80_000;
const LISTED: usize = 40;

/// The byte at which character `index` of `text` begins, or its length.
pub(super) fn byte_of(text: &str, index: usize) -> usize {
    text.char_indices().nth(index).map_or(text.len(), |(byte, _)| byte)
}

/// Up to `characters` of `text`, with a mark if there was more.
pub(super) fn clip(text: &str, characters: usize) -> Cow<'_, str> {
    match byte_of(text, characters) {
        end if end == text.len() => text.into(),
        end => format!("{}…", &text[..end]).into(),
    }
}

/// The first of `names`, and how many more there are.
pub(super) fn some_of<T: AsRef<str>>(names: &[T]) -> String {
    let first: Vec<_> = names.iter().take(LISTED).map(|name| clip(name.as_ref(), 200)).collect();
    match names.len().saturating_sub(LISTED) {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}

/// The last bound, for whatever a tool's own paging did not foresee.
pub(super) fn answer(mut text: String) -> String {
    let end = byte_of(&text, ANSWER);
    if end < text.len() {
        let left_out = text[end..].chars().count();
        text.truncate(end);
        text += &format!("\n[cut: {left_out} more characters. Ask for less at a time.]");
    }
    text
}
