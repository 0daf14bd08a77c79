//! The sections of a text that is being edited.

use std::ops::Range;

use crate::{
    body::{Body, Heading},
    frontmatter::Layout,
    section::{self, Found, PREAMBLE},
};

/// Headings and their names. It follows edits, so that many of them need not each parse it all.
pub(crate) struct Outline {
    body_start: usize,
    headings: Vec<Heading>,
    names: Vec<String>,
    has_preamble: bool,
    /// A heading has a bracket, so its text may hang on a definition anywhere.
    has_references: bool,
}

impl Outline {
    pub(crate) fn of(text: &str) -> Self {
        let body_start = Layout::of(text).body;
        let body = &text[body_start..];
        let headings = Body::scan(text, body_start, false).headings;
        let has_preamble = section::has_preamble(body, &headings);
        let names = section::names(&headings, has_preamble);
        let has_references = has_references(body, &headings);
        Self { body_start, headings, names, has_preamble, has_references }
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        let preamble = self.has_preamble.then_some(PREAMBLE);
        preamble.into_iter().chain(self.names.iter().map(String::as_str))
    }

    pub(crate) fn headings(&self) -> &[Heading] {
        &self.headings
    }

    pub(crate) fn name(&self, section: Found) -> &str {
        match section {
            Found::Preamble => PREAMBLE,
            Found::Headed(index) => &self.names[index],
        }
    }

    /// The section with exactly this name.
    pub(crate) fn named(&self, name: &str) -> Option<Found> {
        if self.has_preamble && name == PREAMBLE {
            return Some(Found::Preamble);
        }
        self.names.iter().position(|known| known == name).map(Found::Headed)
    }

    /// The section that a read of `requested` would give.
    pub(crate) fn find(&self, requested: &str) -> Option<Found> {
        let headed = self.names.iter().zip(&self.headings);
        let headed = headed.map(|(name, h)| [name, &h.text, &h.anchor].map(String::as_str));
        section::find(requested, self.has_preamble, headed)
    }

    /// The bytes of a section's heading, and those under it, in the text of this `length`.
    pub(crate) fn extent(&self, length: usize, section: Found) -> [Range<usize>; 2] {
        let (lines, next) = match section {
            Found::Headed(index) => {
                let (heading, later) = (&self.headings[index], &self.headings[index + 1..]);
                (heading.lines.clone(), later.iter().find(|next| next.level <= heading.level))
            }
            Found::Preamble => (0..0, self.headings.first()),
        };
        let end = next.map_or(length, |next| self.body_start + next.lines.start);
        let lines = shifted(&lines, self.body_start, 0);
        [lines.clone(), lines.end..end]
    }

    /// Whether a heading's first line starts at this byte of the text.
    pub(crate) fn has_heading_at(&self, byte: usize) -> bool {
        let start = |heading: &Heading| self.body_start + heading.lines.start;
        self.headings.binary_search_by_key(&byte, start).is_ok()
    }

    /// The outline of `text`, in which `inserted` bytes have just taken the place of `replaced`.
    /// `had_definition` says whether what was there [may have held one](may_define).
    ///
    /// The parser starts afresh at a `#` heading, so only the span between the two around the
    /// edit is parsed. `None` where that is not enough, as when the edit opens a code fence.
    pub(crate) fn follow(
        mut self,
        text: &str,
        replaced: Range<usize>,
        inserted: usize,
        had_definition: bool,
    ) -> Option<Self> {
        if self.has_references && had_definition || Layout::of(text).body != self.body_start {
            return None;
        }
        let body = &text[self.body_start..];
        let start = replaced.start.checked_sub(self.body_start)?;
        let before = self.headings.partition_point(|heading| heading.lines.end <= start);
        let after = self.headings.partition_point(|h| h.lines.start < start + replaced.len());
        for heading in &mut self.headings[after..] {
            heading.lines = shifted(&heading.lines, inserted, replaced.len());
        }
        let starts_afresh = |heading: &Heading| {
            let line = body[heading.lines.clone()].strip_suffix('\n');
            line.is_some_and(|line| {
                line.starts_with('#') && !line.trim_end().contains(['\n', '\r'])
            })
        };
        let first = self.headings[..before].iter().rposition(starts_afresh)?;
        let last = self.headings[after..].iter().position(starts_afresh).map(|skip| after + skip);
        let from = self.headings[first].lines.start;
        let to = last.map_or(body.len(), |last| self.headings[last].lines.end);

        let mut found = Body::scan(&body[..to], from, false).headings;
        for heading in &mut found {
            heading.lines = shifted(&heading.lines, from, 0);
        }
        let ends_alike =
            |last: usize| found.last().is_some_and(|h| h.lines == self.headings[last].lines);
        if !last.is_none_or(ends_alike) || self.has_references && may_define(&body[from..to]) {
            return None;
        }
        // The two outer headings are as they were, and were read with every definition in sight.
        found.truncate(found.len() - usize::from(last.is_some()));
        if found.first()?.lines != self.headings[first].lines {
            return None;
        }
        found.remove(0);
        if has_references(body, &found) {
            return None;
        }
        let stale = first + 1..last.unwrap_or(self.headings.len());
        let old_texts = self.headings[stale.clone()].iter().map(|heading| &heading.text);
        let keeps_names = old_texts.eq(found.iter().map(|heading| &heading.text));
        self.headings.splice(stale, found);
        if !keeps_names {
            self.names = section::names(&self.headings, self.has_preamble);
        }
        Some(self)
    }
}

fn shifted(range: &Range<usize>, forward: usize, back: usize) -> Range<usize> {
    range.start + forward - back..range.end + forward - back
}

/// Whether `text` may hold the definition of a reference link or a footnote.
pub(crate) fn may_define(text: &str) -> bool {
    text.contains("]:")
}

fn has_references(body: &str, headings: &[Heading]) -> bool {
    headings.iter().any(|heading| body[heading.lines.clone()].contains('['))
}
