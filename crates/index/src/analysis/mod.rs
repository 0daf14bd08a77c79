//! Turns text into terms. Documents, queries and passages all go through [`analyze`].

mod compound;
mod fold;
mod lexicon;
mod unbroken;

#[cfg(test)]
mod tests;

use unicode_normalization::char::is_combining_mark;

pub(crate) use fold::fold;

/// The hash of a normalised word. Keeping no spellings halves the dictionary; two of a million
/// distinct words collide in one tenant out of thirty million.
pub(crate) type Term = u64;

/// What a token is to the text that it came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// A word, or two neighbouring characters of a script written without spaces.
    Word,
    /// The whole of `customer_id`, `maxRetries` or `4.12.7`.
    Identifier,
    /// A part of an identifier.
    Part,
    /// A lesser whole: `wheel-thrown`, whose parts are words, or one inside an identifier.
    Joined,
    /// One ideograph among others, which only a query of that one character asks for.
    Ideograph,
}

/// One occurrence of a term.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub(crate) term: Term,
    pub(crate) role: Role,
    pub(crate) is_stop_word: bool,
    /// Byte offsets in the analysed text. Over a text's tokens, `start` never decreases.
    pub(crate) start: usize,
    pub(crate) end: usize,
}

impl Token {
    /// Whether the token adds to the length of its text. Wholes would count their parts twice.
    pub(crate) fn adds_length(&self) -> bool {
        !self.is_stop_word && matches!(self.role, Role::Word | Role::Part)
    }
}

/// Calls `emit` for each token of `text`. No token spans ASCII whitespace, so a text cut there
/// gives the same tokens piece by piece.
pub(crate) fn analyze(text: &str, mut emit: impl FnMut(Token)) {
    let bytes = text.as_bytes();
    let mut at = 0;
    while let Some(&byte) = bytes.get(at) {
        if byte.is_ascii() && !byte.is_ascii_alphanumeric() {
            at += 1;
        } else if let Some(end) = plain_word_end(bytes, at) {
            emit(lexicon::token(text, at..end, Role::Word));
            at = end;
        } else {
            at = analyze_run(text, at, &mut emit);
        }
    }
}

/// The end of the word at `start` if it is like most of English prose: ASCII, with no capital but
/// the first, and joined to nothing.
#[inline]
fn plain_word_end(bytes: &[u8], start: usize) -> Option<usize> {
    if !bytes[start].is_ascii_alphabetic() {
        return None;
    }
    let end =
        start + 1 + bytes[start + 1..].iter().take_while(|byte| byte.is_ascii_lowercase()).count();
    let may_continue = |at: usize| {
        bytes.get(at).is_some_and(|byte| !byte.is_ascii() || byte.is_ascii_alphanumeric())
    };
    let continues = match bytes.get(end) {
        Some(b'_') => true,
        Some(b'.' | b'-') => may_continue(end + 1),
        _ => may_continue(end),
    };
    (!continues).then_some(end)
}

/// Analyses whatever begins at `start`, and returns its end.
fn analyze_run(text: &str, start: usize, emit: &mut impl FnMut(Token)) -> usize {
    let rest = &text[start..];
    let Some(first) = rest.chars().next() else { return text.len() };
    if !first.is_alphanumeric() {
        return start + first.len_utf8();
    }
    if unbroken::is_unbroken(first) {
        let len =
            rest.find(|c| !(unbroken::is_unbroken(c) && is_word_char(c))).unwrap_or(rest.len());
        unbroken::analyze(&rest[..len], start, emit);
        return start + len;
    }
    let end = start + compound::len(rest);
    compound::analyze(text, start..end, emit);
    end
}

fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || (!c.is_ascii() && (is_combining_mark(c) || fold::is_invisible(c)))
}
