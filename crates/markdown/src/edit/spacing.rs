//! The line breaks that keep new text apart from its neighbours.

use std::{borrow::Cow, ops::Range};

use crate::{frontmatter::BOM, position::lines};

/// How far before an edit, in bytes, the start of a block of HTML is looked for.
const LOOKBEHIND_BYTES: usize = 64 << 10;

/// `new` with the line breaks that keep it apart from what stands around `range`.
pub(super) fn on_own_lines(text: &str, range: Range<usize>, new: &str) -> String {
    if new.is_empty() {
        return String::new();
    }
    let line_break = line_break(text);
    let (before, after) = (&text[..range.start], &text[range.end..]);
    let starts_line = before.is_empty() || before == BOM || before.ends_with('\n');
    let breaks = usize::from(!starts_line) + usize::from(would_merge(before, new));
    let mut lines = line_break.repeat(breaks) + new;
    let replaced = &text[range];
    if !new.ends_with('\n') && (!after.is_empty() || replaced.ends_with('\n')) {
        lines.push_str(line_break);
    }
    // An underlined heading would take in the paragraph above it, were no blank line between.
    let next_line = after.lines().next().unwrap_or_default().trim();
    let was_apart = !trailing_blank_lines(replaced).is_empty();
    let wants_gap = !next_line.is_empty() && (was_apart || !next_line.starts_with('#'));
    if wants_gap && trailing_blank_lines(&lines).is_empty() {
        lines.push_str(line_break);
    }
    lines
}

/// Whether `new` would be read as a part of the last block of `before`, without being one: a rule
/// as the underline of a paragraph, or a heading as more HTML.
fn would_merge(before: &str, new: &str) -> bool {
    let first = new.lines().next().unwrap_or_default().trim();
    let recent =
        &before[before.floor_char_boundary(before.len().saturating_sub(LOOKBEHIND_BYTES))..];
    let lines = recent.trim_start_matches(BOM).lines().rev();
    let mut block = lines.take_while(|line| !line.trim().is_empty());
    if first.starts_with("---") && first.bytes().all(|byte| byte == b'-') {
        return block.next().is_some_and(|last| !last.starts_with('#'));
    }
    first.starts_with('#') && block.any(|line| line.trim_start().starts_with('<'))
}

pub(crate) fn line_break(text: &str) -> &'static str {
    let is_crlf = text.split_once('\n').is_some_and(|(line, _)| line.ends_with('\r'));
    if is_crlf { "\r\n" } else { "\n" }
}

/// `new` with the line ends of `text`, if that has any yet.
pub(super) fn with_line_ends_of<'a>(text: &str, new: &'a str) -> Cow<'a, str> {
    if !new.contains(['\r', '\n']) || !text.contains('\n') {
        return Cow::Borrowed(new);
    }
    let line_break = line_break(text);
    let with_end = |line: &'a str| {
        let words = line.trim_end_matches(['\r', '\n']);
        [words, if words.len() < line.len() { line_break } else { "" }]
    };
    Cow::Owned(lines(new).flat_map(with_end).collect())
}

pub(super) fn trailing_blank_lines(lines: &str) -> &str {
    match lines.trim_ascii_end().len() {
        0 => lines,
        end => lines[end..].split_once('\n').map_or("", |(_, blank)| blank),
    }
}
