//! Words joined by `-`, `.`, `_` or capitals, which match both whole and by their parts.

use std::ops::Range;

use super::{Role, Token, is_word_char, lexicon, unbroken::is_unbroken};

/// A longer compound is indexed only by its parts, since no one would type all of it.
const MAX_COMPOUND_BYTES: usize = 128;

/// The ways to join words, loosest first: `orders.customer_id` holds the whole `customer_id`, and
/// `kiln-4.12.7` the whole `4.12.7`.
const JOINTS: [Joint; 5] =
    [Joint::Hyphen, Joint::Dot, Joint::Underscore, Joint::DecimalPoint, Joint::Capital];

#[derive(Clone, Copy, PartialEq)]
enum Joint {
    Hyphen,
    Dot,
    Underscore,
    DecimalPoint,
    Capital,
}

impl Joint {
    fn bit(self) -> u8 {
        1 << self as u8
    }

    /// The bytes that separate the first piece of `text` from the rest.
    fn find(self, text: &str) -> Option<Range<usize>> {
        let bytes = text.as_bytes();
        let mut positions = 0..bytes.len();
        let at = match self {
            Joint::Hyphen => positions.find(|&at| bytes[at] == b'-'),
            Joint::Dot => positions.find(|&at| bytes[at] == b'.' && !is_decimal_point(bytes, at)),
            Joint::Underscore => positions.find(|&at| bytes[at] == b'_'),
            Joint::DecimalPoint => positions.find(|&at| bytes[at] == b'.'),
            Joint::Capital => return inner_capital(text).map(|at| at..at),
        };
        at.map(|at| at..at + 1)
    }
}

/// A bit for each kind of joint that `text` may hold, which one pass over it shows.
fn possible_joints(text: &str) -> u8 {
    let of_byte = |byte| match byte {
        b'-' => Joint::Hyphen.bit(),
        b'.' => Joint::Dot.bit() | Joint::DecimalPoint.bit(),
        b'_' => Joint::Underscore.bit(),
        b'A'..=b'Z' => Joint::Capital.bit(),
        _ => 0,
    };
    let first = if text.starts_with('_') { Joint::Underscore.bit() } else { 0 };
    text.bytes().skip(1).fold(first, |bits, byte| bits | of_byte(byte))
}

fn is_decimal_point(bytes: &[u8], at: usize) -> bool {
    at > 0 && bytes[at - 1].is_ascii_digit() && bytes.get(at + 1).is_some_and(u8::is_ascii_digit)
}

/// Where the second word of `maxRetries` or `HTTPServer` starts. `URLs` is one word.
fn inner_capital(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let starts_word = |at: usize| {
        bytes.get(at + 1..at + 3).is_some_and(|next| next.iter().all(u8::is_ascii_lowercase))
    };
    (1..bytes.len()).find(|&at| {
        bytes[at].is_ascii_uppercase() && (bytes[at - 1].is_ascii_lowercase() || starts_word(at))
    })
}

/// The length in bytes of the word or joined words that open `text`.
pub(super) fn len(text: &str) -> usize {
    let mut end = 0;
    for (at, c) in text.char_indices() {
        if is_word_char(c) && !is_unbroken(c) {
            end = at + c.len_utf8();
        } else if c != '_' && !(matches!(c, '.' | '-') && at == end) {
            break;
        }
    }
    end
}

/// Emits the compounds in `text[span]`, and their parts.
pub(super) fn analyze(text: &str, span: Range<usize>, emit: &mut impl FnMut(Token)) {
    split(text, span, &JOINTS, Role::Word, emit);
}

fn split(
    text: &str,
    mut span: Range<usize>,
    joints: &[Joint],
    role: Role,
    emit: &mut impl FnMut(Token),
) {
    let piece = &text[span.clone()];
    let is_long = piece.len() > MAX_COMPOUND_BYTES;
    // The capitals of a long run are those of base64, not of words.
    let possible = possible_joints(piece) & !if is_long { Joint::Capital.bit() } else { 0 };
    let joints = if possible == 0 { &[] } else { joints };
    let splits = |&joint: &Joint| possible & joint.bit() != 0 && joint.find(piece).is_some();
    let Some(level) = joints.iter().position(splits) else {
        if !span.is_empty() {
            emit(lexicon::token(text, span, role));
        }
        return;
    };
    let (joint, tighter) = (joints[level], &joints[level + 1..]);
    if joint == Joint::DecimalPoint
        && matches!(text.as_bytes()[span.clone()], [b'v' | b'V', b'0'..=b'9', ..])
    {
        span.start += 1;
    }
    let (whole_role, part_role) = match joint {
        Joint::Hyphen => (Role::Joined, Role::Word),
        _ if role == Role::Word => (Role::Identifier, Role::Part),
        _ => (Role::Joined, Role::Part),
    };
    if !is_long {
        emit(lexicon::token(text, span.clone(), whole_role));
    }
    while let Some(gap) = joint.find(&text[span.clone()]) {
        split(text, span.start..span.start + gap.start, tighter, part_role, emit);
        span.start += gap.end;
    }
    split(text, span, tighter, part_role, emit);
}
