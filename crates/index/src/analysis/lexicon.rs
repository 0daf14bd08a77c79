//! From a word as written to its term, remembering recent words: stemming costs twenty times a
//! look-up, and a few thousand words make up most of any text.

use std::{
    hash::BuildHasher,
    ops::Range,
    sync::{
        LazyLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use foldhash::{HashMap, quality::FixedState};
use frostem::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;

use super::{Class, Role, Term, Token, fold, language::Language};

const CACHED_WORDS: usize = 1 << 17;
/// Longer text is not stemmed: it is no real word, and a stemmer can take more than linear time.
const LONGEST_STEMMED: usize = 128;
/// Stems of so many letters are rarely shared by unrelated words of different languages.
const DISTINCTIVE_LETTERS: usize = 5;
/// The lowest bits of a remembered term say something about its word.
const FLAGS: u64 = 0b11;

/// The stop words, and those among them that are never a name.
static CLASSES: LazyLock<HashMap<&str, Class>> = LazyLock::new(|| {
    let of =
        |words: &'static str, class| words.split_ascii_whitespace().map(move |word| (word, class));
    let stop_words = of(include_str!("stop_words.txt"), Class::Stop);
    stop_words.chain(of(include_str!("function_words.txt"), Class::Function)).collect()
});

/// A cache of recent words' terms, which all threads share without a lock.
static RECENT: [CachedWord; CACHED_WORDS] =
    [const { CachedWord { meaning: AtomicU64::new(0), check: AtomicU64::new(0) } }; CACHED_WORDS];

struct CachedWord {
    /// The term, with its `FLAGS`.
    meaning: AtomicU64,
    /// `meaning` xor the hash of the word as written, so that the halves of two racing writes match
    /// no word.
    check: AtomicU64,
}

/// A word's stem in a language other than English.
pub(super) struct Stem {
    /// Equal stems of any two such languages have the same term, which no plain word has.
    pub(super) term: Term,
    /// The word has accents, which it may also be searched for without.
    pub(super) is_accented: bool,
    pub(super) is_distinctive: bool,
}

/// The token for the word `text[span]`, with its plain term: folded, and stemmed as English.
#[inline(always)]
pub(super) fn token(text: &str, span: Range<usize>, role: Role) -> Token {
    let word = &text[span.clone()];
    let meaning = remembered(hash(word), || meaning_of(word));
    let class =
        [Class::Content, Class::Stop, Class::Function, Class::Content][(meaning & FLAGS) as usize];
    Token { term: meaning & !FLAGS, role, class, start: span.start, end: span.end }
}

pub(super) fn stem(word: &str, language: Language) -> Stem {
    let spelling = FixedState::with_seed(language.number as u64 + 1).hash_one(word);
    let meaning = remembered(spelling, || stem_of(word, language));
    Stem { term: meaning & !FLAGS, is_accented: meaning & 1 != 0, is_distinctive: meaning & 2 != 0 }
}

/// The term of `word` with something that plain terms drop: the `mark` `#` of `C#`, or its capitals.
pub(super) fn marked(word: &str, mark: &str) -> Term {
    FixedState::default().hash_one((word, mark)) & !FLAGS
}

#[inline]
fn remembered(spelling: u64, work_out: impl FnOnce() -> u64) -> u64 {
    let entry = &RECENT[spelling as usize % CACHED_WORDS];
    let mut meaning = entry.meaning.load(Relaxed);
    if entry.check.load(Relaxed) != meaning ^ spelling {
        meaning = work_out();
        entry.meaning.store(meaning, Relaxed);
        entry.check.store(meaning ^ spelling, Relaxed);
    }
    meaning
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
    term & !FLAGS | CLASSES.get(folded.as_str()).map_or(0, |&class| class as u64)
}

#[cold]
fn stem_of(word: &str, language: Language) -> u64 {
    // The stemmers need the accents. Turkish `İ` would keep its dot as one.
    let lower: String = if word.is_ascii() {
        word.to_ascii_lowercase()
    } else {
        word.replace('İ', "i").to_lowercase().nfc().collect()
    };
    let stem = if lower.len() <= LONGEST_STEMMED {
        fold(&Stemmer::new(language.stemmer).stem(&lower))
    } else {
        fold(&lower)
    };
    let is_accented = !word.is_ascii() && fold(word) != lower;
    let is_distinctive = stem.chars().count() >= DISTINCTIVE_LETTERS;
    marked(&stem, "stem") | u64::from(is_accented) | u64::from(is_distinctive) << 1
}

#[inline]
fn hash(word: &str) -> u64 {
    FixedState::default().hash_one(word)
}
