//! Which languages' stemmers a document's words go through.
//!
//! A few sentences name their language by their small words and their letters. A short note often
//! does not, so it keeps its words as English and is stemmed in each language that it may be in too.

use frostem::Algorithm;

use super::{
    language_signs::Signs,
    language_table::{ENGLISH, MOST_LANGUAGES, Script, Set, TABLE, numbers},
};

/// With this many signs of one language, and fewer of any other, a document is in that language.
const CONVINCING_SIGNS: u8 = 5;
/// A longer text without any sign is code or a table, not a sentence in some language.
const SHORT_NOTE_WORDS: usize = 24;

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
        let (table, signs) = (&*TABLE, Signs::of(texts));
        let (mut certain, mut possible) = (0, 0);
        for script in table.by_script {
            let judged = Self::of_script(script, &signs);
            certain |= judged.certain & table.stemmed;
            possible |= judged.possible & table.stemmed;
        }
        let latin = possible & table.by_script[Script::Latin as usize];
        let english = usize::from(signs.counts[0]) + signs.maybe_english;
        let outweighs_english = |number: usize| usize::from(signs.counts[number]) > english;
        if latin != 0 && !numbers(latin & signs.attested).any(outweighs_english) {
            possible |= ENGLISH;
        }
        Self { certain, possible }
    }

    /// Judges among the languages of one `script`.
    fn of_script(script: Set, signs: &Signs) -> Self {
        let assumed = Self { certain: script.isolate_lowest_one(), possible: 0 };
        let is_latin = script & ENGLISH != 0;
        if script.is_power_of_two() || !is_latin && !signs.has_other_script {
            return assumed;
        }
        let best = numbers(script).map(|number| signs.counts[number]).max().unwrap_or(0);
        if best == 0 {
            // Amid another script, words in Latin letters are names and code.
            let is_no_sentence =
                signs.words > SHORT_NOTE_WORDS || is_latin && signs.has_other_script;
            return if is_no_sentence { assumed } else { Self { certain: 0, possible: script } };
        }
        let (mut leading, mut likely): (Set, Set) = (0, 0);
        for number in numbers(script) {
            leading |= Set::from(signs.counts[number] == best) << number;
            likely |= Set::from(signs.counts[number] * 2 > best) << number;
        }
        let may_be_english = likely & !TABLE.stemmed != 0;
        if best < CONVINCING_SIGNS || may_be_english {
            Self { certain: 0, possible: likely }
        } else if leading.is_power_of_two() {
            Self { certain: leading, possible: 0 }
        } else {
            Self { certain: 0, possible: leading }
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

    /// Whether the evidence for these languages is so weak that the text is most likely English.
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

fn languages(set: Set) -> impl Iterator<Item = Language> {
    numbers(set).filter_map(|number| Some(Language { number, stemmer: TABLE.stemmers[number]? }))
}
