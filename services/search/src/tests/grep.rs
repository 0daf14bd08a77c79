//! grep, on patterns and lines that are hard for it. The end-to-end tests compare it with a plain scan.

use commonplace_proto::v1::GrepRequest;
use commonplace_types::Reason;
use rand::prelude::*;

use super::*;

fn regex(pattern: &str) -> GrepRequest {
    GrepRequest { pattern: pattern.into(), regex: true, ..GrepRequest::default() }
}

fn lines(model: &SearchModel, pattern: &str) -> Vec<u32> {
    read(model, &regex(pattern)).unwrap().matches.iter().map(|it| it.line).collect()
}

#[test]
fn a_match_never_spans_lines_and_anchors_mean_a_line() {
    let model = model(&[("a/a.md", "\u{feff}one\r\n\r\ntwo \nthree")]);
    for (pattern, expected) in [
        ("^one$", &[1][..]),
        ("^$", &[2]),
        (r"\Atwo", &[3]),
        (r"e\z", &[1, 4]),
        (r"two\s+three", &[]),
        (r"\s$", &[3]),
        ("x*", &[1, 2, 3, 4]),
    ] {
        assert_eq!(lines(&model, pattern), expected, "{pattern}");
    }
}

#[test]
fn a_long_line_is_cut_around_its_match() {
    let line = format!("{} needle {}", "é".repeat(400_000), "é".repeat(1000));
    let model = model(&[("a/a.md", &format!("first\n{line}\n"))]);
    for pattern in ["needle", r" [a-z]{2,90}le ", r"\b\w+dle\b"] {
        let [found] = &read(&model, &regex(pattern)).unwrap().matches[..] else {
            panic!("{pattern}")
        };
        assert!(
            found.cut
                && found.line == 2
                && found.text.len() <= 500
                && found.text.contains("é needle é")
        );
    }
}

#[test]
fn a_pattern_that_cannot_be_matched_in_bounded_time_is_refused() {
    let rng = &mut StdRng::seed_from_u64(1);
    let line: String = (0..400_000).map(|_| if rng.random() { 'a' } else { 'b' }).collect();
    let model = model(&[("a/a.md", &line)]);
    for (pattern, reason) in [
        ("(a|b)*a(a|b){400}c", Reason::TooLarge),
        ("((a{100}){100}){100}", Reason::TooLarge),
        (&"a".repeat(1025), Reason::TooLarge),
        (r"(a)\1", Reason::Invalid),
        ("(", Reason::Invalid),
        ("a\nb", Reason::Invalid),
        ("", Reason::Invalid),
    ] {
        let error = read(&model, &regex(pattern)).unwrap_err();
        assert_eq!((error.reason(), error.field()), (reason, Some("pattern")), "{pattern}");
    }
    assert_eq!(lines(&model, "(a+)+c"), [0; 0]);
}
