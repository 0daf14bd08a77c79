//! The one rule that splits both engrams and queries into words.
//!
//! Its results are stored, so a change to it hides old engrams from search.

use std::cmp::Reverse;

use sha2::{Digest, Sha256};
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

/// A longer word is replaced by its hash, since Postgres drops a lexeme over 2,046 bytes.
const MAX_WORD_BYTES: usize = 64;

/// The distinct words of a text, sorted.
///
/// A word is a run of letters, digits and their marks, in lowercase NFKC. In a script written
/// without spaces, each character is a word, and so is each pair of neighbours.
pub struct Words {
    /// Separated by spaces. No word holds a character that `tsvector` or `tsquery` would interpret.
    joined: String,
}

impl Words {
    /// The words of `text`.
    pub fn of(text: &str) -> Self {
        let folded = fold(text);
        let mut words = split(&folded);
        let is_long = |word: &mut &str| word.len() > MAX_WORD_BYTES;
        let hashes: Vec<String> =
            words.extract_if(.., is_long).map(|word| hex::encode(Sha256::digest(word))).collect();
        words.extend(hashes.iter().map(String::as_str));
        words.sort_unstable();
        words.dedup();
        Self { joined: words.join(" ") }
    }

    /// The text of a `tsvector` that holds these words.
    pub fn tsvector(&self) -> &str {
        &self.joined
    }

    /// The text of a `tsquery` that asks for all of them.
    pub(crate) fn tsquery(&self) -> String {
        self.joined.replace(' ', " & ")
    }

    /// The longest first, as those tend to be the rarest.
    pub(crate) fn longest_first(&self) -> Vec<&str> {
        let mut words: Vec<&str> = self.joined.split_ascii_whitespace().collect();
        words.sort_by_key(|word| Reverse(word.len()));
        words
    }
}

fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let mut folded = String::with_capacity(text.len());
    // NFKC would turn a sign such as ™ into letters, and join them to the word before it.
    let blank_signs = |c: char| if c.is_alphanumeric() || is_combining_mark(c) { c } else { ' ' };
    for c in text.chars().filter(|&c| !is_invisible(c)).map(blank_signs).nfkc() {
        match c {
            'ς' => folded.push('σ'),
            'İ' => folded.push('i'),
            _ => folded.extend(c.to_lowercase()),
        }
    }
    folded
}

fn split(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    // Where the current word began, and where the previous character did if it was unspaced.
    let (mut word, mut unspaced): (Option<usize>, Option<usize>) = (None, None);
    for (at, c) in text.char_indices() {
        let is_mark = !c.is_ascii() && is_combining_mark(c);
        let is_letter = c.is_alphanumeric() || is_mark && (word.is_some() || unspaced.is_some());
        if is_letter && !is_unspaced(c) {
            word.get_or_insert(at);
            unspaced = None;
            continue;
        }
        words.extend(word.take().map(|start| &text[start..at]));
        if is_letter {
            let end = at + c.len_utf8();
            words.push(&text[at..end]);
            words.extend(unspaced.map(|start| &text[start..end]));
        }
        unspaced = is_letter.then_some(at);
    }
    words.extend(word.map(|start| &text[start..]));
    words
}

/// Soft hyphens, joiners, direction marks and variation selectors, which a reader does not see.
fn is_invisible(c: char) -> bool {
    matches!(c,
        '\u{ad}' | '\u{200c}'..='\u{200f}' | '\u{2060}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}'
        | '\u{e0100}'..='\u{e01ef}'
    )
}

/// Korean has spaces, but joins particles to its words, so it is treated alike.
fn is_unspaced(c: char) -> bool {
    matches!(c,
        '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' // Thai to Khmer
        | '\u{3005}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}' // Kana, Han
        | '\u{ac00}'..='\u{d7af}' // Hangul
    )
}

#[cfg(test)]
mod tests;
