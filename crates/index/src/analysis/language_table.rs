//! The languages of `languages.txt`: their stemmers, and the words and letters that tell of them.

use std::sync::LazyLock;

use foldhash::HashMap;
use frostem::Algorithm;

/// No word that is listed as a sign has more bytes.
const LONGEST_SIGN: usize = 24;

/// The languages of `languages.txt`, by their place there.
pub(super) static TABLE: LazyLock<Table> = LazyLock::new(Table::read);

/// A set of languages, with a bit for each.
pub(super) type Set = u64;
pub(super) const MOST_LANGUAGES: usize = Set::BITS as usize;
/// English is the first language in `languages.txt`.
pub(super) const ENGLISH: Set = 1;

/// The alphabets that Snowball has stemmers for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Script {
    Latin,
    Cyrillic,
    Greek,
    Armenian,
    Hebrew,
    Arabic,
    Devanagari,
    Tamil,
}

const SCRIPT_NAMES: [&str; 8] =
    ["latin", "cyrillic", "greek", "armenian", "hebrew", "arabic", "devanagari", "tamil"];

impl Script {
    pub(super) fn of(letter: char) -> Option<Self> {
        Some(match letter {
            'a'..='z' | 'A'..='Z' | '\u{c0}'..='\u{2af}' | '\u{1e00}'..='\u{1eff}' => Self::Latin,
            '\u{370}'..='\u{3ff}' | '\u{1f00}'..='\u{1fff}' => Self::Greek,
            '\u{400}'..='\u{52f}' => Self::Cyrillic,
            '\u{530}'..='\u{58f}' => Self::Armenian,
            '\u{590}'..='\u{5ff}' => Self::Hebrew,
            '\u{600}'..='\u{6ff}' => Self::Arabic,
            '\u{900}'..='\u{97f}' => Self::Devanagari,
            '\u{b80}'..='\u{bff}' => Self::Tamil,
            _ => return None,
        })
    }
}

#[derive(Default)]
pub(super) struct Table {
    /// `None` for English, which every word's plain term is stemmed in, and for Hebrew, which has none.
    pub(super) stemmers: Vec<Option<Algorithm>>,
    pub(super) stemmed: Set,
    pub(super) changing_starts: Set,
    pub(super) by_script: [Set; 8],
    /// By code point, in both cases.
    by_letter: Vec<Set>,
    by_word: HashMap<&'static [u8], Set>,
}

impl Table {
    fn read() -> Self {
        let mut table = Self::default();
        for line in include_str!("languages.txt").lines().filter(|line| !line.starts_with('#')) {
            let bit = 1 << table.stemmers.len();
            let mut cells = line.split_whitespace();
            let [name, script, letters] =
                [(); 3].map(|()| cells.next().expect("a line has its cells"));
            let stemmer = (!matches!(name, "english" | "-")).then(|| {
                Algorithm::from_name(name.trim_end_matches('*')).expect("it is compiled in")
            });
            table.stemmers.push(stemmer);
            table.stemmed |= if stemmer.is_some() { bit } else { 0 };
            table.changing_starts |= if name.ends_with('*') { bit } else { 0 };
            table.by_script
                [SCRIPT_NAMES.iter().position(|it| *it == script).expect("it is known")] |= bit;
            let both_cases = letters.chars().chain(letters.chars().flat_map(char::to_uppercase));
            for letter in both_cases.filter(|letter| !letter.is_ascii()) {
                table.by_letter.resize(table.by_letter.len().max(letter as usize + 1), 0);
                table.by_letter[letter as usize] |= bit;
            }
            for word in cells {
                *table.by_word.entry(word.as_bytes()).or_default() |= bit;
            }
        }
        table
    }

    /// The languages that `word` is a sign of, and whether it is listed just as it is written.
    #[inline]
    pub(super) fn signs(&self, word: &str) -> (Set, bool) {
        let Some(first) = word.chars().next().filter(|_| word.len() <= LONGEST_SIGN) else {
            return (0, false);
        };
        let listed = if first.is_uppercase() {
            // A word all in capitals is more likely an abbreviation, and stays unlisted.
            let mut lower = [0; LONGEST_SIGN + 4];
            let start = first.to_lowercase().next().unwrap_or(first).encode_utf8(&mut lower).len();
            let rest = &word.as_bytes()[first.len_utf8()..];
            lower[start..start + rest.len()].copy_from_slice(rest);
            self.by_word.get(&lower[..start + rest.len()]).copied()
        } else {
            self.by_word.get(word.as_bytes()).copied()
        };
        if listed.is_some() || word.is_ascii() {
            return (listed.unwrap_or(0), !first.is_uppercase());
        }
        let by_letter = word.chars().filter_map(|letter| self.by_letter.get(letter as usize));
        (by_letter.copied().filter(|&set| set != 0).reduce(|a, b| a & b).unwrap_or(0), false)
    }
}

/// The places in the table of the languages of `set`.
pub(super) fn numbers(mut set: Set) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let number = (set != 0).then(|| set.trailing_zeros() as usize);
        set ^= set.isolate_lowest_one();
        number
    })
}
