//! The places from which a [scan](crate::body) can go on once text has been appended.
//!
//! Later text can change how earlier text reads: by defining a reference, by underlining a paragraph, or by
//! closing a bracket. A checkpoint is the start of a line above which nothing can change any more. It has two
//! whole lines below it, which settle whether its line starts a table.

use std::ops::Range;

use pulldown_cmark::{Event, Tag};

use crate::{body::Body, outline::may_define, parser::events};

/// The state of a scan at the start of a block, of an item of the outermost list, or of a paragraph's line.
#[derive(Clone, Default)]
pub(crate) struct Checkpoint {
    /// A byte of the body.
    pub(crate) at: usize,
    pub(crate) found: Counts,
    pub(crate) needs_sentence: bool,
    pub(crate) has_content: bool,
    pub(crate) is_in_paragraph: bool,
    /// The plain text of that paragraph so far, if it is wanted.
    pub(crate) plain: Option<String>,
}

impl Checkpoint {
    /// Whether it still holds for `text`, which starts with the text that it was taken in.
    pub(crate) fn is_valid_in(&self, text: &str) -> bool {
        let rest = &text[self.at..];
        let opens_paragraph =
            || matches!(events(rest).next(), Some((Event::Start(Tag::Paragraph), _)));
        !may_define(rest) && (!self.is_in_paragraph || opens_paragraph())
    }
}

/// How much of a [`Body`] had been found at some point.
#[derive(Clone, Copy, Default)]
pub(crate) struct Counts {
    headings: usize,
    mentions: usize,
    tags: usize,
    code: usize,
    imports: usize,
    leading_imports: Option<usize>,
    opens_with_heading: bool,
    has_sentence: bool,
}

impl Counts {
    pub(crate) fn of(body: &Body) -> Self {
        Self {
            headings: body.headings.len(),
            mentions: body.mentions.len(),
            tags: body.tags.len(),
            code: body.code.len(),
            imports: body.imports.len(),
            leading_imports: body.leading_imports,
            opens_with_heading: body.opens_with_heading,
            has_sentence: body.first_sentence.is_some(),
        }
    }

    /// Takes what was found later out of `body`.
    pub(crate) fn restore(self, body: &mut Body) {
        body.headings.truncate(self.headings);
        body.mentions.truncate(self.mentions);
        body.tags.truncate(self.tags);
        body.code.truncate(self.code);
        body.imports.truncate(self.imports);
        body.leading_imports = self.leading_imports;
        body.opens_with_heading = self.opens_with_heading;
        body.first_sentence.take_if(|_| !self.has_sentence);
    }
}

/// The last byte of `text` at which a checkpoint may be.
pub(crate) fn latest_place(text: &str) -> Option<usize> {
    memchr::memrchr_iter(b'\n', text.as_bytes()).nth(2).map(|line_end| line_end + 1)
}

/// Whether `literal`, which was read as no markup, may become a link, code or HTML through later lines.
pub(crate) fn may_open_markup(literal: &str) -> bool {
    memchr::memchr3(b'[', b'`', b'<', literal.as_bytes()).is_some()
}

/// Whether the `literal` part of `text` may become the start of emphasis through later lines.
pub(crate) fn may_open_emphasis(text: &str, literal: Range<usize>) -> bool {
    let mut underscores =
        text[literal.clone()].match_indices('_').map(|(at, _)| literal.start + at);
    text[literal.clone()].contains(['*', '~'])
        || underscores.any(|at| !text[..at].ends_with(char::is_alphanumeric))
}
