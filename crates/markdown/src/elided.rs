//! A body without its payloads: blanked for an index, or marked for a model.

use std::{borrow::Cow, ops::Range};

use crate::{
    compiled::Compiled,
    payload::replaced,
    position::{Offset, narrow},
    section::Section,
    slice::{Slice, SliceRequest, select},
};

/// For each length in UTF-8, a character of that length that is no part of any word.
const BLANKS: [char; 4] = [' ', '\u{a0}', '\u{2003}', '\u{1d100}'];

/// A body with a short mark in place of each payload. It maps its own offsets to and from the
/// body's.
pub struct Elided<'a> {
    compiled: &'a Compiled,
    text: Cow<'a, str>,
    marks: Vec<Mark>,
}

/// Where a payload lies in the body, and its mark in the elided text.
struct Mark {
    in_body: Range<Offset>,
    in_text: Range<Offset>,
}

impl Compiled {
    /// This document's `body` with blanks for its payloads. Every offset holds, in bytes and in characters.
    pub fn blanked<'a>(&self, body: &'a str) -> Cow<'a, str> {
        if self.payloads().is_empty() {
            return Cow::Borrowed(body);
        }
        Cow::Owned(replaced(body, self.payloads(), |payload, text| {
            text.extend(body[payload.bytes()].chars().map(|letter| BLANKS[letter.len_utf8() - 1]));
        }))
    }

    /// This document's `body` with marks for its payloads.
    pub fn elided<'a>(&'a self, body: Cow<'a, str>) -> Elided<'a> {
        if self.payloads().is_empty() {
            return Elided { compiled: self, text: body, marks: Vec::new() };
        }
        let (mut marks, mut after) = (Vec::new(), Offset::default());
        let text = replaced(&body, self.payloads(), |payload, text| {
            let start = after.advanced(text, text.len());
            text.push_str(&payload.mark());
            after = start.advanced(text, text.len());
            marks.push(Mark { in_body: payload.start..payload.end, in_text: start..after });
        });
        Elided { compiled: self, text: text.into(), marks }
    }
}

impl<'a> Elided<'a> {
    /// The text, with its marks.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The document's sections, as they lie in [`Self::text`].
    pub fn sections(&self) -> impl Iterator<Item = Section<'a>> {
        self.compiled.sections().map(|section| self.in_text(section))
    }

    /// The characters of the body that these characters of the text stand for.
    pub fn body_chars(&self, chars: Range<usize>) -> Range<usize> {
        let place = |at: usize, rounds_up: bool| {
            let at = narrow(at);
            let passed = self.marks.partition_point(|mark| mark.in_text.start.character < at);
            let Some(Mark { in_body, in_text }) = self.marks[..passed].last() else { return at };
            match at.checked_sub(in_text.end.character) {
                Some(beyond) => in_body.end.character + beyond,
                None if rounds_up => in_body.end.character,
                None => in_body.start.character,
            }
        };
        place(chars.start, false) as usize..place(chars.end, true) as usize
    }

    /// Like [`Compiled::slice`]. The limit counts characters of the text, and offsets those of the body.
    pub fn slice(&self, request: &SliceRequest<'_>) -> Option<Slice<'_>> {
        let section = self.compiled.scope(request)?;
        let (origin, total) = (section.chars.start, section.chars.len());
        let Section { bytes, chars, .. } = self.in_text(section);
        let offset = self.offset_in_text(origin + request.offset.min(total), |it| it.character);
        let request = SliceRequest { offset: offset - chars.start, ..*request };
        let mut slice = select(&self.text[bytes], chars.len(), &request);

        let in_body = |part: Range<usize>| {
            let part = self.body_chars(chars.start + part.start..chars.start + part.end);
            [part.start, part.end].map(|at| at.saturating_sub(origin).min(total))
        };
        for at in slice.matches.iter_mut().flat_map(|matches| &mut matches.offsets) {
            *at = in_body(*at..*at)[0];
        }
        let [start, end] = in_body(slice.start..slice.end);
        // A section may end inside a payload, and so before its mark.
        let end = if slice.end == slice.total { total } else { end };
        Some(Slice { start, end, total, ..slice })
    }

    fn in_text(&self, section: Section<'a>) -> Section<'a> {
        let range = |of: &Range<usize>, unit| {
            self.offset_in_text(of.start, unit)..self.offset_in_text(of.end, unit)
        };
        let (bytes, chars) =
            (range(&section.bytes, |it| it.byte), range(&section.chars, |it| it.character));
        Section { bytes, chars, ..section }
    }

    /// Where an offset of the body lies in the text. One inside a payload lies at the start of its mark.
    fn offset_in_text(&self, at: usize, unit: fn(Offset) -> u32) -> usize {
        let at = narrow(at);
        let passed = self.marks.partition_point(|mark| unit(mark.in_body.start) < at);
        let Some(Mark { in_body, in_text }) = self.marks[..passed].last() else {
            return at as usize;
        };
        let beyond = at.checked_sub(unit(in_body.end));
        beyond.map_or(unit(in_text.start), |beyond| unit(in_text.end) + beyond) as usize
    }
}
