//! Cuts a section's text into the pieces that passages are made of.

use std::ops::Range;

use commonplace_index::{Languages, Query};
use commonplace_markdown::{BlockKind, blocks};
use commonplace_types::byte_offset;

/// Blocks are gathered until they have this many characters: less rarely answers anything.
const TARGET_PIECE_CHARS: usize = 200;
/// Blocks are never gathered beyond this many characters.
const MAX_PIECE_CHARS: usize = 1000;

/// Whole blocks, with the blank lines that follow them.
#[derive(Clone, Debug)]
pub(super) struct Piece {
    /// In the text that it was cut from.
    pub(super) bytes: Range<usize>,
    pub(super) chars: Range<usize>,
    /// The byte after the heading that the piece opens with, if any.
    pub(super) content_start: usize,
}

/// The pieces of `body[bytes]`, which starts at character `first_char`. Only a single block can be
/// longer than `budget`.
pub(super) fn pieces(
    body: &str,
    bytes: Range<usize>,
    first_char: usize,
    budget: usize,
) -> Vec<Piece> {
    let mut pieces = Vec::<Piece>::new();
    let mut wants_more = false;
    for block in blocks(&body[bytes.clone()]) {
        let span = bytes.start + block.bytes.start..bytes.start + block.bytes.end;
        let text = &body[span.clone()];
        let start = pieces.last().map_or(first_char, |last| last.chars.end);
        let end = start + text.chars().count();
        let is_heading = block.kind == BlockKind::Heading && pieces.is_empty();
        match pieces.last_mut() {
            Some(last)
                if (wants_more || last.chars.len() < TARGET_PIECE_CHARS)
                    && end - last.chars.start <= MAX_PIECE_CHARS.min(budget) =>
            {
                (last.bytes.end, last.chars.end) = (span.end, end);
            }
            _ => {
                let content_start = if is_heading { span.end } else { span.start };
                pieces.push(Piece { bytes: span, chars: start..end, content_start });
            }
        }
        wants_more = is_heading
            || block.kind == BlockKind::TableHead
            || text.trim_end().ends_with([':', '：']);
    }
    pieces
}

/// The pieces of a text whose lines each stand alone. Only a single line can be longer than `budget`.
pub(super) fn lines(text: &str, budget: usize) -> Vec<Piece> {
    let mut pieces = Vec::<Piece>::new();
    for line in text.split_inclusive('\n') {
        let (byte, start) = pieces.last().map_or((0, 0), |last| (last.bytes.end, last.chars.end));
        let (bytes, chars) = (byte..byte + line.len(), start..start + line.chars().count());
        match pieces.last_mut() {
            Some(last) if chars.end - last.chars.start <= TARGET_PIECE_CHARS.min(budget) => {
                (last.bytes.end, last.chars.end) = (bytes.end, chars.end);
            }
            _ => pieces.push(Piece { bytes, chars, content_start: byte }),
        }
    }
    pieces
}

impl Piece {
    /// The best part of a block that no passage could hold, in at most `budget_left` characters: whole
    /// lines if it has them, else whole words.
    pub(super) fn excerpt(
        &self,
        body: &str,
        query: &Query,
        languages: Languages,
        budget_left: usize,
    ) -> Piece {
        let width = budget_left.min(MAX_PIECE_CHARS);
        let text = &body[self.bytes.clone()];
        let start = byte_offset(text, query.densest_window(text, languages, width).unwrap_or(0));
        let end = start + byte_offset(&text[start..], width);
        // A cut moves inwards by no more than this, so that the words in the middle stay.
        let slack = (end - start) / 5;
        let bytes = text.as_bytes();
        let is_after =
            |gap: u8| move |&at: &usize| at == 0 || at == bytes.len() || bytes[at - 1] == gap;
        let from = [b'\n', b' ']
            .iter()
            .find_map(|&gap| (start..start + slack).find(is_after(gap)))
            .unwrap_or(start);
        let to = [b'\n', b' ']
            .iter()
            .find_map(|&gap| (end - slack..=end).rfind(is_after(gap)))
            .unwrap_or(end);

        let first_char = self.chars.start + text[..from].chars().count();
        Piece {
            bytes: self.bytes.start + from..self.bytes.start + to,
            chars: first_char..first_char + text[from..to].chars().count(),
            content_start: self.bytes.start + from,
        }
    }
}
