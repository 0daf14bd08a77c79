//! Finds the section that an edit names. A read may guess, since its answer shows the heading, but a
//! wrong guess here would overwrite someone's text.

use super::occurrence::{list, quote};
use crate::{
    name::{fold, section_name},
    outline::Outline,
    section::{Found, PREAMBLE, name_of, plain_heading},
};

/// What a heading may hold beside its words, and still be named by those words alone.
const PUNCTUATION: &str = " _-.,:;!?()[]/'\"’“”–—";

/// The one section that `requested` names, or a refusal with those that it might mean.
pub(super) fn only_section(outline: &Outline, requested: &str) -> Result<Found, String> {
    let candidates = candidates(outline, requested.trim());
    if let [only] = candidates[..] {
        return Ok(only);
    }
    let listed = |found: &[Found]| list(found.iter().map(|&found| Described(outline, found)));
    let (near, requested) = (near_sections(outline, requested), quote(requested));
    Err(match (candidates.as_slice(), near.as_slice()) {
        ([], []) => format!("no section {requested}; the sections are: {}", list(outline.names())),
        ([], [_]) => format!("no section is exactly {requested}; the nearest is {}", listed(&near)),
        ([], _) => format!("no section is exactly {requested}; the nearest are {}", listed(&near)),
        _ => format!("{requested} fits several sections; name one of: {}", listed(&candidates)),
    })
}

/// The sections whose headings have the words of `requested`, or else the one that a read would give.
fn near_sections(outline: &Outline, requested: &str) -> Vec<Found> {
    let name = section_name(&plain_heading(requested));
    let headings = outline.headings().iter().enumerate();
    let near = headings.filter(|(_, heading)| name_of(&heading.text) == name);
    let near: Vec<_> = near.map(|(index, _)| Found::Headed(index)).collect();
    if near.is_empty() { outline.find(requested).into_iter().collect() } else { near }
}

/// All the sections that fit `requested` equally well.
fn candidates(outline: &Outline, requested: &str) -> Vec<Found> {
    let headed = |fits: &dyn Fn(&str, &str) -> bool| -> Vec<Found> {
        let headings = outline.headings().iter().enumerate();
        let fitting = headings.filter(|(_, it)| !it.text.is_empty() && fits(&it.text, &it.anchor));
        fitting.map(|(index, _)| Found::Headed(index)).collect()
    };
    let (named, plain) = (outline.named(requested), plain_heading(requested));
    let mut fitting = headed(&|text, _| text == requested || text == plain);
    if fitting.is_empty() {
        let folded = fold(&plain);
        fitting = headed(&|text, _| fold(text) == folded);
        // Of two headings `Notes`, the first is what the name `notes` means.
        if named.is_some_and(|named| fitting.contains(&named)) {
            fitting.clear();
        }
    }
    if let Some(named) = named.filter(|named| !fitting.contains(named)) {
        fitting.insert(0, named);
    }

    let ruled = section_name(&plain);
    let is_words = plain.chars().all(|letter| is_in_words(letter, " _-"));
    if fitting.is_empty() {
        fitting.extend(requested.strip_suffix("_1").and_then(|name| outline.named(name)));
    }
    if fitting.is_empty() && is_words && !ruled.is_empty() {
        fitting = headed(&|_, anchor| anchor == ruled);
    }
    if fitting.is_empty() && is_words {
        fitting = headed(&|text, _| {
            text.chars().all(|letter| is_in_words(letter, PUNCTUATION)) && name_of(text) == ruled
        });
    }
    if fitting.is_empty() && is_words && ruled == PREAMBLE {
        fitting.push(Found::Preamble);
    }
    fitting
}

fn is_in_words(letter: char, separators: &str) -> bool {
    letter.is_alphanumeric()
        || separators.contains(letter)
        || unicode_normalization::char::is_combining_mark(letter)
}

/// Describes a section only when it is shown, since a refusal lists few of them.
struct Described<'a>(&'a Outline, Found);

impl std::fmt::Display for Described<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.pad(&describe(self.0, self.1))
    }
}

/// A name that fits only this section, with its heading and the one above that.
fn describe(outline: &Outline, found: Found) -> String {
    let name = outline.name(found);
    let number = if candidates(outline, name) == [found] { "" } else { "_1" };
    let Found::Headed(index) = found else {
        return format!("{name}{number} (the text before the first heading)");
    };
    let (heading, earlier) = (&outline.headings()[index], &outline.headings()[..index]);
    let parent = earlier.iter().rfind(|other| other.level < heading.level);
    let under = parent.map(|parent| format!(" under {}", quote(&parent.text))).unwrap_or_default();
    format!("{name}{number} ({}{under})", quote(&heading.text))
}
