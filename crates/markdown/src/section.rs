//! Sections: their names and extents.

use std::{collections::HashMap, ops::Range};

use crate::{
    body::Heading,
    name::{fold_case, section_name},
    position::Offset,
};

/// The name of the text before the first heading.
pub(crate) const PREAMBLE: &str = "body";

/// A heading with all that stands under it, subsections included.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Section<'a> {
    /// Unique in its document.
    pub name: &'a str,
    /// The heading as plain text; empty for `body`.
    pub heading: &'a str,
    /// The second name that a `{#anchor}` gives, or empty.
    pub anchor: &'a str,
    /// 1 to 6, or 0 for `body`.
    pub level: u8,
    /// Where it lies in the body, in bytes.
    pub bytes: Range<usize>,
    /// Where it lies in the body, in characters.
    pub chars: Range<usize>,
}

/// A section without its strings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Extent {
    pub(crate) level: u8,
    pub(crate) start: Offset,
    pub(crate) end: Offset,
}

impl Extent {
    pub(crate) fn named(self, [name, heading, anchor]: [&str; 3]) -> Section<'_> {
        let bytes = self.start.byte as usize..self.end.byte as usize;
        let chars = self.start.character as usize..self.end.character as usize;
        Section { name, heading, anchor, level: self.level, bytes, chars }
    }
}

/// The extent of each heading's section, and the end of the body.
pub(crate) fn extents(body: &str, headings: &[Heading]) -> (Box<[Extent]>, Offset) {
    let mut extents: Vec<Extent> = Vec::with_capacity(headings.len());
    let mut open: Vec<usize> = Vec::new();
    let mut at = Offset::default();
    for heading in headings {
        at = at.advanced(body, heading.lines.start);
        while let Some(index) = open.pop_if(|index| extents[*index].level >= heading.level) {
            extents[index].end = at;
        }
        open.push(extents.len());
        extents.push(Extent { level: heading.level, start: at, end: at });
    }
    let end = at.advanced(body, body.len());
    for index in open {
        extents[index].end = end;
    }
    (extents.into(), end)
}

/// Whether anything but whitespace stands before the first heading.
pub(crate) fn has_preamble(body: &str, headings: &[Heading]) -> bool {
    let end = headings.first().map_or(body.len(), |heading| heading.lines.start);
    !body[..end].trim_start().is_empty()
}

/// The name of each heading's section.
pub(crate) fn names(headings: &[Heading], has_preamble: bool) -> Vec<String> {
    // Every name given so far, with the last number tried behind it.
    let mut taken: HashMap<String, usize> = HashMap::with_capacity(headings.len() + 1);
    if has_preamble {
        taken.insert(PREAMBLE.to_owned(), 1);
    }
    let mut names = Vec::with_capacity(headings.len());
    for heading in headings {
        let plain = name_of(&heading.text);
        let mut name = plain.clone();
        while taken.contains_key(&name)
            && let Some(number) = taken.get_mut(&plain)
        {
            *number += 1;
            name = format!("{plain}_{number}");
        }
        taken.insert(name.clone(), 1);
        names.push(name);
    }
    names
}

/// A heading without letters or digits still needs a name.
pub(crate) fn name_of(heading: &str) -> String {
    let name = section_name(heading);
    if name.is_empty() { "section".to_owned() } else { name }
}

/// The section that a request means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Found {
    Preamble,
    /// By its place among the headings.
    Headed(usize),
}

/// Finds `requested` among the `headed` sections, each a name, a heading and an anchor.
///
/// The heading comes before the rule for names, under which `C++` is the section of `C`. The
/// preamble can be asked for even when it is empty, but then yields to any heading that fits.
pub(crate) fn find<'a>(
    requested: &str,
    has_preamble: bool,
    headed: impl Iterator<Item = [&'a str; 3]> + Clone,
) -> Option<Found> {
    let first = |fits: &dyn Fn([&str; 3]) -> bool| headed.clone().position(fits).map(Found::Headed);
    let by_name = |wanted: &str| match wanted {
        PREAMBLE if has_preamble => Some(Found::Preamble),
        _ => first(&|[name, ..]| name == wanted),
    };
    let by_heading =
        |fits: &dyn Fn(&str) -> bool| first(&|[_, text, _]| !text.is_empty() && fits(text));

    let requested = requested.trim();
    if let Some(named) = by_name(requested) {
        return Some(named);
    }
    let plain = plain_heading(requested);
    let folded = || plain.chars().map(fold_case);
    let as_written = by_heading(&|heading| heading == requested)
        .or_else(|| by_heading(&|heading| heading == plain))
        .or_else(|| by_heading(&|heading| heading.chars().map(fold_case).eq(folded())));
    if as_written.is_some() {
        return as_written;
    }
    let ruled = Some(section_name(requested)).filter(|ruled| !ruled.is_empty())?;
    by_name(&ruled)
        .or_else(|| first(&|[.., anchor]| anchor == ruled))
        .or((ruled == PREAMBLE).then_some(Found::Preamble))
}

/// The text of a heading that was copied from the source, with its `##`, code or emphasis.
pub(crate) fn plain_heading(line: &str) -> String {
    let text = line.trim_start_matches('#').strip_prefix(' ').unwrap_or(line);
    text.replace(['`', '*'], "")
}
