//! Turns text into terms. Documents, queries and passages all go through [`analyze`].

mod compound;
mod fold;
mod language;
mod language_signs;
mod language_table;
mod letters;
mod lexicon;
mod names;
mod unbroken;

#[cfg(test)]
mod tests;

pub(crate) use fold::fold;
pub(crate) use language::LanguageCounts;
pub use language::Languages;
use letters::{is_alphanumeric, is_word_char};
pub(crate) use names::{is_break, name_term};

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
    /// A compound that counts for less: `wheel-thrown`, whose parts are words, or one inside an
    /// identifier.
    Joined,
    /// One ideograph among others, which only a query of that one character asks for.
    Ideograph,
    /// A second term for a word: another language's stem, or a stop word in the capitals of a name.
    Variant,
}

/// How much a word says by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Content = 0,
    /// An English stop word that may also be a name, or the point of a short query: `it`, `may`, `after`.
    Stop = 1,
    /// A stop word that only holds a sentence together: `the`, `of`, `which`.
    Function = 2,
}

/// One occurrence of a term.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub(crate) term: Term,
    pub(crate) role: Role,
    pub(crate) class: Class,
    /// Byte offsets in the analysed text. Over a text's tokens, `start` never decreases.
    pub(crate) start: usize,
    pub(crate) end: usize,
}

impl Token {
    /// Whether the token adds to the length of its text. A compound does not, since its parts do.
    pub(crate) fn adds_length(&self) -> bool {
        self.class == Class::Content && matches!(self.role, Role::Word | Role::Part)
    }
}

/// Calls `emit` for each token of `text`, which is in English and `languages`. No token spans a
/// [break](is_break), so a text cut there gives the same tokens piece by piece.
pub(crate) fn analyze(text: &str, languages: Languages, mut emit: impl FnMut(Token)) {
    let stems_ascii = languages.stem_ascii();
    // This runs for every word of a tenant as it loads, so the common case must not cost a call.
    tokenize(
        text,
        #[inline(always)]
        |token| {
            if names::replaces_word(text, token, &mut emit) {
                return;
            }
            if (stems_ascii || !text.as_bytes()[token.start].is_ascii())
                && let Some(word) = stemmable(text, token)
            {
                return emit_stems(word, token, languages.for_word(word), &mut emit);
            }
            emit(token);
        },
    );
}

/// The terms that the word of `token` has in documents of any of `languages`, beside its plain one.
pub(crate) fn variants(text: &str, token: Token, languages: Languages) -> Vec<Term> {
    // A document may have as a word of its own what the query has as a part or a whole. It lacks the
    // plain term only where its language is certain.
    let as_word = Token { role: Role::Word, ..token };
    let Some(word) = stemmable(text, as_word) else { return Vec::new() };
    let mut terms = Vec::new();
    let languages = languages.for_word(word);
    for language in
        languages.certain().chain(languages.possible().filter(|_| token.role == Role::Word))
    {
        let stem = lexicon::stem(word, language);
        terms.push(stem.term);
        if stem.is_accented || word.bytes().any(|byte| byte.is_ascii_punctuation()) {
            terms.push(lexicon::stem(&fold(word), language).term);
        }
    }
    terms
}

/// The word of `token`, if it may be an inflected word of some language.
#[inline]
fn stemmable(text: &str, token: Token) -> Option<&str> {
    let word = &text[token.start..token.end];
    let may_inflect = token.role == Role::Word && token.class == Class::Content && word.len() > 2;
    (may_inflect && !word.as_bytes()[word.len() - 1].is_ascii_digit()).then_some(word)
}

#[inline(never)]
fn emit_stems(word: &str, plain: Token, languages: Languages, emit: &mut impl FnMut(Token)) {
    if languages == Languages::default() {
        return emit(plain);
    }
    if let Some(language) = languages.certain().next() {
        let stem = lexicon::stem(word, language);
        emit(Token { term: stem.term, ..plain });
        if stem.is_accented {
            emit(Token { role: Role::Variant, ..plain });
        }
        return;
    }
    emit(plain);
    let (mut emitted, is_likely_english) =
        (Vec::new(), languages.is_unfounded() && word.is_ascii());
    for language in languages.possible() {
        let stem = lexicon::stem(word, language);
        if (stem.is_distinctive || !is_likely_english) && !emitted.contains(&stem.term) {
            emit(Token { term: stem.term, role: Role::Variant, ..plain });
            emitted.push(stem.term);
        }
    }
}

/// Calls `emit` for each word, whole and part of `text`, with its plain term.
fn tokenize(text: &str, mut emit: impl FnMut(Token)) {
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
    if !is_alphanumeric(first) {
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
