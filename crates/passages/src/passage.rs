//! Cuts a document into the passages that are embedded.

use std::{borrow::Cow, ops::Range};

use commonplace_markdown::{Compiled, Section};
use commonplace_types::byte_offset;

use crate::pieces::pieces;

/// Changes whenever a document would be cut or worded differently, which has every tenant embedded again.
pub(crate) const FORMAT: u32 = 1;

/// A longer block is embedded in several windows, since a model reads only some 256 tokens.
const WINDOW_CHARS: usize = 1200;
/// The title and each heading are cut to this length, so that they leave room for the text.
const HEADING_CHARS: usize = 150;
/// More than the largest document of ordinary prose has. Text after that many is found only by its words.
const MAX_PASSAGES: usize = 100_000;

/// A part of a document that has a vector of its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Passage {
    /// Where it lies in the body. It is empty for the frontmatter.
    pub chars: Range<u32>,
    /// What the model reads: the title, the headings above it, and its own text.
    pub text: String,
}

/// The passages of the document that was compiled from `body`, in order.
pub fn passages(compiled: &Compiled, body: &str) -> Vec<Passage> {
    // The pages that it lists are found by themselves.
    if compiled.is_bare_listing() {
        return Vec::new();
    }
    let elided = compiled.elided(body.into());
    let (body, title) = (elided.text(), start_of(compiled.title(), HEADING_CHARS));
    let (mut passages, mut above) = (Vec::new(), Vec::<Section<'_>>::new());
    let mut sections = elided.sections().peekable();
    while passages.len() < MAX_PASSAGES
        && let Some(section) = sections.next()
    {
        let own_text =
            section.bytes.start..sections.peek().map_or(body.len(), |next| next.bytes.start);
        let pieces = pieces(body, own_text, section.chars.start, usize::MAX);
        above.retain(|outer| outer.level < section.level);
        above.push(section);
        for piece in pieces {
            let heading_chars = body[piece.bytes.start..piece.content_start].chars().count();
            let mut start = piece.chars.start + heading_chars;
            for window in windows(&body[piece.content_start..piece.bytes.end]) {
                let end = start + window.chars().count();
                if !window.trim().is_empty() {
                    let chars = elided.body_chars(start..end);
                    let text = under_headings(title, &above, &without_link_targets(window));
                    passages.push(Passage { chars: chars.start as u32..chars.end as u32, text });
                }
                start = end;
            }
        }
    }
    passages.truncate(MAX_PASSAGES);

    let fields = frontmatter(compiled);
    if !fields.is_empty() || passages.is_empty() {
        let text = under_headings(title, &[], start_of(&fields, WINDOW_CHARS));
        passages.insert(0, Passage { chars: 0..0, text });
    }
    passages
}

/// What the frontmatter says besides the title.
fn frontmatter(compiled: &Compiled) -> String {
    let mut text = compiled.description().to_owned();
    compiled.aliases().for_each(|alias| text.extend([" ", alias]));
    // A remembered note's other fields are its date and its topic, which its title has too.
    for (key, value) in compiled.other_fields().filter(|_| compiled.fact().is_none()) {
        text.extend([" ", key, ": ", value]);
    }
    text
}

/// Runs of white space become one space, so that rewrapping a paragraph does not embed it again.
fn under_headings(title: &str, above: &[Section<'_>], content: &str) -> String {
    let mut text = title.to_owned();
    for heading in above.iter().map(|section| start_of(section.heading, HEADING_CHARS)) {
        if !heading.is_empty() && heading != title {
            text.extend([" > ", heading]);
        }
    }
    let mut gap = "\n";
    for word in content.split_whitespace() {
        text.extend([std::mem::replace(&mut gap, " "), word]);
    }
    text
}

/// Divides `text` after line ends, or else spaces. Each cut depends only on the text before it and
/// a window's length after, so an append changes only the last windows.
pub fn windows(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut window = start_of(text, WINDOW_CHARS);
        if window.len() < text.len() {
            // The cut comes early, so that the last window is not just a few words.
            let longest = start_of(window, WINDOW_CHARS * 3 / 4);
            let after = |gap| longest.rfind(gap).filter(|&at| at > longest.len() / 2);
            window = after('\n').or_else(|| after(' ')).map_or(longest, |at| &longest[..=at]);
        }
        text = &text[window.len()..];
        (!window.is_empty()).then_some(window)
    })
}

fn start_of(text: &str, chars: usize) -> &str {
    &text[..byte_offset(text, chars)]
}

/// `text` with blanks for the targets of its inline links. They repeat a subject's words and say
/// nothing about it, so a list of links would outscore the text that it points to.
pub fn without_link_targets(text: &str) -> Cow<'_, str> {
    let (mut seen, mut copied) = (String::new(), 0);
    for (at, _) in text.match_indices(']') {
        let Some(target) = text[at..].strip_prefix("](").filter(|_| at >= copied) else { continue };
        let blanks = "](".len() + target.find([')', ' ', '\n']).unwrap_or(target.len());
        seen.push_str(&text[copied..at]);
        seen.extend(std::iter::repeat_n(' ', blanks));
        copied = at + blanks;
    }
    if copied == 0 { text.into() } else { (seen + &text[copied..]).into() }
}
