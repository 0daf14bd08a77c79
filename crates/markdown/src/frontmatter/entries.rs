//! Divides `key: value` lines into entries by their look alone, whether or not they are valid YAML.

use std::ops::Range;

use crate::{frontmatter::keys::is_field, position::lines};

/// A key with its line, and the lines that follow up to the next key. Positions are bytes of the source.
pub(super) struct WrittenEntry {
    pub(super) lines: Range<usize>,
    /// Empty for the lines above the first key.
    pub(super) key: Range<usize>,
    /// Where the value starts, just after the colon.
    pub(super) value: usize,
    /// False if YAML would read its first line as something else, even without an error.
    pub(super) is_yaml: bool,
}

pub(super) fn split(source: &str, range: Range<usize>) -> Vec<WrittenEntry> {
    let (mut entries, has_aliases) =
        (Vec::<WrittenEntry>::new(), source[range.clone()].contains('*'));
    let (mut at, mut margin, mut has_plain_value) = (range.start, usize::MAX, false);
    for line in lines(&source[range]) {
        let (text, end) = (line.trim_start(), at + line.len());
        let (indent, start) = (line.len() - text.len(), end - text.len());
        // Nothing can be nested under a plain value, so a field there was indented by mistake.
        let is_top_level = |key: &str| indent <= margin || has_plain_value && is_field(key);
        match split_key(text).filter(|(key, _)| is_top_level(key)) {
            Some((key, value)) => {
                let has_yaml_colon = text[..text.len() - value.len()].ends_with(':')
                    && value.chars().next().is_none_or(|next| next.is_ascii_whitespace());
                let written = value.trim_start();
                // To YAML, `!urgent` is a type and `&more` an anchor, and neither is part of the value.
                let is_tag = written.starts_with('!') && !written.starts_with("!!");
                let is_idle_anchor = written.starts_with('&') && !has_aliases;
                let is_yaml = has_yaml_colon && !is_tag && !is_idle_anchor && indent <= margin;
                let key = start..start + key.len();
                entries.push(WrittenEntry {
                    lines: at..end,
                    key,
                    value: end - value.len(),
                    is_yaml,
                });
                has_plain_value = written.starts_with(char::is_alphanumeric);
                margin = margin.min(indent);
            }
            None => match entries.last_mut() {
                Some(entry) => entry.lines.end = end,
                None => entries.push(WrittenEntry {
                    lines: at..end,
                    key: at..at,
                    value: at,
                    is_yaml: true,
                }),
            },
        }
        at = end;
    }
    entries
}

/// The key of a line, and what follows its colon.
pub(super) fn split_key(line: &str) -> Option<(&str, &str)> {
    if line.starts_with(['#', '[', '{', '?', ':']) || list_item(line).is_some() {
        return None;
    }
    let (key, value) = line.split_once([':', '：'])?;
    let key = key.trim_end();
    if value.chars().next().is_none_or(char::is_whitespace) || is_field(key) {
        return Some((key, value));
    }
    // The key may hold a colon, as `og:title` does.
    let first_word = line.split(char::is_whitespace).next().unwrap_or_default();
    if let Some(key) = first_word.strip_suffix(':') {
        return Some((key, &line[first_word.len()..]));
    }
    let is_word = key.starts_with(char::is_alphabetic)
        && key.chars().all(|letter| letter.is_alphanumeric() || matches!(letter, '_' | '-'));
    (is_word && !value.starts_with("//")).then_some((key, value))
}

/// What follows the dash of a list's item.
pub(super) fn list_item(line: &str) -> Option<&str> {
    line.strip_prefix('-').filter(|item| item.chars().next().is_none_or(char::is_whitespace))
}

/// Where the comment of a line starts. A `#` before a word or a number is text, as in `order #12`
/// and `#clay`, unless it opens the line.
pub(super) fn comment_start(line: &str) -> Option<usize> {
    let indent = line.len() - line.trim_start().len();
    line.match_indices('#').map(|(at, _)| at).find(|&at| {
        let rest = &line[at + 1..];
        let is_text = rest.starts_with(|next: char| !next.is_whitespace() && next != '#')
            || rest.strip_prefix(' ').is_some_and(|rest| rest.starts_with(char::is_numeric));
        at == indent || line[..at].ends_with(char::is_whitespace) && !is_text
    })
}
