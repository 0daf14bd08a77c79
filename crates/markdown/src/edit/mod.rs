//! Partial edits of a document's source.

mod occurrence;
mod spacing;
mod target;

use std::{collections::HashSet, ops::Range};

use occurrence::only_occurrence;
pub(crate) use spacing::line_break;
use spacing::{on_own_lines, trailing_blank_lines, with_line_ends_of};
use target::only_section;

use crate::{
    name::{one_line, section_name},
    outline::{Outline, may_define},
    position::with_line_feeds,
};

/// One change to a document's text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Edit {
    /// Replaces `old`, which must occur exactly once in the source, frontmatter included.
    Replace { old: String, new: String },
    /// Replaces what stands under a heading, subsections included.
    Section { section: String, content: String },
    /// Adds `text` on a new line at the end of a section, or of the document.
    Append { text: String, section: Option<String> },
}

impl Edit {
    /// Whether this appends text that `source` holds already, whatever its line ends.
    pub fn is_appended_in(&self, source: &str) -> bool {
        let Self::Append { text, .. } = self else { return false };
        let source = with_line_feeds(source);
        source.contains(with_line_ends_of(&source, text).trim())
    }
}

/// An edit that does not fit the text. The message says what is there instead.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("edits[{index}]: {message}")]
pub struct EditError {
    /// Which edit, counted from 0.
    pub index: usize,
    pub message: String,
}

/// Applies `edits` in order, each to the result of the one before. New text takes the line ends of
/// `source`.
pub fn apply_edits(source: &str, edits: &[Edit]) -> Result<String, EditError> {
    // A document whose lines all end in CR is edited with line feeds, and then turned back.
    let ends_in_cr = source.contains('\r') && !source.contains('\n');
    let text = if ends_in_cr { source.replace('\r', "\n") } else { source.to_owned() };
    let mut edited = EditedText { text, outline: None };
    for (index, edit) in edits.iter().enumerate() {
        edited.apply(edit).map_err(|message| EditError { index, message })?;
    }
    Ok(if ends_in_cr { edited.text.replace("\r\n", "\n").replace('\n', "\r") } else { edited.text })
}

/// The start of a new document: a heading for each section that `edits` name.
pub fn headings_for(edits: &[Edit]) -> String {
    let sections = edits.iter().filter_map(|edit| match edit {
        Edit::Section { section, .. } | Edit::Append { section: Some(section), .. } => {
            Some(section)
        }
        Edit::Replace { .. } | Edit::Append { .. } => None,
    });
    let mut seen = HashSet::new();
    let distinct = sections.filter(|section| seen.insert(section_name(section)));
    let headings = distinct.map(|it| format!("## {}\n", one_line(it.trim_start_matches('#'))));
    headings.collect::<Vec<_>>().join("\n")
}

/// A text that is being edited.
struct EditedText {
    text: String,
    /// Made when an edit needs it.
    outline: Option<Outline>,
}

impl EditedText {
    fn apply(&mut self, edit: &Edit) -> Result<(), String> {
        let end = self.text.len();
        match edit {
            Edit::Replace { old, new } => {
                let adapted = with_line_ends_of(&self.text, old);
                // In a document with mixed line ends, `old` may be a span of the other kind.
                if adapted != *old && !self.text.contains(&*adapted) && self.text.contains(old) {
                    self.replace(only_occurrence(&self.text, old)?, new);
                } else {
                    let new = with_line_ends_of(&self.text, new);
                    self.replace(only_occurrence(&self.text, &adapted)?, &new);
                }
            }
            Edit::Append { text, section: None } => self.put_lines(end..end, end, text)?,
            Edit::Section { section, content } => {
                let [heading, under] = self.section(section)?;
                if repeats(&self.text[heading], content) {
                    return Err("`content` goes under the heading, so leave the heading out".into());
                }
                self.put_lines(under.clone(), under.end, content)?;
            }
            Edit::Append { text, section: Some(section) } => {
                let [_, under] = self.section(section)?;
                let at = under.end - trailing_blank_lines(&self.text[under.clone()]).len();
                self.put_lines(at..at, under.end, text)?;
            }
        }
        Ok(())
    }

    fn outline(&mut self) -> &Outline {
        self.outline.get_or_insert_with(|| Outline::of(&self.text))
    }

    fn section(&mut self, section: &str) -> Result<[Range<usize>; 2], String> {
        let length = self.text.len();
        let outline = self.outline();
        Ok(outline.extent(length, only_section(outline, section)?))
    }

    /// Puts `new` in the place of `range`, in the section that ends at `section_end`.
    ///
    /// The heading there must stay one. Were it taken in by HTML or code, its section would become
    /// part of this one, and the next edit of this one would delete it.
    fn put_lines(
        &mut self,
        range: Range<usize>,
        section_end: usize,
        new: &str,
    ) -> Result<(), String> {
        let later = self.text.len() - section_end;
        let lines = on_own_lines(&self.text, range.clone(), &with_line_ends_of(&self.text, new));
        let end = range.start + lines.len();
        self.replace(range, &lines);
        let keeps_heading = |edited: &mut Self| {
            let at = edited.text.len() - later;
            later == 0 || edited.outline().has_heading_at(at)
        };
        if keeps_heading(self) {
            return Ok(());
        }
        // Most HTML ends at a blank line.
        self.replace(end..end, line_break(&self.text));
        if keeps_heading(self) {
            return Ok(());
        }
        Err("the new text would take in the next heading: close its code fence, comment or tag"
            .into())
    }

    fn replace(&mut self, range: Range<usize>, new: &str) {
        let around = self.text.floor_char_boundary(range.start.saturating_sub(1))
            ..self.text.ceil_char_boundary(range.end + 1);
        let had_definition = may_define(&self.text[around]);
        self.text.replace_range(range.clone(), new);
        let follow = |old: Outline| old.follow(&self.text, range, new.len(), had_definition);
        self.outline = self.outline.take().and_then(follow);
    }
}

/// Whether `content` opens with the lines of `heading`, as a section that was read does.
fn repeats(heading: &str, content: &str) -> bool {
    let rest = content.trim_start().strip_prefix(heading.trim()).filter(|_| !heading.is_empty());
    rest.is_some_and(|rest| rest.lines().next().is_none_or(|line| line.trim().is_empty()))
}
