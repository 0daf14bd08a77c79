//! Unicode: offsets in characters, and the normal forms in which a name may be typed or stored.

use std::borrow::Cow;

use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

/// `text` in Unicode normal form C.
#[inline]
pub fn nfc(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || is_nfc_quick(text.chars()) == IsNormalized::Yes {
        return Cow::Borrowed(text);
    }
    Cow::Owned(text.nfc().collect())
}

/// `text` in Unicode normal form D, as macOS has written file names.
pub fn nfd(text: &str) -> String {
    text.nfd().collect()
}

/// The byte at which character number `chars` of `text` starts, or its length if it is shorter.
#[inline]
pub fn byte_offset(text: &str, mut chars: usize) -> usize {
    // A character is at least a byte, so a step of `chars` bytes never overshoots, and counting
    // the characters of a whole step is vectorised where walking them is not.
    let mut at = 0;
    while chars > 0 && at < text.len() {
        let end = text.ceil_char_boundary(at.saturating_add(chars));
        chars -= text[at..end].chars().count();
        at = end;
    }
    at
}
