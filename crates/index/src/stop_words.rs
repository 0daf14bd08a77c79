//! Which of a query's stop words it is about, as `IT budget` and `after firing` are.

use crate::analysis::{Class, Role, Token, name_term};

/// A query of more words is a sentence, whose stop words hold it together.
const MOST_KEYWORDS: usize = 5;
/// A query of more words is pasted text, where a capital may open a sentence after a heading.
const LONGEST_QUESTION: usize = 30;

/// Drops the stop words of `text` from its `tokens`, unless they are meant or it has nothing else.
pub(crate) fn drop_incidental(text: &str, tokens: &mut Vec<Token>) {
    if !tokens.iter().any(Token::adds_length) {
        return;
    }
    let words: Vec<Token> =
        tokens.iter().filter(|token| token.role == Role::Word).copied().collect();
    tokens.retain(|token| token.class == Class::Content);
    for (index, &word) in words.iter().enumerate().filter(|(_, word)| word.class != Class::Content)
    {
        let written = &text[word.start..word.end];
        let name = if is_written_as_name(text, &words, index) {
            written.to_owned()
        } else if is_keyword(text, &words, index) {
            written.to_uppercase()
        } else {
            continue;
        };
        // Documents that write it as the name come before those that only have the common word.
        tokens.push(Token { term: name_term(&name), role: Role::Variant, ..word });
        tokens.push(Token { role: Role::Part, ..word });
    }
}

/// Whether the word at `index` has capitals that no sentence's start, title or shouting explains.
fn is_written_as_name(text: &str, words: &[Token], index: usize) -> bool {
    let word = words[index];
    let written = &text[word.start..word.end];
    let is_shouted = words.len() > MOST_KEYWORDS && !text.contains(char::is_lowercase);
    if is_shouted || written == "I" || !written.starts_with(char::is_uppercase) {
        return false;
    }
    let is_inside_sentence = words.len() <= LONGEST_QUESTION
        && text[..word.start]
            .trim_end()
            .ends_with(|last: char| last.is_alphanumeric() || last == ',');
    if written.contains(char::is_lowercase) {
        let next = words[index..].iter().take(MOST_KEYWORDS).find(|it| it.class == Class::Content);
        let is_in_title =
            next.is_some_and(|next| text[next.start..].starts_with(char::is_uppercase));
        return is_inside_sentence && word.class == Class::Stop && !is_in_title;
    }
    is_inside_sentence || written.len() > 1
}

/// Whether the word at `index` stands among a few keywords, and not in a phrase of stop words.
fn is_keyword(text: &str, words: &[Token], index: usize) -> bool {
    let word = words[index];
    let neighbours = [index.checked_sub(1).map(|before| &words[before]), words.get(index + 1)];
    let is_contraction =
        text[..word.start].ends_with(['\'', '’']) || text[word.end..].starts_with(['\'', '’']);
    words.len() <= MOST_KEYWORDS
        && !is_contraction
        && (word.class == Class::Stop || index + 1 == words.len())
        && neighbours.into_iter().flatten().all(|neighbour| neighbour.class == Class::Content)
}
