//! How well an English model knows a text's words, judged by how its tokenizer has to split them.
//!
//! English has about 4.5 letters to a token, Spanish 3, and Japanese or Ukrainian 1.

use tokenizers::Tokenizer;

/// A vocabulary for one language has some 30,000 tokens, and one for many has over 100,000.
const MULTILINGUAL_TOKENS: u32 = 60_000;
/// The letters to a token at which familiarity is 0, and at which it reaches 1.
const FOREIGN_LETTERS: f32 = 2.0;
const FAMILIAR_LETTERS: f32 = 3.5;

/// Whether the vocabulary was made for English alone.
pub(super) fn is_english(tokenizer: &Tokenizer) -> bool {
    tokenizer.id_to_token(MULTILINGUAL_TOKENS).is_none()
        && tokenizer.token_to_id("although").is_some()
}

/// From 0 to 1, for a text whose tokens are `ids`, with the model's marks for its start and end.
pub(super) fn of(tokenizer: &Tokenizer, ids: &[u32]) -> f32 {
    let (mut letters, mut tokens, mut is_plain) = (0, 0, true);
    let text = ids.get(1..ids.len().saturating_sub(1)).unwrap_or_default();
    for token in text.iter().filter_map(|&id| tokenizer.id_to_token(id)) {
        let count = if token == "[UNK]" {
            1
        } else {
            token.chars().filter(|c| c.is_alphanumeric()).count()
        };
        if count > 0 {
            (letters, tokens) = (letters + count, tokens + 1);
            is_plain &= token.bytes().all(|byte| byte.is_ascii_alphanumeric());
        }
    }
    // Short English words have few letters to a token too, but none of them is split.
    if is_plain {
        return if tokens == 0 { 0.0 } else { 1.0 };
    }
    let above_foreign = letters as f32 / tokens as f32 - FOREIGN_LETTERS;
    (above_foreign / (FAMILIAR_LETTERS - FOREIGN_LETTERS)).clamp(0.0, 1.0)
}
