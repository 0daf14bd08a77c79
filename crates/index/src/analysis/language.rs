//! Which languages' stemmers a document's words go through.
//!
//! A few sentences name their language by their small words and their letters. A short note often
//! does not, so it keeps its words as English and is stemmed in each language that it may be in too.

use std::sync::LazyLock;

use foldhash::HashMap;
use frostem::Algorithm;

/// With this many signs of one language, and fewer of any other, a document is in that language.
const CONVINCING_SIGNS: u8 = 5;
/// Reading stops at this many signs of one language, or after this many words.
const ENOUGH_SIGNS: u8 = 10;
const SAMPLED_WORDS: usize = 256;
/// A longer text without any sign is code or a table, not a sentence in some language.
const SHORT_NOTE_WORDS: usize = 24;
/// No word that is listed as a sign has more bytes.
const LONGEST_SIGN: usize = 24;
/// Other languages have these words too, so they name none. But they cast doubt on any but English.
const ENGLISH_TOO: [&str; 8] = ["a", "an", "as", "in", "is", "on", "to", "was"];

/// The languages of `languages.txt`, by their place there.
static TABLE: LazyLock<Table> = LazyLock::new(Table::read);

/// A set of languages, with a bit for each.
type Set = u64;
const MOST_LANGUAGES: usize = Set::BITS as usize;
/// It is the first of `languages.txt`.
const ENGLISH: Set = 1;

/// The alphabets that Snowball has stemmers for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Script {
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
    fn of(letter: char) -> Option<Self> {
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
struct Table {
    /// `None` for English, which every word's plain term is stemmed in, and for Hebrew, which has none.
    stemmers: Vec<Option<Algorithm>>,
    stemmed: Set,
    changing_starts: Set,
    by_script: [Set; 8],
    by_letter: HashMap<char, Set>,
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
            for letter in letters.chars().filter(|letter| !letter.is_ascii()) {
                *table.by_letter.entry(letter).or_default() |= bit;
            }
            for word in cells {
                *table.by_word.entry(word.as_bytes()).or_default() |= bit;
            }
        }
        table
    }

    /// The languages that `word` is a sign of.
    fn signs(&self, word: &str) -> Set {
        if word.len() > LONGEST_SIGN {
            return 0;
        }
        if word.is_ascii() {
            let mut lower = [0; LONGEST_SIGN];
            let lower = &mut lower[..word.len()];
            lower.copy_from_slice(word.as_bytes());
            // A word in capitals is more likely an abbreviation.
            lower.iter_mut().take(1).for_each(u8::make_ascii_lowercase);
            return self.by_word.get(&*lower).copied().unwrap_or(0);
        }
        if word.chars().any(|letter| letter >= '\u{2e80}') {
            return 0;
        }
        let lower = word.to_lowercase();
        self.by_word.get(lower.as_bytes()).copied().unwrap_or_else(|| {
            let by_letter = lower.chars().filter_map(|letter| self.by_letter.get(&letter).copied());
            by_letter.reduce(|a, b| a & b).unwrap_or(0)
        })
    }
}

/// One language that has a stemmer.
#[derive(Clone, Copy)]
pub(crate) struct Language {
    pub(crate) number: usize,
    pub(crate) stemmer: Algorithm,
}

/// The languages of a document other than English, for each script.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Languages {
    /// Their stems take the place of plain terms. A document has at most one for each script.
    certain: Set,
    /// Their stems stand beside plain terms. With English among them, they are [unfounded](Self::is_unfounded).
    possible: Set,
}

impl Languages {
    /// Judges by the first words of `texts`.
    pub(crate) fn of<'a>(texts: impl Iterator<Item = &'a str>) -> Self {
        let table = &*TABLE;
        let (mut signs, mut words, mut most) = ([0_u8; MOST_LANGUAGES], 0, 0);
        let (mut attested, mut english_too) = (0, 0);
        for word in texts.flat_map(str::split_ascii_whitespace).take(SAMPLED_WORDS) {
            let word = word.trim_end_matches([',', '.', ':', ';', '!', '?']);
            let told = table.signs(word);
            for number in numbers(told) {
                signs[number] += 1;
                most = most.max(signs[number]);
            }
            // A letter or a capitalised word may come from a name, as in `Café` or `Los Angeles`.
            if told != 0 && table.by_word.contains_key(word.as_bytes()) {
                attested |= told;
            }
            english_too += usize::from(word.len() <= 3 && ENGLISH_TOO.contains(&word));
            words += 1;
            if most == ENOUGH_SIGNS {
                break;
            }
        }

        let mut languages = Self::default();
        for script in table.by_script {
            let having = |wanted: &dyn Fn(u8) -> bool| {
                numbers(script)
                    .filter(|&number| wanted(signs[number]))
                    .fold(0, |set, it| set | 1 << it)
            };
            let best = numbers(script).map(|number| signs[number]).max().unwrap_or(0);
            let (leading, likely) =
                (having(&|count| count == best), having(&|count| count * 2 > best));
            let may_be_english = likely & !table.stemmed != 0;
            if script.is_power_of_two() || best == 0 && words > SHORT_NOTE_WORDS {
                languages.certain |= lowest(script);
            } else if best >= CONVINCING_SIGNS && !may_be_english {
                if leading.is_power_of_two() {
                    languages.certain |= leading;
                } else {
                    languages.possible |= leading;
                }
            } else {
                languages.possible |= if best == 0 { script } else { likely };
            }
        }
        let possible = languages.possible & table.stemmed;
        let latin = possible & table.by_script[Script::Latin as usize];
        let english = usize::from(signs[0]) + english_too;
        let is_founded = numbers(latin & attested).any(|it| usize::from(signs[it]) > english);
        Self {
            certain: languages.certain & table.stemmed,
            possible: possible | if latin == 0 || is_founded { 0 } else { ENGLISH },
        }
    }

    /// Those of them that `word` can be in, by its first letter.
    pub(crate) fn for_word(self, word: &str) -> Self {
        let script = word.chars().next().and_then(Script::of);
        self.within(script.map_or(0, |script| TABLE.by_script[script as usize]))
    }

    pub(crate) fn stem_ascii(self) -> bool {
        self.within(TABLE.by_script[Script::Latin as usize]) != Self::default()
    }

    /// Whether a word may have a stem that starts otherwise than the word does.
    pub(crate) fn may_change_starts(self) -> bool {
        let latin = TABLE.by_script[Script::Latin as usize];
        self.within(TABLE.changing_starts & latin) != Self::default()
    }

    /// Whether so little spoke for them that the text is most likely English.
    pub(crate) fn is_unfounded(self) -> bool {
        self.possible & ENGLISH != 0
    }

    pub(crate) fn certain(self) -> impl Iterator<Item = Language> {
        languages(self.certain)
    }

    pub(crate) fn possible(self) -> impl Iterator<Item = Language> {
        languages(self.possible)
    }

    fn within(self, set: Set) -> Self {
        Self { certain: self.certain & set, possible: self.possible & set }
    }
}

/// How many documents are certainly, and how many possibly, in each language.
#[derive(Clone, Debug)]
pub(crate) struct LanguageCounts([[i32; MOST_LANGUAGES]; 2]);

impl Default for LanguageCounts {
    fn default() -> Self {
        Self([[0; MOST_LANGUAGES]; 2])
    }
}

impl LanguageCounts {
    pub(crate) fn add(&mut self, languages: Languages, documents: i32) {
        for (counts, set) in self.0.iter_mut().zip([languages.certain, languages.possible]) {
            numbers(set).for_each(|number| counts[number] += documents);
        }
    }

    /// The languages of all those documents together.
    pub(crate) fn languages(&self) -> Languages {
        let [certain, possible] = self.0.each_ref().map(|counts| {
            counts
                .iter()
                .enumerate()
                .fold(0, |set, (number, &count)| set | Set::from(count > 0) << number)
        });
        Languages { certain, possible: possible & !certain }
    }
}

fn lowest(set: Set) -> Set {
    set & set.wrapping_neg()
}

fn numbers(set: Set) -> impl Iterator<Item = usize> {
    let remaining = std::iter::successors(Some(set), |set| Some(set ^ lowest(*set)));
    remaining.take_while(|&set| set != 0).map(|set| set.trailing_zeros() as usize)
}

fn languages(set: Set) -> impl Iterator<Item = Language> {
    numbers(set).filter_map(|number| Some(Language { number, stemmer: TABLE.stemmers[number]? }))
}
