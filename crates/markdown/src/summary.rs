//! A line that says what a document is about.

use commonplace_types::byte_offset;
use unicode_segmentation::UnicodeSegmentation;

use crate::{name::one_line, payload::without_payloads};

const SUMMARY_CHARS: usize = 120;

/// How much of a paragraph is searched for the end of its first sentence.
pub(crate) const SEARCHED_BYTES: usize = 2048;

/// What site generators and note editors take out of the page, by opening and closing mark.
const MARKUP: [(&str, &str); 6] =
    [("{{<", ">}}"), ("{{%", "%}}"), ("{%", "%}"), ("<%", "%>"), ("%%", "%%"), ("$$", "$$")];

const ABBREVIATIONS: [&str; 12] =
    ["approx", "cf", "dr", "fig", "jr", "mr", "mrs", "ms", "prof", "sr", "st", "vs"];

/// The first sentence of a paragraph's plain text, or `None` if it has no prose.
pub(crate) fn first_sentence(paragraph: &str) -> Option<String> {
    let mut paragraph = &paragraph[..paragraph.floor_char_boundary(SEARCHED_BYTES)];
    // The first line of a callout is its kind and caption.
    if paragraph.starts_with("[!") || paragraph.starts_with(":::") || paragraph.starts_with("!!!") {
        paragraph = paragraph.split_once('\n')?.1;
    }
    let mut text = without_payloads(one_line(&without_markup(paragraph)));
    text.truncate(sentence_length(&text));
    (text.contains(char::is_alphanumeric) && !is_directive(&text)).then_some(text)
}

/// Whether this is a template, a table of contents, a row of tags or an MDX export.
fn is_directive(text: &str) -> bool {
    text.starts_with("{{") && text.ends_with("}}")
        || text.eq_ignore_ascii_case("[toc]")
        || text.split(' ').all(|word| word.starts_with('#'))
        || ["export const ", "export default ", "export function "]
            .iter()
            .any(|it| text.starts_with(it))
}

fn without_markup(paragraph: &str) -> String {
    let text = paragraph.to_owned();
    if !paragraph.contains(['{', '%', '$']) {
        return text;
    }
    MARKUP.iter().fold(text, |text, (opening, closing)| without(&text, opening, closing))
}

/// `text` without the stretches from `opening` to `closing`.
pub(crate) fn without(mut text: &str, opening: &str, closing: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    while let Some((before, inside)) = text.split_once(opening)
        && let Some((_, after)) = inside.split_once(closing)
    {
        kept.push_str(before);
        text = after;
    }
    kept + text
}

/// Unicode's sentence rules end one at `Dr.` and inside `a?b`, both common in technical prose.
fn sentence_length(text: &str) -> usize {
    let stops = ['.', '!', '?', '。', '！', '？', '।', '۔', '؟'];
    let is_stop =
        |letter: char| !letter.is_ascii_alphanumeric() && letter != ' ' && stops.contains(&letter);
    for (at, stop) in text.match_indices(is_stop) {
        let rest =
            text[at + stop.len()..].trim_start_matches(['"', '\'', '”', '’', '»', '」', ')']);
        let is_followed =
            rest.strip_prefix(' ').is_some_and(|s| !s.starts_with(char::is_lowercase));
        let word = || text[..at].rsplit([' ', '(']).next().unwrap_or_default();
        let is_short_form =
            || stop == "." && (is_abbreviation(word()) || are_initials(&text[..at]));
        if !stop.is_ascii() || is_followed && !is_short_form() {
            return text.len() - rest.len();
        }
    }
    text.len()
}

/// Whether a sentence so far is only the likes of `J. R`. Later on, `plan B` may well end one.
fn are_initials(opening: &str) -> bool {
    opening.split(". ").all(|word| matches!(word.as_bytes(), [b'A'..=b'Z']))
}

/// A known short form, or initials such as `e.g`.
fn is_abbreviation(word: &str) -> bool {
    let is_letter = |part: &str| part.len() == 1 && part.as_bytes()[0].is_ascii_alphabetic();
    word.contains('.') && word.split('.').all(is_letter)
        || ABBREVIATIONS.iter().any(|known| word.eq_ignore_ascii_case(known))
}

/// `line` if it has at most 120 characters, else as many words of it as fit with an ellipsis.
pub(crate) fn shorten(line: &str) -> String {
    let limit = byte_offset(line, SUMMARY_CHARS);
    if limit == line.len() {
        return line.to_owned();
    }
    let head = &line[..limit];
    // Scripts without spaces would lose most of the line to a cut at the last one.
    let space = head.rfind(' ').filter(|&at| at > limit / 2 || head[at..].is_ascii());
    let end = space.or_else(|| Some(head.grapheme_indices(true).next_back()?.0)).unwrap_or(0);
    format!("{}…", head[..end].trim_end())
}
