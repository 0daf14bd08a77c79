//! A query's terms, and where they occur in a text.

use std::ops::Range;

use crate::analysis::{Role, Term, Token, analyze, fold};

/// The words that a search asks for.
#[derive(Clone, Debug)]
pub struct Query {
    /// Distinct, and sorted by term.
    pub(crate) terms: Vec<Asked>,
    openings: Openings,
}

#[derive(Clone, Debug)]
pub(crate) struct Asked {
    pub(crate) term: Term,
    /// 1 for a plain word that is asked once.
    pub(crate) emphasis: f32,
}

impl Query {
    /// Analyses `text` as documents are analysed. There is no syntax: everything is a word.
    pub fn parse(text: &str) -> Self {
        let mut tokens = Vec::<Token>::new();
        analyze(text, |token| tokens.push(token));
        tokens.retain(|token| token.role != Role::Ideograph);
        if tokens.iter().any(Token::adds_length) {
            tokens.retain(|token| !token.is_stop_word);
        }
        tokens.sort_by_key(|token| token.term);
        let mut openings = Openings::default();
        let mut terms = Vec::new();
        for repeats in tokens.chunk_by(|a, b| a.term == b.term) {
            let first = repeats[0];
            openings.add(&fold(&text[first.start..first.end]));
            terms.push(Asked {
                term: first.term,
                emphasis: repeats.iter().map(|token| emphasis(token.role)).sum(),
            });
        }
        Query { terms, openings }
    }

    /// Calls `found` with the position in `terms` and the bytes of each occurrence in `text`, in order.
    pub(crate) fn find_in(&self, text: &str, mut found: impl FnMut(usize, Range<usize>)) {
        for word in self.suspects(text) {
            self.find_in_word(text, word, &mut found);
        }
    }

    pub(crate) fn occurs_in(&self, text: &str) -> bool {
        self.suspects(text).any(|word| {
            let mut occurs = false;
            self.find_in_word(text, word, |_, _| occurs = true);
            occurs
        })
    }

    /// The words that open as a term does, which in English are a few in a hundred.
    fn suspects(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        let (bytes, mut done) = (text.as_bytes(), 0);
        std::iter::from_fn(move || {
            let at = self.openings.find(bytes, done)?;
            let start =
                bytes[done..at].iter().rposition(is_break).map_or(done, |gap| done + gap + 1);
            done = bytes[at..].iter().position(is_break).map_or(bytes.len(), |gap| at + gap);
            Some(start..done)
        })
    }

    fn find_in_word(
        &self,
        text: &str,
        word: Range<usize>,
        mut found: impl FnMut(usize, Range<usize>),
    ) {
        analyze(&text[word.clone()], |token| {
            if let Ok(position) = self.terms.binary_search_by_key(&token.term, |asked| asked.term) {
                found(position, word.start + token.start..word.start + token.end);
            }
        });
    }
}

fn emphasis(role: Role) -> f32 {
    match role {
        Role::Identifier => 1.5,
        Role::Word | Role::Ideograph => 1.0,
        Role::Part | Role::Joined => 0.5,
    }
}

/// Whether no token spans `byte`.
fn is_break(byte: &u8) -> bool {
    byte.is_ascii() && !byte.is_ascii_alphanumeric() && !matches!(byte, b'-' | b'.' | b'_')
}

/// The first two bytes that a word must have to stem to a term of the query.
#[derive(Clone, Debug)]
struct Openings {
    /// By first byte, the second bytes that may follow, as a set of their lowest five bits: the
    /// same for both cases of a letter.
    seconds: [u32; 256],
}

impl Default for Openings {
    /// Beyond ASCII, folding can turn anything into anything.
    fn default() -> Self {
        Openings { seconds: std::array::from_fn(|first| if first < 128 { 0 } else { u32::MAX }) }
    }
}

impl Openings {
    fn add(&mut self, folded: &str) {
        let (first, seconds) = match *folded.as_bytes() {
            [] => return,
            // A stem keeps its word's first two letters, but for `dying` and `die`, and for stems
            // of one letter, which only words that open with a vowel can have.
            [first, b'i' | b'y', ..] if !b"aeiou".contains(&first) => {
                (first, bit(b'i') | bit(b'y'))
            }
            [first, b'e' | b'i', ..] if b"aeiou".contains(&first) => (first, u32::MAX),
            [first, second, ..] => (first, bit(second)),
            [first] => (first, u32::MAX),
        };
        // A joint can come second, as in `e-mail`.
        let seconds = seconds | bit(b'-') | bit(b'.') | bit(b'_');
        self.seconds[usize::from(first)] |= seconds;
        self.seconds[usize::from(first.to_ascii_uppercase())] |= seconds;
    }

    /// The first position from `from` on that may lie in an occurrence.
    fn find(&self, bytes: &[u8], from: usize) -> Option<usize> {
        for (offset, pair) in bytes[from..].windows(2).enumerate() {
            let at = from + offset;
            if self.seconds[usize::from(pair[0])] & bit(pair[1]) != 0
                && !(pair[0].is_ascii_lowercase() && at > 0 && bytes[at - 1].is_ascii_lowercase())
            {
                return Some(at);
            }
        }
        bytes
            .len()
            .checked_sub(1)
            .filter(|&last| last >= from && self.seconds[usize::from(bytes[last])] != 0)
    }
}

fn bit(byte: u8) -> u32 {
    1 << (byte % 32)
}
