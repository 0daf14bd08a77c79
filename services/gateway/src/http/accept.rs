//! Reads the `Accept` header.

use http::{HeaderMap, header::ACCEPT};

/// Whether the client ranks JSON above the route's `usual` media type, which starts with `text/`.
///
/// A tie goes to the usual type, because many libraries add `application/json` to every request
/// beside `*/*`.
pub(crate) fn prefers_json(headers: &HeaderMap, usual: &str) -> bool {
    let quality_of = |wanted: &str| {
        let lists = headers.get_all(ACCEPT).into_iter().filter_map(|list| list.to_str().ok());
        lists.flat_map(|list| list.split(',')).find_map(|range| {
            let mut parts = range.split(';').map(str::trim);
            parts.next().filter(|media_type| media_type.eq_ignore_ascii_case(wanted))?;
            let quality = parts.find_map(|part| part.strip_prefix(['q', 'Q'])?.strip_prefix('='));
            Some(quality.and_then(|quality| quality.parse::<f32>().ok()).unwrap_or(1.0))
        })
    };
    // The most specific range that covers a type gives its quality.
    quality_of("application/json").is_some_and(|json| {
        json > [usual, "text/*", "*/*"].into_iter().find_map(quality_of).unwrap_or(0.0)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_must_rank_above_the_usual_type() {
        for (accept, is_json) in [
            ("application/json", true),
            ("Application/JSON; charset=utf-8", true),
            ("application/json, */*;q=0.5", true),
            ("application/json, text/csv", true),
            ("text/plain;q=0.1, */*, application/json;q=0.2", true),
            ("application/json, text/plain, */*", false),
            ("application/json;q=0.9, text/*", false),
            ("application/json;q=0", false),
            ("*/*", false),
            ("", false),
        ] {
            let headers = HeaderMap::from_iter([(ACCEPT, accept.parse().unwrap())]);
            assert_eq!(prefers_json(&headers, "text/plain"), is_json, "{accept}");
        }
    }
}
