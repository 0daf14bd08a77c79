//! The Markdown parser, and what it costs.
//!
//! It holds a tree of the whole text, so its time and memory follow the text's [marks](count_marks) and not
//! its length.

use std::ops::Range;

use parking_lot::{ReentrantMutex, ReentrantMutexGuard};
use pulldown_cmark::{Event, OffsetIter, Options, Parser};

use crate::frontmatter::Layout;

/// Each mark takes up to 200 bytes and a microsecond to parse.
const MAX_MARKS: usize = 1_000_000;
/// A text with more marks than this may take over 20 MB to parse.
const DENSE_MARKS: usize = 100_000;
/// Marks are counted in runs of this many bytes, since a count that fits a byte is vectorised.
const RUN_BYTES: usize = 128;

/// Dense texts are parsed one at a time, so that their memory does not add up over the threads.
static DENSE_PARSE: ReentrantMutex<()> = ReentrantMutex::new(());

/// The events of a text, each with its bytes.
pub(crate) struct Events<'a> {
    events: OffsetIter<'a>,
    _turn: Option<ReentrantMutexGuard<'static, ()>>,
}

/// The events of `body` in the one dialect that is read everywhere. Its lines must end in LF or CRLF.
pub(crate) fn events(body: &str) -> Events<'_> {
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_FOOTNOTES
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_TASKLISTS
        | Options::ENABLE_WIKILINKS;
    let is_dense = body.len() > DENSE_MARKS && count_marks(body) > DENSE_MARKS;
    let _turn = is_dense.then(|| DENSE_PARSE.lock());
    Events { events: Parser::new_ext(body, options).into_offset_iter(), _turn }
}

impl Events<'_> {
    /// The byte at which the reference link `label` is defined.
    pub(crate) fn definition(&self, label: &str) -> Option<usize> {
        Some(self.events.reference_definitions().get(label)?.span.start)
    }
}

impl<'a> Iterator for Events<'a> {
    type Item = (Event<'a>, Range<usize>);

    fn next(&mut self) -> Option<Self::Item> {
        self.events.next()
    }
}

/// A document with more marks than [`check_markup`] allows.
#[derive(Debug, thiserror::Error)]
#[error(
    "a document may hold at most 1,000,000 line ends and characters of markup together: split it"
)]
pub struct TooMuchMarkup;

/// Refuses a new document that would cost too much to compile.
pub fn check_markup(source: &str) -> Result<(), TooMuchMarkup> {
    if has_more_marks(source, MAX_MARKS) { Err(TooMuchMarkup) } else { Ok(()) }
}

/// The commas of the frontmatter count too.
fn has_more_marks(source: &str, limit: usize) -> bool {
    let commas = || {
        let frontmatter = &source.as_bytes()[..Layout::of(source).body];
        memchr::memchr_iter(b',', frontmatter).count()
    };
    source.len() > limit && count_marks(source) + commas() > limit
}

/// Counts line ends, the characters that may be markup, and what may be the marker of a list's item.
fn count_marks(text: &str) -> usize {
    let is_any = |byte: u8, all: &[u8]| all.iter().fold(false, |found, it| found | (byte == *it));
    let is_mark = |(&byte, &next): (&u8, &u8)| {
        is_any(byte, b"\n*_[]<>`|&\\!~#")
            | (is_any(byte, b"-+.)") & is_any(next, b" \t"))
            | ((byte == b'\r') & (next != b'\n'))
    };
    let (bytes, following) = (text.as_bytes(), text.as_bytes().get(1..).unwrap_or_default());
    let runs = bytes.chunks(RUN_BYTES).zip(following.chunks(RUN_BYTES));
    runs.map(|(a, b)| usize::from(a.iter().zip(b).map(|it| u8::from(is_mark(it))).sum::<u8>()))
        .sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_bound_the_events_of_any_repeated_markup() {
        for piece in [
            "#\n",
            "-\n",
            "a\n",
            "a\r",
            "a\r\n",
            "*a",
            "[",
            ">",
            "- a\n",
            "1. ",
            "1) ",
            "+\t",
            "`a` ",
            "[[a]]",
            "&lt;",
            "<a>",
            "\\*",
            "~a~ ",
            "![a](b)",
            "_a_ ",
            "plain words, and 3.5 more ",
        ] {
            let text = piece.repeat(500);
            let events = events(&crate::position::with_line_feeds(&text)).count();
            assert!(events <= 4 * count_marks(&text) + 8, "{piece:?} has {events} events");
        }
    }

    #[test]
    fn commas_count_only_in_frontmatter() {
        let list = "a,".repeat(100);
        assert!(has_more_marks(&format!("---\ntags: [{list}]\n---\n"), 50));
        assert!(!has_more_marks(&format!("---\ntags: []\n---\n{list}"), 50));
    }
}
