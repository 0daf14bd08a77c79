//! Tags in running text, such as `#supplies/clay`, by the rules of Obsidian.

use std::ops::Range;

/// The tags that start within `text[range]`, without their `#`. One may run on past the range.
pub(crate) fn tags_in(text: &str, range: Range<usize>) -> impl Iterator<Item = &str> {
    memchr::memchr_iter(b'#', &text.as_bytes()[range.clone()]).filter_map(move |offset| {
        let (before, rest) = text.split_at(range.start + offset);
        let opening = before.trim_end_matches(['*', '_', '~']).chars().next_back();
        if !opening.is_none_or(char::is_whitespace) {
            return None;
        }
        let rest = &rest[1..];
        let tag = &rest[..rest.find(|letter| !is_tag_letter(letter)).unwrap_or(rest.len())];
        let tag = tag.trim_end_matches(['/', '-', '_']);
        // `#12` is a number.
        tag.contains(|letter: char| !letter.is_numeric() && !"/-_".contains(letter)).then_some(tag)
    })
}

/// Letters, digits, marks and emoji, but no punctuation of any script.
fn is_tag_letter(letter: char) -> bool {
    letter.is_alphanumeric()
        || matches!(letter, '_' | '-' | '/' | '\u{2600}'..='\u{27bf}' | '\u{1f300}'..='\u{1faff}')
        || unicode_normalization::char::is_combining_mark(letter)
}
