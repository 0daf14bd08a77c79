//! Removes the differences of spelling that a reader does not see or a writer does not type.

use unicode_normalization::char::decompose_compatible;

/// `word` in lowercase, without accents, and without joints except between digits: `max_retries`
/// is `maxRetries`, but `4.12` is not `41.2`.
pub(crate) fn fold(word: &str) -> String {
    let mut folded = String::with_capacity(word.len());
    let mut chars = word.chars().peekable();
    while let Some(c) = chars.next() {
        if c.is_ascii_alphanumeric() {
            folded.push(c.to_ascii_lowercase());
        } else if !c.is_ascii() {
            decompose_compatible(c, |piece| {
                piece.to_lowercase().for_each(|lower| push_bare(lower, &mut folded))
            });
        } else if folded.ends_with(|c: char| c.is_ascii_digit())
            && chars.peek().is_some_and(char::is_ascii_digit)
        {
            folded.push(c);
        }
    }
    folded
}

fn push_bare(c: char, folded: &mut String) {
    match c {
        // Accents, and the optional vowel points of Hebrew and Arabic. The marks of Indic scripts
        // are letters, and stay.
        '\u{300}'..='\u{36f}' | '\u{591}'..='\u{5c7}' | '\u{64b}'..='\u{65f}' | '\u{670}' => {}
        _ if is_invisible(c) => {}
        // Letters that Unicode does not decompose.
        'ß' => folded.push_str("ss"),
        'æ' => folded.push_str("ae"),
        'œ' => folded.push_str("oe"),
        'ø' => folded.push('o'),
        'đ' => folded.push('d'),
        'ł' => folded.push('l'),
        'ı' => folded.push('i'),
        'ς' => folded.push('σ'),
        _ => folded.push(c),
    }
}

/// Soft hyphens, joiners and variation selectors, which sit inside words unseen.
pub(super) fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{200c}' | '\u{200d}' | '\u{2060}' | '\u{fe00}'..='\u{fe0f}')
}
