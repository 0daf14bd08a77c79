//! Counts what the first words of a document tell of its language.

use super::{
    language_table::{MOST_LANGUAGES, Set, TABLE, numbers},
    letters::is_alphanumeric,
};

/// Reading stops at this many signs of one language, or after this many words.
const ENOUGH_SIGNS: u8 = 10;
const SAMPLED_WORDS: usize = 256;
/// No listed word in ASCII is longer, even with a comma after it.
const LONGEST_ASCII_SIGN: usize = 8;

pub(super) struct Signs {
    /// By the language's place in the table.
    pub(super) counts: [u8; MOST_LANGUAGES],
    pub(super) words: usize,
    /// The languages of which a listed word was seen in lower case. A mere letter or a capitalised
    /// word may come from a name, as in `Café` or `Los Angeles`.
    pub(super) attested: Set,
    /// Words that English shares with other languages. They name none, but cast doubt on the others.
    pub(super) maybe_english: usize,
    pub(super) has_other_script: bool,
}

impl Signs {
    pub(super) fn of<'a>(texts: impl Iterator<Item = &'a str>) -> Self {
        let mut signs = Self {
            counts: [0; MOST_LANGUAGES],
            words: 0,
            attested: 0,
            maybe_english: 0,
            has_other_script: false,
        };
        for text in texts {
            for word in text.split_ascii_whitespace() {
                if signs.add(word) || signs.words == SAMPLED_WORDS {
                    return signs;
                }
            }
        }
        signs
    }

    /// Counts `word`, and tells whether enough has been seen.
    #[inline]
    fn add(&mut self, word: &str) -> bool {
        self.words += 1;
        let first = word.as_bytes()[0];
        // Markup, numbers and long plain words tell nothing, and are most of a technical text.
        if first.is_ascii() {
            if !first.is_ascii_alphabetic() || word.len() > LONGEST_ASCII_SIGN && word.is_ascii() {
                return false;
            }
        } else if !self.has_other_script {
            self.has_other_script = word.starts_with(|it| it >= '\u{370}' && is_alphanumeric(it));
        }
        let punctuation = word.bytes().rev().take_while(|byte| b",.:;!?".contains(byte)).count();
        let word = &word[..word.len() - punctuation];
        self.maybe_english +=
            usize::from(matches!(word, "a" | "an" | "as" | "in" | "is" | "on" | "to" | "was"));
        let (signs, is_listed) = TABLE.signs(word);
        self.attested |= if is_listed { signs } else { 0 };
        let mut is_enough = false;
        for number in numbers(signs) {
            self.counts[number] += 1;
            is_enough |= self.counts[number] == ENOUGH_SIGNS;
        }
        is_enough
    }
}
