//! Scripts written without spaces. Their terms are overlapping pairs of characters, which find any
//! word inside any text and need no dictionary.

use std::hash::{BuildHasher, Hasher};

use foldhash::quality::FixedState;
use unicode_normalization::char::decompose_compatible;
use unicode_segmentation::UnicodeSegmentation;

use super::{Class, Role, Term, Token};

/// Whether `c` belongs to Chinese, Japanese, Korean, Thai, Lao, Burmese or Khmer.
pub(super) fn is_unbroken(c: char) -> bool {
    c >= '\u{e00}'
        && (is_ideograph(c)
            || matches!(c,
                '\u{e00}'..='\u{eff}' // Thai, Lao
                | '\u{1000}'..='\u{109f}' // Burmese
                | '\u{1780}'..='\u{17ff}' // Khmer
                | '\u{3005}'..='\u{3007}' | '\u{3040}'..='\u{31ff}' | '\u{ff66}'..='\u{ffdc}' // Kana
            ))
}

/// Whether `c` can be a word by itself: Han, or a syllable of Hangul in either normal form.
fn is_ideograph(c: char) -> bool {
    matches!(c,
        '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}'
        | '\u{1100}'..='\u{11ff}' | '\u{ac00}'..='\u{d7ff}'
    )
}

/// Emits the tokens of `run`, which starts at byte `offset` of its text.
pub(super) fn analyze(run: &str, offset: usize, emit: &mut impl FnMut(Token)) {
    if run.chars().all(stands_alone) {
        let characters = run.char_indices().map(|(at, c)| (at, &run[at..at + c.len_utf8()]));
        emit_pairs(run, characters, offset, emit);
    } else {
        emit_pairs(run, run.grapheme_indices(true), offset, emit);
    }
}

/// Whether `c` is common Han, kana or Hangul, of which no two make one character together.
fn stands_alone(c: char) -> bool {
    matches!(c,
        '\u{3041}'..='\u{3096}' | '\u{30a1}'..='\u{30fc}' | '\u{3400}'..='\u{9fff}'
        | '\u{ac00}'..='\u{d7a3}'
    )
}

fn emit_pairs<'a>(
    run: &str,
    characters: impl Iterator<Item = (usize, &'a str)>,
    offset: usize,
    emit: &mut impl FnMut(Token),
) {
    let mut token =
        |term, role, start, end| emit(Token { term, role, class: Class::Content, start, end });
    let mut previous = None;
    for (at, character) in characters {
        let (start, end) = (offset + at, offset + at + character.len());
        let term = term_of(character);
        if let Some((before, before_start)) = previous {
            token(FixedState::default().hash_one((before, term)), Role::Word, before_start, end);
        }
        if character.len() == run.len() {
            token(term, Role::Word, start, end);
        } else if character.starts_with(is_ideograph) {
            token(term, Role::Ideograph, start, end);
        }
        previous = Some((term, start));
    }
}

/// The same for a character's composed, decomposed and half-width forms.
fn term_of(character: &str) -> Term {
    let mut hasher = FixedState::default().build_hasher();
    for c in character.chars() {
        match c {
            '\u{3400}'..='\u{9fff}' => hasher.write_u32(c.into()),
            _ => decompose_compatible(c, |piece| hasher.write_u32(piece.into())),
        }
    }
    hasher.finish()
}
