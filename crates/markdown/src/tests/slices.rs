use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::{body, compile, scraps};
use crate::{Matches, Slice, SliceRequest};

fn find<'a>(text: &'a str, phrase: &str, limit: Option<usize>) -> Slice<'a> {
    let request = SliceRequest { find: Some(phrase), limit, offset: 7, section: None };
    compile(text).slice(text, &request).unwrap()
}

#[test]
fn every_offset_and_limit_counts_characters_and_clamps() {
    let text = "ab🏺cd";
    for offset in (0..7).chain([usize::MAX]) {
        for limit in (0..7).chain([usize::MAX]) {
            let request = SliceRequest { offset, limit: Some(limit), ..SliceRequest::default() };
            let slice = compile(text).slice(text, &request).unwrap();
            assert_eq!(slice.text, text.chars().skip(offset).take(limit).collect::<String>());
            let start = offset.min(5);
            assert_eq!(
                (slice.start, slice.end, slice.total),
                (start, start + slice.text.chars().count(), 5)
            );
        }
    }
}

#[test]
fn pages_join_to_the_body_or_section() {
    let mut random = StdRng::seed_from_u64(1);
    for _ in 0..500 {
        let source = scraps(&mut random, 30);
        let (compiled, body) = (compile(&source), body(&source));
        let sections = compiled.sections().map(|section| (Some(section.name), section.chars));
        for (section, chars) in sections.chain([(None, 0..body.chars().count())]) {
            let limit = random.random_range(1..20);
            let pages = (0..chars.len()).step_by(limit).map(|offset| {
                let request = SliceRequest { section, offset, limit: Some(limit), find: None };
                compiled.slice(body, &request).unwrap().text
            });
            let expected: String = body.chars().take(chars.end).skip(chars.start).collect();
            assert_eq!(pages.collect::<String>(), expected, "{source:?}");
        }
    }
}

#[test]
fn find_centres_the_first_match_in_the_window() {
    let text = format!("{}customer_id{}Customer_ID...", "é".repeat(212), "x".repeat(239));
    let slice = find(&text, "customer_id", Some(120));
    assert_eq!((slice.start, slice.end, slice.total), (158, 278, 476));
    assert_eq!(slice.matches, Some(Matches { offsets: vec![212, 462], count: 2 }));
    assert_eq!(find(&text, "_id.", Some(120)).start, 356);
    assert_eq!(find(&text, "customer_id", Some(4)).text, "cust");
    assert_eq!(find(&text, "customer_id", Some(usize::MAX)).text, text);
}

#[test]
fn find_ignores_case_without_shifting_offsets() {
    for (text, phrase, at) in [
        ("İstanbul, then Kiln", "kiln", 15),
        ("to İstanbul", "istanbul", 3),
        ("ẞ ΟΔΟΣ", "οδος", 2),
        ("a.b (C*)", "(c*", 4),
    ] {
        assert_eq!(find(text, phrase, None).matches.unwrap().offsets, [at], "{text}");
    }
}

#[test]
fn find_lists_twenty_matches_that_do_not_overlap_and_counts_all() {
    let matches = find(&"a".repeat(101), "aa", None).matches.unwrap();
    assert_eq!(matches, Matches { offsets: (0..40).step_by(2).collect(), count: 50 });
}

#[test]
fn find_without_a_match_is_empty() {
    let expected =
        Slice { text: "", start: 0, end: 0, total: 4, matches: Some(Matches::default()) };
    assert_eq!(find("clay", "kiln", None), expected);
}
