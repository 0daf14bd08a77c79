//! Reading part of a body: by section, by offset, or around a phrase.

use commonplace_types::byte_offset;
use memchr::memmem;

use crate::{compiled::Compiled, name::fold_case, section::Section};

const DEFAULT_WINDOW: usize = 2000;
const LISTED_MATCHES: usize = 20;

/// Which part of a body to read. Offsets count characters, and out-of-range values clamp.
#[derive(Clone, Copy, Debug, Default)]
pub struct SliceRequest<'a> {
    /// Read within this section, to which all offsets are then relative.
    pub section: Option<&'a str>,
    /// The first character. Ignored with `find`.
    pub offset: usize,
    /// How many characters: by default all the rest, or 2,000 with `find`.
    pub limit: Option<usize>,
    /// Centre on the first occurrence of this text, in any letter case. Empty is absent.
    pub find: Option<&'a str>,
}

/// Characters `start..end` of the `total` that the body or section has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slice<'a> {
    pub text: &'a str,
    pub start: usize,
    pub end: usize,
    pub total: usize,
    /// Present when the request had `find`.
    pub matches: Option<Matches>,
}

/// The occurrences of a phrase that do not overlap.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Matches {
    /// Where the first 20 start.
    pub offsets: Vec<usize>,
    /// How many there are in all.
    pub count: usize,
}

impl Compiled {
    /// Cuts a slice from this document's `body`; `None` if it lacks the section.
    pub fn slice<'a>(&self, body: &'a str, request: &SliceRequest<'_>) -> Option<Slice<'a>> {
        let section = self.scope(request)?;
        Some(select(body.get(section.bytes)?, section.chars.len(), request))
    }

    /// The section that `request` names, or else the whole body.
    pub(crate) fn scope(&self, request: &SliceRequest<'_>) -> Option<Section<'_>> {
        request.section.map_or_else(|| Some(self.whole()), |name| self.section(name))
    }
}

/// The part of `text`, which has `total` characters, that `request` asks for.
pub(crate) fn select<'a>(text: &'a str, total: usize, request: &SliceRequest<'_>) -> Slice<'a> {
    let Some(phrase) = request.find.filter(|phrase| !phrase.is_empty()) else {
        let start = request.offset.min(total);
        let end = request.limit.map_or(total, |limit| start.saturating_add(limit).min(total));
        return cut(text, start, end, total);
    };
    let matches = find(text, phrase);
    let window = request.limit.unwrap_or(DEFAULT_WINDOW);
    let lead = window.saturating_sub(phrase.chars().count()) / 2;
    let first = matches.offsets.first();
    let end = first.map_or(0, |at| at.saturating_sub(lead).saturating_add(window).min(total));
    Slice { matches: Some(matches), ..cut(text, end.saturating_sub(window), end, total) }
}

fn cut(text: &str, start: usize, end: usize, total: usize) -> Slice<'_> {
    let text = if text.len() == total {
        &text[start..end]
    } else {
        let rest = &text[byte_offset(text, start)..];
        if end == total { rest } else { &rest[..byte_offset(rest, end - start)] }
    };
    Slice { text, start, end, total, matches: None }
}

fn find(text: &str, phrase: &str) -> Matches {
    let (text, phrase) = (fold_each(text), fold_each(phrase));
    let mut matches = Matches::default();
    let (mut byte, mut character) = (0, 0);
    for at in memmem::find_iter(text.as_bytes(), &phrase) {
        matches.count += 1;
        if matches.count <= LISTED_MATCHES {
            character += text[byte..at].chars().count();
            byte = at;
            matches.offsets.push(character);
        }
    }
    matches
}

/// Folds case and keeps the number of characters. Stretches of ASCII are done a block at a time.
fn fold_each(mut text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    while !text.is_empty() {
        let (block, rest) = text.split_at(text.ceil_char_boundary(256));
        if block.is_ascii() {
            let start = folded.len();
            folded.push_str(block);
            folded[start..].make_ascii_lowercase();
        } else {
            folded.extend(block.chars().map(fold_case));
        }
        text = rest;
    }
    folded
}
