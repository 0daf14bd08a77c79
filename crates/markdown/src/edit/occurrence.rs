//! Finds the text that an edit names, or says what is there instead.

use std::{fmt::Display, ops::Range};

use commonplace_types::byte_offset;
use memchr::memmem;

use crate::position::{Lines, line_start};

/// How many lines or sections a refusal lists, and how many characters it quotes.
const MAX_ITEMS_LISTED: usize = 50;
const QUOTED: usize = 160;

pub(super) fn only_occurrence(text: &str, old: &str) -> Result<Range<usize>, String> {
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

pub(super) fn quote(text: &str) -> String {
    let end = byte_offset(text, QUOTED);
    format!("{:?}{}", &text[..end], if end < text.len() { "…" } else { "" })
}

pub(super) fn list(mut items: impl Iterator<Item = impl Display>) -> String {
    let listed: Vec<_> =
        items.by_ref().take(MAX_ITEMS_LISTED).map(|item| format!("{item:.QUOTED$}")).collect();
    match items.count() {
        0 if listed.is_empty() => "none".to_owned(),
        0 => listed.join(", "),
        more => format!("{} and {more} more", listed.join(", ")),
    }
}
