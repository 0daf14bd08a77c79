//! Partial edits of a document's source.

use std::fmt::Display;
use std::ops::Range;

use memchr::memmem;

use crate::frontmatter::BOM;
use crate::outline::{Outline, may_define};
use crate::position::{Lines, byte_offset, line_start};

/// How many lines or sections a refusal lists, and how many characters it quotes.
const LISTED: usize = 50;
const QUOTED: usize = 160;
/// How far before an edit, in bytes, the start of a block of HTML is looked for.
const LOOKED_BACK: usize = 64 << 10;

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

/// An edit that does not fit the text. The message says what is there instead.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("edits[{index}]: {message}")]
pub struct EditError {
    /// Which edit, counted from 0.
    pub index: usize,
    pub message: String,
}

/// Applies `edits` in order, each to the result of the one before.
pub fn apply_edits(source: &str, edits: &[Edit]) -> Result<String, EditError> {
    let mut draft = Draft { text: source.to_owned(), outline: None };
    for (index, edit) in edits.iter().enumerate() {
        draft.apply(edit).map_err(|message| EditError { index, message })?;
    }
    Ok(draft.text)
}

/// A text that is being edited.
struct Draft {
    text: String,
    /// Made when an edit needs it.
    outline: Option<Outline>,
}

impl Draft {
    fn apply(&mut self, edit: &Edit) -> Result<(), String> {
        let end = self.text.len();
        match edit {
            Edit::Replace { old, new } => self.replace(only_occurrence(&self.text, old)?, new),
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
        outline.section(length, section).ok_or_else(|| {
            format!("no section {}; the sections are: {}", quote(section), list(outline.names()))
        })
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
        let (later, lines) =
            (self.text.len() - section_end, on_own_lines(&self.text, range.clone(), new));
        let end = range.start + lines.len();
        self.replace(range, &lines);
        let keeps_heading = |draft: &mut Self| {
            let at = draft.text.len() - later;
            later == 0 || draft.outline().has_heading_at(at)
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
        self.outline = self
            .outline
            .take()
            .and_then(|it| it.follow(&self.text, range, new.len(), had_definition));
    }
}

/// Whether `content` opens with the lines of `heading`, as a section that was read does.
fn repeats(heading: &str, content: &str) -> bool {
    let rest = content.trim_start().strip_prefix(heading.trim()).filter(|_| !heading.is_empty());
    rest.is_some_and(|rest| rest.lines().next().is_none_or(|line| line.trim().is_empty()))
}

/// Whether `new` would be read as a part of the last block of `before`, without being one: a rule
/// as the underline of a paragraph, or a heading as more HTML.
fn would_merge(before: &str, new: &str) -> bool {
    let first = new.lines().next().unwrap_or_default().trim();
    let recent = &before[before.floor_char_boundary(before.len().saturating_sub(LOOKED_BACK))..];
    let lines = recent.trim_start_matches(BOM).lines().rev();
    let mut block = lines.take_while(|line| !line.trim().is_empty());
    if first.starts_with("---") && first.bytes().all(|byte| byte == b'-') {
        return block.next().is_some_and(|last| !last.starts_with('#'));
    }
    first.starts_with('#') && block.any(|line| line.trim_start().starts_with('<'))
}

/// `new` with the line breaks that keep it apart from what stands around `range`.
fn on_own_lines(text: &str, range: Range<usize>, new: &str) -> String {
    if new.is_empty() {
        return String::new();
    }
    let line_break = line_break(text);
    let (before, after) = (&text[..range.start], &text[range.end..]);
    let starts_line = before.is_empty() || before == BOM || before.ends_with('\n');
    let breaks = usize::from(!starts_line) + usize::from(would_merge(before, new));
    let mut lines = line_break.repeat(breaks) + new;
    let replaced = &text[range];
    if !new.ends_with('\n') && (!after.is_empty() || replaced.ends_with('\n')) {
        lines.push_str(line_break);
    }
    // An underlined heading would take in the paragraph above it, were no blank line between.
    let next_line = after.lines().next().unwrap_or_default().trim();
    let was_apart = !trailing_blank_lines(replaced).is_empty();
    let wants_gap = !next_line.is_empty() && (was_apart || !next_line.starts_with('#'));
    if wants_gap && trailing_blank_lines(&lines).is_empty() {
        lines.push_str(line_break);
    }
    lines
}

fn line_break(text: &str) -> &'static str {
    let is_crlf = text.split_once('\n').is_some_and(|(line, _)| line.ends_with('\r'));
    if is_crlf { "\r\n" } else { "\n" }
}

fn trailing_blank_lines(lines: &str) -> &str {
    match lines.trim_ascii_end().len() {
        0 => lines,
        end => lines[end..].split_once('\n').map_or("", |(_, blank)| blank),
    }
}

fn only_occurrence(text: &str, old: &str) -> Result<Range<usize>, String> {
    if old.is_empty() {
        return Err("`old` is empty: give the text to replace, or use `append`".to_owned());
    }
    let finder = memmem::Finder::new(old);
    let first = finder.find(text.as_bytes()).ok_or_else(|| describe_miss(text, old))?;
    // Occurrences that overlap are as ambiguous as any.
    let rest = &text.as_bytes()[first + 1..];
    if finder.find(rest).is_none() {
        return Ok(first..first + old.len());
    }
    let mut lines = Lines::new(text);
    let all = [first].into_iter().chain(finder.find_iter(rest).map(|at| first + 1 + at));
    let mut last = None;
    let listed = list(all.map(|at| lines.at(at)).filter(|&line| last.replace(line) != Some(line)));
    let noun = if last == Some(lines.at(first)) { "line" } else { "lines" };
    Err(format!(
        "`old` occurs more than once, on {noun} {listed}: add the text around the one you mean"
    ))
}

/// Quotes the place where the longest beginning of `old` stands.
fn describe_miss(text: &str, old: &str) -> String {
    if old.contains('\n') && text.contains(&old.replace('\n', "\r\n")) {
        return "`old` does not occur: the document's lines end in \\r\\n".to_owned();
    }
    let old = old.trim_start();
    let (mut found, mut missing, mut at) = (0, old.len() + 1, 0);
    while missing - found > 1 {
        let middle = found.midpoint(missing);
        match memmem::find(text.as_bytes(), &old.as_bytes()[..middle]) {
            Some(position) => (found, at) = (middle, position),
            None => missing = middle,
        }
    }
    let parting = text.floor_char_boundary(at + found);
    let from = line_start(text, parting).max(text.floor_char_boundary(parting.saturating_sub(60)));
    let line = Lines::new(text).at(from);
    format!("`old` does not occur; the closest text, on line {line}, is {}", quote(&text[from..]))
}

fn quote(text: &str) -> String {
    let end = byte_offset(text, QUOTED);
    format!("{:?}{}", &text[..end], if end < text.len() { "…" } else { "" })
}

fn list(mut items: impl Iterator<Item = impl Display>) -> String {
    let listed: Vec<_> =
        items.by_ref().take(LISTED).map(|item| format!("{item:.QUOTED$}")).collect();
    match items.count() {
        0 if listed.is_empty() => "none".to_owned(),
        0 => listed.join(", "),
        more => format!("{} and {more} more", listed.join(", ")),
    }
}
