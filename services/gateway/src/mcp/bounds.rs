//! How much a model is given at once. Sizes are in bytes, since some clients count those.

use std::borrow::Cow;

use commonplace_types::byte_offset;

/// The most that any answer holds. Clients are known to cut one from 40,000 characters on.
const MAX_ANSWER_BYTES: usize = 36_000;
/// The content of one answer, past which a tool pages. The rest is room for notes.
pub(super) const PAGE_BYTES: usize = 32_000;
/// The most bytes that a note spends on a list of names.
const MAX_NAME_LIST_BYTES: usize = 1500;
const MAX_NAMES_LISTED: usize = 40;

/// The whole characters in the first `bytes` of `text`.
pub(super) fn prefix(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// Up to `characters` of `text`, with a mark if there was more.
pub(super) fn clip(text: &str, characters: usize) -> Cow<'_, str> {
    clip_bytes(text, byte_offset(text, characters))
}

/// Up to `bytes` of `text`, with a mark if there was more.
pub(super) fn clip_bytes(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes { text.into() } else { format!("{}…", prefix(text, bytes)).into() }
}

/// The first of `items`, as many as fit in `bytes` together.
pub(super) fn first_within<T: AsRef<str>>(
    items: impl IntoIterator<Item = T>,
    bytes: usize,
) -> Vec<T> {
    let mut used = 0;
    let fits = |item: &T| {
        used += item.as_ref().len();
        used <= bytes
    };
    items.into_iter().take_while(fits).collect()
}

/// The first of `names`, and how many more there are.
pub(super) fn some_of<T: AsRef<str>>(names: &[T]) -> String {
    let first = first_within(
        names.iter().take(MAX_NAMES_LISTED).map(|name| clip(name.as_ref(), 200)),
        MAX_NAME_LIST_BYTES,
    );
    match names.len() - first.len() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}

/// How much to ask for next, when `count` things took `bytes` and only `free_bytes` is free. It is
/// always fewer, so that asking again and again comes to an end.
pub(super) fn scale_down(count: usize, bytes: usize, free_bytes: usize) -> usize {
    count * free_bytes.min(bytes * 19 / 20) / bytes
}

/// The arguments that lead to the next page. The revision keeps a model from joining the pages of
/// two versions.
pub(super) fn next_page(offset: impl std::fmt::Display, revision: &str) -> String {
    format!("offset {offset} and revision {revision}")
}

/// The last bound, for whatever a tool's own paging did not foresee.
pub(super) fn answer(text: String) -> String {
    if text.len() <= MAX_ANSWER_BYTES {
        return text;
    }
    let kept = prefix(&text, PAGE_BYTES);
    let note = format!("[cut: {} more bytes. Ask for less at a time.]", text.len() - kept.len());
    format!("{note}\n{kept}\n{note}")
}

/// Each of `notes` in brackets, on a line of its own.
pub(super) fn bracketed(notes: Vec<String>) -> String {
    notes.iter().map(|note| format!("[{note}]\n")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_that_no_tool_paged_is_cut_in_bytes_and_says_so_at_both_ends() {
        assert_eq!(answer("a".repeat(36_000)), "a".repeat(36_000));
        let note = "[cut: 4005 more bytes. Ask for less at a time.]";
        assert_eq!(answer("釉".repeat(12_001)), format!("{note}\n{}\n{note}", "釉".repeat(10_666)));
    }
}
