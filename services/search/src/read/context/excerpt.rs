//! Cuts inside a block that no passage could hold.

use commonplace_index::{Languages, Query};
use commonplace_passages::{MAX_PIECE_CHARS, Piece, windows};
use commonplace_types::byte_offset;

/// The parts of `block` that have vectors of their own. Its heading stays with the first.
pub(super) fn embedded_parts(block: &Piece, body: &str) -> Vec<Piece> {
    let (mut parts, mut content_start) = (Vec::new(), block.content_start);
    let (mut byte, mut first_char) = (block.bytes.start, block.chars.start);
    for window in windows(&body[block.content_start..block.bytes.end]) {
        let end = content_start + window.len();
        let chars = first_char..first_char + body[byte..end].chars().count();
        first_char = chars.end;
        parts.push(Piece { bytes: byte..end, chars, content_start });
        (byte, content_start) = (end, end);
    }
    parts
}

/// The best part of `block` in at most `budget_left` characters: whole lines if it has them, else
/// whole words.
pub(super) fn excerpt(
    block: &Piece,
    body: &str,
    query: &Query,
    languages: Languages,
    budget_left: usize,
) -> Piece {
    let width = budget_left.min(MAX_PIECE_CHARS);
    let text = &body[block.bytes.clone()];
    let start = byte_offset(text, query.densest_window(text, languages, width).unwrap_or(0));
    let end = start + byte_offset(&text[start..], width);
    // A cut moves inwards by no more than this, so that the words in the middle stay.
    let slack = (end - start) / 5;
    let bytes = text.as_bytes();
    let is_after =
        |gap: u8| move |&at: &usize| at == 0 || at == bytes.len() || bytes[at - 1] == gap;
    let from =
        b"\n ".iter().find_map(|&gap| (start..start + slack).find(is_after(gap))).unwrap_or(start);
    let to = b"\n ".iter().find_map(|&gap| (end - slack..=end).rfind(is_after(gap))).unwrap_or(end);

    let first_char = block.chars.start + text[..from].chars().count();
    Piece {
        bytes: block.bytes.start + from..block.bytes.start + to,
        chars: first_char..first_char + text[from..to].chars().count(),
        content_start: block.bytes.start + from,
    }
}
