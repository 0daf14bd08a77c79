//! Where a document's frontmatter and body lie.

use std::ops::Range;

use crate::position::lines;

pub(crate) const BOM: &str = "\u{feff}";

/// The language that frontmatter is written in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Syntax {
    Yaml,
    Toml,
}

/// Byte positions in a document's source.
pub(crate) struct Layout {
    /// What stands between the opening and the closing line.
    pub(crate) frontmatter: Option<(Syntax, Range<usize>)>,
    pub(crate) body: usize,
    /// The document starts like frontmatter with a key, but no line closes it.
    pub(crate) unclosed: Option<Syntax>,
}

impl Syntax {
    /// The line that opens and closes it.
    pub(crate) fn fence(self) -> &'static str {
        match self {
            Self::Yaml => "---",
            Self::Toml => "+++",
        }
    }

    fn is_closed_by(self, line: &str) -> bool {
        let line = line.trim_end();
        line == self.fence() || self == Self::Yaml && line == "..."
    }

    /// What stands between a key and its value.
    fn separators(self) -> &'static [char] {
        match self {
            Self::Yaml => &[':', '：'],
            Self::Toml => &['='],
        }
    }

    /// Whether `text` opens with a key of one word.
    fn opens_with_key(self, text: &str) -> bool {
        let line = lines(text).next().unwrap_or_default();
        let key = line.split_once(self.separators()).map_or("", |(key, _)| key.trim());
        !key.is_empty() && !key.contains(char::is_whitespace)
    }

    /// Whether `text` is prose between two rules, as on a slide: it has words, but no key.
    fn is_prose(self, text: &str) -> bool {
        let is_written =
            |line: &str| !line.trim().is_empty() && !line.trim_start().starts_with('#');
        !text.contains(self.separators()) && lines(text).any(is_written)
    }
}

impl Layout {
    pub(crate) fn of(source: &str) -> Self {
        let start = if source.starts_with(BOM) { BOM.len() } else { 0 };
        let plain = Self { frontmatter: None, body: start, unclosed: None };
        let fence = source.len() - after_padding(&source[start..]).len();
        let mut lines = lines(&source[fence..]);
        let opening = lines.next().unwrap_or_default();
        let is_opened = |syntax: &Syntax| opening.trim_end() == syntax.fence();
        let Some(syntax) = [Syntax::Yaml, Syntax::Toml].into_iter().find(is_opened) else {
            return plain;
        };
        let inside = fence + opening.len();
        let has_key = syntax.opens_with_key(&source[inside..]);
        if fence > start && !has_key {
            return plain;
        }
        let mut at = inside;
        for line in lines {
            if syntax.is_closed_by(line) {
                if syntax.is_prose(&source[inside..at]) {
                    return plain;
                }
                let frontmatter = Some((syntax, inside..at));
                return Self { frontmatter, body: at + line.len(), unclosed: None };
            }
            at += line.len();
        }
        Self { unclosed: has_key.then_some(syntax), ..plain }
    }
}

/// `text` without the blank lines and the HTML comment that may stand above frontmatter.
fn after_padding(text: &str) -> &str {
    let text = text.trim_start();
    let after_comment = text.strip_prefix("<!--").and_then(|rest| rest.split_once("-->"));
    after_comment.map_or(text, |(_, rest)| rest.trim_start())
}
