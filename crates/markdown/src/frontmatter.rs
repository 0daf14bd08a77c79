//! Where a document's frontmatter and body lie.

use std::ops::Range;

use crate::position::lines;

pub(crate) const BOM: &str = "\u{feff}";

/// Byte positions in a document's source.
pub(crate) struct Layout {
    /// What stands between the opening and the closing line.
    pub(crate) yaml: Option<Range<usize>>,
    pub(crate) body: usize,
    /// The document starts like frontmatter with a key, but no line closes it.
    pub(crate) unclosed: bool,
}

impl Layout {
    pub(crate) fn of(source: &str) -> Self {
        let start = if source.starts_with(BOM) { BOM.len() } else { 0 };
        let mut lines = lines(&source[start..]);
        let Some(opening) = lines.next().filter(|line| line.trim_ascii_end() == "---") else {
            return Self { yaml: None, body: start, unclosed: false };
        };
        let yaml = start + opening.len();
        let mut at = yaml;
        for line in lines {
            if matches!(line.trim_ascii_end(), "---" | "...") {
                return Self { yaml: Some(yaml..at), body: at + line.len(), unclosed: false };
            }
            at += line.len();
        }
        let first_word = source[yaml..].split([' ', '\r', '\n']).next();
        let unclosed = first_word.is_some_and(|word| word.ends_with(':'));
        Self { yaml: None, body: start, unclosed }
    }
}
