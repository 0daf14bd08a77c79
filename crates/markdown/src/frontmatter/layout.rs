//! Where a document's frontmatter and body lie.

use std::{collections::BTreeMap, ops::Range};

use serde::de::IgnoredAny;

use super::entries::split_key;
use crate::{frontmatter::keys::is_field, position::lines};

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

    /// The key of `line`, if it has one.
    fn key(self, line: &str) -> Option<&str> {
        let line = line.trim_start();
        match self {
            Self::Yaml => split_key(line).map(|(key, _)| key),
            Self::Toml if line.starts_with('#') => None,
            Self::Toml => Some(line.split_once('=')?.0.trim()),
        }
    }

    /// Whether `text` opens with a key of one word.
    fn opens_with_key(self, text: &str) -> bool {
        let key = lines(text).next().and_then(|line| self.key(line));
        key.is_some_and(|key| !key.is_empty() && !key.contains(char::is_whitespace))
    }

    /// Whether `text` between two rules is frontmatter, and not a slide or an entry of a log. The
    /// test is stricter if it `is_padded`, which means that it is not at the very top.
    fn is_frontmatter(self, text: &str, is_padded: bool) -> bool {
        let mut keys = lines(text).filter_map(|line| self.key(line)).peekable();
        if keys.peek().is_none() {
            return !is_padded && (text.trim().is_empty() || text.trim_start().starts_with('{'));
        }
        if keys.any(is_field) {
            return true;
        }
        let has_heading = lines(text).any(|line| line.starts_with("## "));
        let has_prose = lines(text)
            .any(|line| line.starts_with(char::is_alphabetic) && self.key(line).is_none());
        if is_padded {
            !(has_heading || has_prose || text.starts_with(['\n', '\r']))
        } else {
            !(has_heading && has_prose)
        }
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
            let Some(end) = json_length(&source[fence..]).map(|length| fence + length) else {
                return plain;
            };
            return Self {
                frontmatter: Some((Syntax::Yaml, fence..end)),
                body: end,
                unclosed: None,
            };
        };
        let inside = fence + opening.len();
        let has_key = syntax.opens_with_key(&source[inside..]);
        let mut at = inside;
        for line in lines {
            if syntax.is_closed_by(line) {
                if !syntax.is_frontmatter(&source[inside..at], fence > start) {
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

/// The length of the frontmatter that opens `text`, if that is JSON as Hugo has it. JSON is YAML.
fn json_length(text: &str) -> Option<usize> {
    lines(text).next().filter(|line| line.trim_end() == "{")?;
    let closing = lines(text).position(|line| line.trim_end() == "}")?;
    let (json, body) = text.split_at(lines(text).take(closing + 1).map(str::len).sum());
    let keys: BTreeMap<String, IgnoredAny> = serde_json::from_str(json).ok()?;
    (keys.contains_key("title") && !body.trim().is_empty()).then_some(json.len())
}

/// `text` without the blank lines and the HTML comment that may stand above frontmatter.
fn after_padding(text: &str) -> &str {
    let text = text.trim_start();
    let after_comment = text.strip_prefix("<!--").and_then(|rest| rest.split_once("-->"));
    after_comment.map_or(text, |(_, rest)| rest.trim_start())
}
