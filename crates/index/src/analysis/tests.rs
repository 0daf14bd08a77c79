use super::*;

fn terms(text: &str) -> Vec<Term> {
    let mut terms = Vec::new();
    analyze(text, Languages::default(), |token| terms.push(token.term));
    terms
}

fn spellings(text: &str) -> Vec<&str> {
    let mut spellings = Vec::new();
    analyze(text, Languages::default(), |token| spellings.push(&text[token.start..token.end]));
    spellings
}

#[test]
fn case_accents_width_and_inflection_make_no_difference() {
    let pairs = [
        ("Kilns", "kiln"),
        ("FIRING", "fired"),
        ("Café", "cafe"),
        ("cafe\u{301}", "CAFÉ"),
        ("İstanbul", "istanbul"),
        ("Straße", "STRASSE"),
        ("Łódź", "lodz"),
        ("ΟΔΟΣ", "οδός"),
        ("ｋｉｌｎ", "kiln"),
        ("ﬁring", "fires"),
        ("pot\u{ad}tery", "pottery"),
        ("ｶﾞﾗｽ", "ガラス"),
        ("カ\u{3099}ラス", "ガラス"),
        ("\u{1103}\u{1169}\u{110c}\u{1161}", "도자"),
        ("_kiln_", "**kiln.**"),
    ];
    for (a, b) in pairs {
        assert_eq!(terms(a), terms(b), "{a} and {b}");
        assert!(!terms(a).is_empty());
    }
}

#[test]
fn marks_that_are_letters_tell_words_apart() {
    for (a, b) in [("कल", "काल"), ("ガラス", "カラス"), ("ไม้", "ไม่")]
    {
        assert_ne!(terms(a), terms(b), "{a} and {b}");
    }
}

#[test]
fn joined_words_come_whole_and_in_parts() {
    assert_eq!(spellings("customer_id"), ["customer_id", "customer", "id"]);
    assert_eq!(spellings("maxRetries."), ["maxRetries", "max", "Retries"]);
    assert_eq!(spellings("HTTPServer URLs"), ["HTTPServer", "HTTP", "Server", "URLs"]);
    assert_eq!(spellings("v4.12.7"), ["4.12.7", "4", "12", "7"]);
    assert_eq!(spellings("o.cone_id"), ["o.cone_id", "o", "cone_id", "cone", "id"]);
    assert_eq!(spellings("kiln-4.12"), ["kiln-4.12", "kiln", "4.12", "4", "12"]);
    assert_eq!(spellings("wait...then--go"), ["wait", "then", "go"]);
}

#[test]
fn a_whole_ignores_its_joints_except_between_digits() {
    assert_eq!(terms("max_retries")[0], terms("maxRetries")[0]);
    assert_eq!(terms("JavaScript")[0], terms("javascript")[0]);
    assert_ne!(terms("4.12")[0], terms("41.2")[0]);
}

#[test]
fn unbroken_text_gives_pairs_and_ends_at_other_scripts() {
    assert_eq!(spellings("用Rust写窑炉。"), ["用", "Rust", "写", "写窑", "窑", "窑炉", "炉"]);
    assert_eq!(spellings("เตาเผา"), ["เต", "ตา", "าเ", "เผ", "ผา"]);
}

#[test]
fn an_encoded_blob_is_one_token() {
    assert_eq!(terms(&"aGVsbG8gV29ybGQ".repeat(1000)).len(), 1);
}
