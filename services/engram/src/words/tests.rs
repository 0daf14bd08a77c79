use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::*;

fn finds(text: &str, query: &str) -> bool {
    let (text, query) = (Words::of(text), Words::of(query));
    let (held, wanted) = (text.longest_first(), query.longest_first());
    !wanted.is_empty() && wanted.iter().all(|word| held.contains(word))
}

#[test]
fn spellings_that_look_alike_match() {
    for (text, query) in [
        ("cafe\u{301} au lait", "CAFÉ"),
        ("ＧＰＴ－４", "gpt 4"),
        ("co\u{ad}operate", "cooperate"),
        ("ΟΔΟΣ", "οδος"),
        ("İstanbul", "istanbul"),
        ("Kiln™", "kiln"),
        ("max_retries", "retries"),
        ("ｶﾀｶﾅ", "タカ"),
        ("用Rust写的", "rust 写"),
        ("서울에서 만나요", "서울"),
        ("ภาษาไทยง่ายมาก", "ง่าย"),
        ("हिन्दी भाषा", "हिन्दी"),
    ] {
        assert!(finds(text, query), "{query} in {text}");
    }
}

#[test]
fn parts_and_relatives_of_a_word_do_not_match() {
    for (text, query) in [
        ("running", "run"),
        ("café", "cafe"),
        ("陶器和瓷器", "陶瓷"),
        ("हिन्दी", "दी"),
        ("!?", "!?"),
    ] {
        assert!(!finds(text, query), "{query} in {text}");
    }
}

#[test]
fn a_long_word_matches_itself_alone() {
    let long = "x".repeat(3000);
    assert!(finds(&long, &long));
    assert!(!finds(&long, &long[1..]));
}

#[test]
fn no_text_gives_a_word_that_postgres_would_interpret() {
    let mut rng = StdRng::seed_from_u64(1);
    for _ in 0..2000 {
        let top = [0x7f, 0x3000, 0x1_ffff][rng.random_range(0..3)];
        let text: String =
            (0..60).filter_map(|_| char::from_u32(rng.random_range(0..=top))).collect();
        for word in Words::of(&text).longest_first() {
            assert!(word.len() <= MAX_WORD_BYTES);
            let is_plain = |c: char| c.is_alphanumeric() || is_combining_mark(c);
            assert!(word.chars().all(is_plain), "{word:?}");
        }
    }
}
