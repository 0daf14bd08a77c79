//! Cuts a section's text into the pieces that passages are made of.

use std::ops::Range;

use commonplace_markdown::{BlockKind, blocks};

/// Blocks are gathered until they have this many characters: less rarely answers anything.
const TARGET_PIECE_CHARS: usize = 200;
/// Blocks are never gathered beyond this many characters.
pub const MAX_PIECE_CHARS: usize = 1000;

/// Whole blocks, with the blank lines that follow them.
#[derive(Clone, Debug)]
pub struct Piece {
    /// In the text that it was cut from.
    pub bytes: Range<usize>,
    pub chars: Range<usize>,
    /// The byte after the heading that the piece opens with, if any.
    pub content_start: usize,
}

/// The pieces of `body[bytes]`, which starts at character `first_char`. Only a single block can be
/// longer than `budget`.
pub fn pieces(body: &str, bytes: Range<usize>, first_char: usize, budget: usize) -> Vec<Piece> {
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
pub fn lines(text: &str, budget: usize) -> Vec<Piece> {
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
