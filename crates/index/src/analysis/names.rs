//! Names that differ from a word only by a symbol or by capitals: `C#`, `.NET`, `IT`.

use super::{Class, Role, Term, Token, fold, lexicon};

/// The musical sign, which typesetters use for the `#` of `C#`.
const SHARP: &str = "♯";

/// Whether no token spans `byte`, and none depends on what lies beyond it.
pub(crate) fn is_break(byte: &u8) -> bool {
    byte.is_ascii() && !byte.is_ascii_alphanumeric() && !b"-._+#".contains(byte)
}

/// The term of a stop word that is written with these capitals.
pub(crate) fn name_term(written: &str) -> Term {
    lexicon::marked(written, "name")
}

/// Emits the name that the word of `token` is part of, if any, and tells whether that took the
/// word's place. A single letter is no part of its name, or `C#` would answer `C` as well as `C` does.
#[inline(always)]
pub(super) fn replaces_word(text: &str, token: Token, emit: &mut impl FnMut(Token)) -> bool {
    let bytes = text.as_bytes();
    let has_symbol = matches!(bytes.get(token.end), Some(b'+' | b'#'))
        || bytes[token.end..].starts_with(SHARP.as_bytes())
        || token.start > 0 && bytes[token.start - 1] == b'.';
    let may_be_name = token.class != Class::Content && bytes[token.start].is_ascii_uppercase();
    (has_symbol || may_be_name) && token.role == Role::Word && emit_names(text, token, emit)
}

#[cold]
fn emit_names(text: &str, token: Token, emit: &mut impl FnMut(Token)) -> bool {
    let word = &text[token.start..token.end];
    let mut marked = |mark, role| {
        emit(Token {
            term: lexicon::marked(&fold(word), mark),
            role,
            class: Class::Content,
            ..token
        });
    };
    if let Some(before) = text[..token.start].strip_suffix('.')
        && before.as_bytes().last().is_none_or(is_break)
    {
        marked(".", Role::Identifier);
    }
    if let Some(suffix) = suffix(word, &text[token.end..]) {
        if word.len() == 1 {
            marked(suffix, Role::Word);
        } else {
            marked(suffix, Role::Identifier);
            emit(Token { role: Role::Part, ..token });
        }
        return true;
    }
    let is_name = match token.class {
        Class::Content => false,
        Class::Stop => word.starts_with(char::is_uppercase),
        Class::Function => !word.contains(char::is_lowercase),
    };
    if is_name {
        emit(Token { term: name_term(word), role: Role::Variant, ..token });
    }
    false
}

/// The symbols after `word` that belong to it. In `a+b` and `page#top` they join two things instead.
fn suffix(word: &str, rest: &str) -> Option<&'static str> {
    let written = ["++", "#", "+", SHARP].into_iter().find(|suffix| rest.starts_with(suffix))?;
    let suffix = if written == SHARP { "#" } else { written };
    let next = rest.as_bytes().get(written.len());
    // `C++17` is a version of `C++`.
    let joins = next.is_some_and(|next| {
        next.is_ascii_alphabetic()
            || b"+#".contains(next)
            || next.is_ascii_digit() && suffix != "++"
    });
    let fits = word.is_ascii()
        && (suffix != "+" || word.len() == 1)
        && word.ends_with(char::is_alphabetic);
    (fits && !joins).then_some(suffix)
}
