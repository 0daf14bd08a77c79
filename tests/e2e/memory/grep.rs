//! grep over HTTP.

use super::*;

/// Every page's matches, as address, line and text.
async fn all_matches(caller: &Client, mut request: Value) -> Vec<(String, u64, String)> {
    let mut found = Vec::new();
    loop {
        let page = caller.post("/v1/grep", request.clone()).await.ok().json();
        let matches = page["matches"].as_array().unwrap();
        assert!(matches.len() as u64 <= request["limit"].as_u64().unwrap_or(100));
        found.extend(
            matches.iter().map(|it| (address(it), it["line"].as_u64().unwrap(), text(&it["text"]))),
        );
        request["after"] = page["next"].clone();
        if request["after"].is_null() {
            return found;
        }
    }
}

#[tokio::test]
async fn grep_equals_a_plain_scan_of_the_export() {
    const PIECES: [&str; 12] =
        ["kiln", "Kiln", "a.b", "axb", "(", " ", "窑", "7", "\n", "\n", "\r\n", "\n---\n"];
    let (caller, rng) = (tenant().await, &mut StdRng::seed_from_u64(1));
    let random_text = |rng: &mut StdRng| {
        let pieces =
            *[0, 5, 40, 400].choose(rng).unwrap() * if rng.random_bool(0.02) { 40 } else { 1 };
        let text: String = (0..pieces).map(|_| *PIECES.choose(rng).unwrap()).collect();
        ["", "---\nkiln: a.b\n---\n"].choose(rng).unwrap().to_string() + &text
    };
    let name = |number: usize| format!("{}/{number}/index.md", ["a", "b"][number % 2]);
    caller.transact((0..200).map(|it| create(&name(it), &random_text(rng)))).await.ok();

    type Scan = fn(&str) -> bool;
    let cases: [(Value, Scan); 6] = [
        (json!({"pattern": "a.b("}), |line| line.contains("a.b(")),
        (json!({"pattern": "窑KILN", "ignoreCase": true}), |line| {
            line.to_lowercase().contains("窑kiln")
        }),
        (json!({"pattern": "^kiln.*7$", "regex": true}), |line| {
            line.starts_with("kiln") && line.ends_with('7')
        }),
        (json!({"pattern": r"7\s7", "regex": true}), |line| line.contains("7 7")),
        (json!({"pattern": "kiln: "}), |line| line.contains("kiln: ")),
        (json!({"pattern": "absent"}), |_| false),
    ];
    for (mut request, scan) in cases {
        caller.write(&name(rng.random_range(0..300)), &random_text(rng)).await.ok();
        let bundle = *["", "b"].choose(rng).unwrap();
        let mut expected = Vec::new();
        for (address, text) in export(&caller).await.iter().filter(|(it, _)| it.starts_with(bundle))
        {
            let lines = (1..).zip(text.lines()).filter(|(_, line)| scan(line));
            expected.extend(lines.map(|(number, line)| (address.clone(), number, line.to_owned())));
        }
        assert_eq!(expected.is_empty(), request["pattern"] == "absent");
        (request["limit"], request["bundle"]) = (json!([7, 33, 1000].choose(rng)), json!(bundle));
        assert_eq!(all_matches(&caller, request.clone()).await, expected, "{request}");
    }
}

#[tokio::test]
async fn grep_takes_filters_reads_the_past_and_marks_what_is_superseded() {
    let caller = tenant().await;
    let first = commit(&caller, create("a/old.md", "---\ncone: 6\n---\nport 80")).await;
    commit(&caller, create("a/new.md", "---\nsupersedes: old\n---\nport 443")).await;
    let request = json!({"pattern": "port", "filter": {"fields": {"cone": 6}}});
    let found = caller.post("/v1/grep", request).await.ok().json()["matches"].take();
    assert_eq!(
        (&found[0]["line"], &found[0]["supersededBy"], &found[1]),
        (&json!(4), &json!(["new"]), &Value::Null)
    );
    let past =
        caller.post(&format!("/v1/grep?at={first}"), json!({"pattern": "port"})).await.ok().text();
    assert!(
        past.contains("port 80") && !past.contains("443") && !past.contains("superseded"),
        "{past}"
    );
    for bad in [
        json!({"pattern": "(", "regex": true}),
        json!({"pattern": "a", "after": "b"}),
        json!({"pattern": "a", "limit": 0}),
    ] {
        caller.post("/v1/grep", bad).await.expect(400);
    }
}
