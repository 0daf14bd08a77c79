//! The rules by which written text becomes a name that can be compared.

use std::{borrow::Cow, sync::LazyLock};

use commonplace_types::nfc;
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

/// A form of `text` that is the same whatever its letter case and Unicode normal form.
pub fn fold(text: &str) -> Cow<'_, str> {
    if !text.is_ascii() {
        return Cow::Owned(text.nfd().map(fold_case).collect());
    }
    if text.bytes().any(|byte| byte.is_ascii_uppercase()) {
        return Cow::Owned(text.to_ascii_lowercase());
    }
    Cow::Borrowed(text)
}

/// Folds one character to one character, so that offsets survive. Going through upper case joins
/// letters that have two lower cases, such as `σ` and `ς`.
pub(crate) fn fold_case(letter: char) -> char {
    // The standard library searches its tables for each character, which is several times slower.
    static COMMON: LazyLock<Vec<char>> =
        LazyLock::new(|| ('\0'..='\u{d7ff}').map(look_up).collect());

    fn look_up(letter: char) -> char {
        let mut upper = letter.to_uppercase();
        let upper = if upper.len() == 1 { upper.next().unwrap_or(letter) } else { letter };
        upper.to_lowercase().next().unwrap_or(letter)
    }

    COMMON.get(letter as usize).copied().unwrap_or_else(|| look_up(letter))
}

/// `text` in lower case, its runs of letters and digits joined by `_`. Names sections and kinds.
pub fn section_name(text: &str) -> String {
    let mut name = String::with_capacity(text.len());
    let mut in_run = false;
    for letter in nfc(&text.to_lowercase()).chars() {
        let belongs = letter.is_alphanumeric() || (in_run && is_accent(letter));
        if belongs {
            if !in_run && !name.is_empty() {
                name.push('_');
            }
            name.push(letter);
        }
        in_run = belongs;
    }
    name
}

/// Variation selectors and the keycap are marks too, but nobody types them into a name.
fn is_accent(letter: char) -> bool {
    !letter.is_ascii()
        && is_combining_mark(letter)
        && !matches!(letter, '\u{fe00}'..='\u{fe0f}' | '\u{20e3}')
}

/// The form in which tags are kept and compared: lower case, without a leading `#`.
pub fn tag_name(text: &str) -> String {
    nfc(&one_line(text.trim().trim_start_matches('#')).to_lowercase()).into_owned()
}

/// `text` trimmed, each run of whitespace and control characters replaced by one space.
pub fn one_line(text: &str) -> String {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ');
    if is_plain && !text.as_bytes().windows(2).any(|pair| pair == b"  ") {
        return text.trim_ascii().to_owned();
    }
    let mut line = String::with_capacity(text.len());
    let words = text.split(|letter: char| letter.is_whitespace() || letter.is_control());
    for word in words.filter(|word| !word.is_empty()) {
        if !line.is_empty() {
            line.push(' ');
        }
        line.push_str(word);
    }
    line
}
