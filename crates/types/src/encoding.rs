//! Percent-encoding of names, for places where a space or a quote would end them.

use std::borrow::Cow;

use percent_encoding::{percent_decode_str, percent_encode_byte};

/// `name` as it stands in a cell or comment: whitespace, `%`, a leading `#` and a lone `-` encoded.
pub fn encode_cell(name: &str) -> Cow<'_, str> {
    encode(name, |_| false)
}

/// `name` as it stands in an ETag: as in a cell, with quotes and all but ASCII encoded too.
pub fn encode_etag(name: &str) -> Cow<'_, str> {
    encode(name, |letter| letter == '"' || !letter.is_ascii())
}

/// The name that a cell stands for.
pub fn decode_cell(cell: &str) -> Cow<'_, str> {
    percent_decode_str(cell).decode_utf8_lossy()
}

pub(crate) fn encode(name: &str, also: impl Fn(char) -> bool) -> Cow<'_, str> {
    let is_encoded = |at, letter: char| match letter {
        '%' => true,
        '#' => at == 0,
        '-' => name.len() == 1,
        _ => letter.is_whitespace() || also(letter),
    };
    if name.char_indices().any(|(at, letter)| is_encoded(at, letter)) {
        return Cow::Owned(percent_encode_where(name, is_encoded));
    }
    Cow::Borrowed(name)
}

/// Percent-encodes the characters that `picks` chooses, given each one's byte and itself.
pub fn percent_encode_where(text: &str, picks: impl Fn(usize, char) -> bool) -> String {
    let mut encoded = String::with_capacity(text.len());
    for (at, letter) in text.char_indices() {
        if picks(at, letter) {
            encoded.extend(letter.encode_utf8(&mut [0; 4]).bytes().map(percent_encode_byte));
        } else {
            encoded.push(letter);
        }
    }
    encoded
}
