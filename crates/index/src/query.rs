//! A query's terms, and where they occur in a text.

use std::{ops::Range, sync::OnceLock};

use crate::{
    Index,
    analysis::{Languages, Role, Term, Token, analyze, fold, is_break, variants},
    bm25, stop_words,
    variants::WordPostings,
};

/// Gathering a posting from a word's variants costs as much as ranking this many.
const GATHERING_COST: usize = 10;

/// The words that a search asks for. It holds only for the index that made it, as that then was.
#[derive(Clone, Debug)]
pub struct Query {
    /// Distinct, and sorted by term.
    pub(crate) words: Vec<QueryWord>,
    /// Every term and variant with the position of its word, sorted.
    positions: Vec<(Term, usize)>,
    prefix_filter: PrefixFilter,
}

#[derive(Clone, Debug)]
pub(crate) struct QueryWord {
    pub(crate) term: Term,
    /// Its stems in the index's other languages.
    pub(crate) variants: Vec<Term>,
    /// 1 for a plain word that is asked once.
    pub(crate) emphasis: f32,
    /// It is written like a name in code or a code, not like a word of the language.
    pub(crate) is_identifier: bool,
    postings: OnceLock<WordPostings>,
}

impl QueryWord {
    pub(crate) fn terms(&self) -> impl Iterator<Item = Term> + Clone {
        [self.term].into_iter().chain(self.variants.iter().copied())
    }

    pub(crate) fn postings(&self, index: &Index) -> &WordPostings {
        self.postings.get_or_init(|| WordPostings::of(index, self.terms()))
    }
}

impl Index {
    /// Analyses `text` as documents are analysed. There is no syntax: everything is a word.
    pub fn query(&self, text: &str) -> Query {
        let mut tokens = Vec::<Token>::new();
        analyze(text, Languages::default(), |token| tokens.push(token));
        tokens.retain(|token| token.role != Role::Ideograph);
        stop_words::drop_incidental(text, &mut tokens);
        tokens.sort_by_key(|token| token.term);

        let languages = self.language_counts.languages();
        let (mut words, mut positions, mut prefix_filter) =
            (Vec::new(), Vec::new(), PrefixFilter::default());
        for repeats in tokens.chunk_by(|a, b| a.term == b.term) {
            let first = repeats[0];
            prefix_filter.add(&fold(&text[first.start..first.end]));
            let mut variants: Vec<_> =
                repeats.iter().flat_map(|&it| variants(text, it, languages)).collect();
            variants.retain(|term| self.terms.contains_key(term));
            variants.sort_unstable();
            variants.dedup();
            let emphasis = repeats.iter().map(|token| emphasis(token.role)).sum();
            let is_identifier = is_identifier(text, first);
            let word = QueryWord {
                term: first.term,
                variants,
                emphasis,
                is_identifier,
                postings: OnceLock::new(),
            };
            positions.extend(word.terms().map(|term| (term, words.len())));
            words.push(word);
        }
        positions.sort_unstable();
        Query { words, positions, prefix_filter }
    }

    /// Whether the body of the document at `slot` holds a word of `query`.
    pub fn body_matches(&self, slot: u32, query: &Query) -> bool {
        query.words.iter().any(|word| self.body_holds(slot, word))
    }

    pub(crate) fn body_holds(&self, slot: u32, word: &QueryWord) -> bool {
        let serial = self.serials[slot as usize];
        let mut postings = word.terms().filter_map(|term| self.list(term)?.get(serial));
        postings.any(|posting| posting.impact().body_count() > 0)
    }

    /// The most postings that ranking `query` can visit, at about a nanosecond each.
    pub fn cost(&self, query: &Query) -> usize {
        let cost_of_word = |word: &QueryWord| {
            let lengths =
                word.terms().filter_map(|term| Some(self.terms.get(&term)?.as_slice().len()));
            let longest = lengths.clone().max().unwrap_or(0);
            longest + (lengths.sum::<usize>() - longest) * GATHERING_COST
        };
        query.words.iter().map(cost_of_word).sum()
    }

    /// The most that each word of `query` can add to a score.
    pub(crate) fn weights(&self, query: &Query) -> Vec<f32> {
        let weight = |word: &QueryWord| match word.postings(self).doc_freq {
            0 => 0.0,
            doc_freq => word.emphasis * bm25::idf(doc_freq, self.documents),
        };
        query.words.iter().map(weight).collect()
    }
}

impl Query {
    /// Calls `found` with the position in `words` and the bytes of each occurrence in `text`, in order.
    pub(crate) fn find_in(
        &self,
        text: &str,
        languages: Languages,
        mut found: impl FnMut(usize, Range<usize>),
    ) {
        for word in self.candidate_words(text, languages) {
            self.find_in_word(text, word, languages, &mut found);
        }
    }

    pub(crate) fn occurs_in(&self, text: &str, languages: Languages) -> bool {
        self.candidate_words(text, languages).any(|word| {
            let mut occurs = false;
            self.find_in_word(text, word, languages, |_, _| occurs = true);
            occurs
        })
    }

    /// The words that open as a term does, which in English are a few in a hundred.
    fn candidate_words(
        &self,
        text: &str,
        languages: Languages,
    ) -> impl Iterator<Item = Range<usize>> {
        let (bytes, mut done) = (text.as_bytes(), 0);
        let any_word_may_match = languages.may_change_starts();
        std::iter::from_fn(move || {
            let at = if any_word_may_match {
                done + bytes[done..].iter().position(|byte| !is_break(byte))?
            } else {
                self.prefix_filter.find(bytes, done)?
            };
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
        languages: Languages,
        mut found: impl FnMut(usize, Range<usize>),
    ) {
        let mut last = None;
        analyze(&text[word.clone()], languages, |token| {
            let Ok(place) = self.positions.binary_search_by_key(&token.term, |&(term, _)| term)
            else {
                return;
            };
            let occurrence =
                (self.positions[place].1, word.start + token.start..word.start + token.end);
            // A word's variants follow each other, and are one occurrence.
            if last.replace(occurrence.clone()).as_ref() != Some(&occurrence) {
                found(occurrence.0, occurrence.1);
            }
        });
    }
}

/// Whether a word of `query` is such as `max_retries`, `E4012` or `ENOSPC`.
fn is_identifier(query: &str, token: Token) -> bool {
    const SHORTEST: usize = 4;
    let word = &query[token.start..token.end];
    let has = |text: &str, class: fn(&u8) -> bool| text.as_bytes().iter().any(class);
    let is_code = has(word, u8::is_ascii_digit) && has(word, u8::is_ascii_alphabetic);
    let is_in_capitals = word.bytes().all(|byte| byte.is_ascii_uppercase());
    word.len() >= SHORTEST
        && match token.role {
            Role::Identifier => true,
            Role::Word | Role::Joined => {
                is_code || is_in_capitals && has(query, u8::is_ascii_lowercase)
            }
            Role::Part | Role::Ideograph | Role::Variant => false,
        }
}

fn emphasis(role: Role) -> f32 {
    match role {
        Role::Identifier => 1.5,
        Role::Word | Role::Ideograph | Role::Variant => 1.0,
        Role::Part | Role::Joined => 0.5,
    }
}

/// The first two bytes that a word must have to stem to a term of the query.
#[derive(Clone, Debug)]
struct PrefixFilter {
    /// By first byte, the second bytes that may follow, as a set of their lowest five bits: the
    /// same for both cases of a letter.
    seconds: [u32; 256],
}

impl Default for PrefixFilter {
    /// Beyond ASCII, folding can turn anything into anything.
    fn default() -> Self {
        PrefixFilter {
            seconds: std::array::from_fn(|first| if first < 128 { 0 } else { u32::MAX }),
        }
    }
}

impl PrefixFilter {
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
