//! A slice holds exactly the characters that it says it does.
#![no_main]

use commonplace_markdown::{Compiled, SliceRequest};

type Input<'a> = (u8, Option<u8>, Option<&'a str>, Option<&'a str>, &'a str);

libfuzzer_sys::fuzz_target!(|input: Input<'_>| {
    let (offset, limit, section, find, source) = input;
    let compiled = Compiled::new("a.md", source);
    let body = &source[compiled.body_start()..];
    let request =
        SliceRequest { section, offset: offset.into(), limit: limit.map(Into::into), find };
    let Some(slice) = compiled.slice(body, &request) else { return };

    let origin = section.and_then(|name| compiled.section(name)).map_or(0, |s| s.chars.start);
    let expected: String =
        body.chars().take(origin + slice.end).skip(origin + slice.start).collect();
    assert_eq!(slice.text, expected);
    assert!(slice.start <= slice.end && slice.end <= slice.total);
    assert!(slice.matches.unwrap_or_default().offsets.iter().all(|&at| at < slice.total));
});
