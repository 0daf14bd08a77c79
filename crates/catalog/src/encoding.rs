//! How ids and bundle names are written where a space would end them.

use std::borrow::Cow;

use commonplace_markdown::percent_encode_where;

/// `name` as it stands in a cell or comment: whitespace, `%`, a leading `#` and a lone `-` encoded.
pub fn encode_cell(name: &str) -> Cow<'_, str> {
    encode(name, |_| false)
}

/// `name` as it stands in an ETag: as in a cell, with quotes and all but ASCII encoded too.
pub fn encode_etag(name: &str) -> Cow<'_, str> {
    encode(name, |letter| letter == '"' || !letter.is_ascii())
}

fn encode(name: &str, also: impl Fn(char) -> bool) -> Cow<'_, str> {
    let picks = |at, letter: char| match letter {
        '%' => true,
        '#' => at == 0,
        '-' => name.len() == 1,
        _ => letter.is_whitespace() || also(letter),
    };
    if name.char_indices().any(|(at, letter)| picks(at, letter)) {
        return Cow::Owned(percent_encode_where(name, picks));
    }
    Cow::Borrowed(name)
}

pub(crate) fn decode(name: &str) -> Cow<'_, str> {
    percent_encoding::percent_decode_str(name).decode_utf8_lossy()
}
