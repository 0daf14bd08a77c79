//! From a word as written to its term, remembering recent words: stemming costs twenty times a
//! look-up, and a few thousand words make up most of any text.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use foldhash::HashSet;
use foldhash::quality::FixedState;
use frostem::{Algorithm, Stemmer};

use super::{Role, Term, Token, fold};

const REMEMBERED: usize = 1 << 16;
/// No English word is longer, and the stemmer is not linear in every input.
const LONGEST_STEMMED: usize = 128;

static STOP_WORDS: LazyLock<HashSet<&str>> =
    LazyLock::new(|| include_str!("stop_words.txt").split_ascii_whitespace().collect());

/// Shared by all threads without a lock. It changes how soon an answer comes, never the answer.
static RECENT: [Entry; REMEMBERED] =
    [const { Entry { meaning: AtomicU64::new(0), check: AtomicU64::new(0) } }; REMEMBERED];

struct Entry {
    /// The term, with the lowest bit set for a stop word.
    meaning: AtomicU64,
    /// `meaning` xor the hash of the word as written, so that the halves of two racing writes match
    /// no word.
    check: AtomicU64,
}

/// The token for the word `text[span]`.
#[inline]
pub(super) fn token(text: &str, span: Range<usize>, role: Role) -> Token {
    let word = &text[span.clone()];
    let spelling = hash(word);
    let entry = &RECENT[spelling as usize % REMEMBERED];
    let mut meaning = entry.meaning.load(Relaxed);
    if entry.check.load(Relaxed) != meaning ^ spelling {
        meaning = meaning_of(word);
        entry.meaning.store(meaning, Relaxed);
        entry.check.store(meaning ^ spelling, Relaxed);
    }
    let term: Term = meaning & !1;
    Token { term, role, is_stop_word: meaning & 1 == 1, start: span.start, end: span.end }
}

#[cold]
fn meaning_of(word: &str) -> u64 {
    let folded = fold(word);
    // Numbers and ids are most of the words that are not remembered, and have no ending to lose.
    let may_inflect = folded.is_ascii() && !folded.ends_with(|last: char| last.is_ascii_digit());
    let term = if may_inflect && folded.len() <= LONGEST_STEMMED {
        hash(&Stemmer::new(Algorithm::English).stem(&folded))
    } else {
        hash(&folded)
    };
    term & !1 | u64::from(STOP_WORDS.contains(folded.as_str()))
}

#[inline]
fn hash(word: &str) -> u64 {
    FixedState::default().hash_one(word)
}
