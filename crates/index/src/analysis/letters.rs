//! Tells letters from other characters. The standard library searches a packed table for each
//! character beyond ASCII, which was a tenth of the cost of analysing text in other scripts.

use std::sync::OnceLock;

use unicode_normalization::char::is_combining_mark;

use super::fold::is_invisible;

/// For each 64 characters of the Basic Multilingual Plane, a bit for those that are alphanumeric.
static ALPHANUMERIC: [OnceLock<u64>; 1024] = [const { OnceLock::new() }; 1024];

/// The same as [`char::is_alphanumeric`].
#[inline]
pub(super) fn is_alphanumeric(c: char) -> bool {
    if c.is_ascii() {
        return c.is_ascii_alphanumeric();
    }
    let (block, bit) = (c as u32 / 64, c as u32 % 64);
    let Some(bits) = ALPHANUMERIC.get(block as usize) else { return c.is_alphanumeric() };
    let is_set = |bit: &u32| char::from_u32(block * 64 + bit).is_some_and(char::is_alphanumeric);
    bits.get_or_init(|| (0..64).filter(is_set).map(|bit| 1 << bit).sum()) >> bit & 1 == 1
}

#[inline]
pub(super) fn is_word_char(c: char) -> bool {
    is_alphanumeric(c) || (!c.is_ascii() && (is_combining_mark(c) || is_invisible(c)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_character_is_judged_as_the_standard_library_does() {
        for c in '\0'..='\u{10400}' {
            assert_eq!(super::is_alphanumeric(c), c.is_alphanumeric(), "{c:?}");
        }
    }
}
