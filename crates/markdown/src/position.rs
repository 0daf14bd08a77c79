//! Conversions between bytes, characters and lines.

use std::borrow::Cow;

/// The start of the line that holds byte `at`.
pub(crate) fn line_start(text: &str, at: usize) -> usize {
    memchr::memrchr2(b'\n', b'\r', &text.as_bytes()[..at]).map_or(0, |index| index + 1)
}

/// The lines of `text`, each with its line break: LF, CRLF or a lone CR.
pub(crate) fn lines(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let bytes = text.as_bytes();
        let last = memchr::memchr2_iter(b'\n', b'\r', bytes).find(|&at| ends_line(bytes, at));
        let line;
        (line, text) = text.split_at(last.map_or(text.len(), |at| at + 1));
        Some(line).filter(|line| !line.is_empty())
    })
}

/// `text` with a line feed for each CR that ends a line alone, which parsers handle badly.
pub(crate) fn with_line_feeds(text: &str) -> Cow<'_, str> {
    if !memchr::memchr_iter(b'\r', text.as_bytes()).any(|at| ends_line(text.as_bytes(), at)) {
        return Cow::Borrowed(text);
    }
    let parts = lines(text)
        .flat_map(|line| line.strip_suffix('\r').map_or([line, ""], |line| [line, "\n"]));
    Cow::Owned(parts.collect())
}

/// Whether the LF or CR at `at` is the last byte of its line.
fn ends_line(text: &[u8], at: usize) -> bool {
    !text[at..].starts_with(b"\r\n")
}

/// A place in the body.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Offset {
    pub(crate) byte: u32,
    pub(crate) character: u32,
}

impl Offset {
    /// The place of a later `byte` of `body`.
    pub(crate) fn advanced(self, body: &str, byte: usize) -> Self {
        let passed = body[self.byte as usize..byte].chars().count();
        Self { byte: narrow(byte), character: self.character + narrow(passed) }
    }
}

/// Documents are far smaller than 4 GiB, so their offsets are kept in 32 bits.
pub(crate) fn narrow(offset: usize) -> u32 {
    u32::try_from(offset).unwrap_or(u32::MAX)
}

/// Gives the line number of a position, from 1. Each call reads only the text since the last
/// position.
pub(crate) struct Lines<'a> {
    text: &'a [u8],
    at: usize,
    line: usize,
}

impl<'a> Lines<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Self { text: text.as_bytes(), at: 0, line: 1 }
    }

    pub(crate) fn at(&mut self, byte: usize) -> u32 {
        let (from, to) = (self.at.min(byte), self.at.max(byte));
        let candidates = memchr::memchr2_iter(b'\n', b'\r', &self.text[from..to]);
        let breaks = candidates.filter(|at| ends_line(self.text, from + at)).count();
        self.line = if byte < self.at { self.line - breaks } else { self.line + breaks };
        self.at = byte;
        narrow(self.line)
    }
}
