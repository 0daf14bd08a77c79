//! No answer is unbounded, and a cut one leads to the rest.

use super::*;

/// The number that follows the last `offset ` in a note.
fn next_offset(text: &str) -> Option<u64> {
    let digits = text.rsplit_once("offset ")?.1.split(|c: char| !c.is_ascii_digit()).next()?;
    digits.parse().ok()
}

#[tokio::test]
async fn the_manifest_of_5000_notes_comes_in_pages_that_miss_no_row() {
    let caller = Cluster::shared().await.tenant().await;
    let line = |index| {
        let content = format!("Note {index} on the firing of stoneware in a small electric kiln.");
        format!(
            "{}\n",
            json!({"bundle": "notes", "path": format!("{index}.md"), "content": content})
        )
    };
    let lines: String = (0..5000).map(line).chain(["{\"commit\":true}".into()]).collect();
    caller.request(reqwest::Method::POST, "/v1/import").body(lines).await.ok();
    let rows = |table: &str| -> Vec<String> {
        table.lines().skip(3).filter(|line| line.contains('\t')).map(Into::into).collect()
    };

    let (mut seen, mut offset) = (Vec::new(), Some(0));
    while let Some(skip) = offset {
        let page = call(&caller, "manifest", json!({"offset": skip})).await.unwrap();
        assert!(page.len() < 61_000);
        seen.extend(rows(&page));
        offset = next_offset(&page);
    }
    assert!(seen.len() == 5000 && seen == rows(&caller.get("/v1/manifest").await.text()));

    let found = call(&caller, "search", json!({"query": "kiln", "k": 1000})).await.unwrap();
    assert!(found.len() < 61_000);
    assert_mentions(&found, &["[cut after the best"]);
    let ids: Vec<_> = (0..300).map(|index| index.to_string()).collect();
    let many = call(&caller, "get", json!({"ids": ids})).await.unwrap();
    assert_mentions(&many, &["@@ 99\n", "another call: 100, 101", "and 160 more"]);
}

#[tokio::test]
async fn get_stops_at_15000_characters_a_concept_and_at_a_page_in_all() {
    let caller = Cluster::shared().await.tenant().await;
    let ids = ["a", "b", "c", "d", "e"];
    for id in ids {
        caller.write(&format!("notes/{id}.md"), &"é".repeat(70_000)).await;
    }
    let one = call(&caller, "get", json!({"ids": "a"})).await.unwrap();
    let text = "é".repeat(15_000);
    assert_eq!(
        one,
        format!("@@ a [0..15000 of 70000]\n{text}\n[a goes on: get it with offset 15000]\n")
    );
    let all = call(&caller, "get", json!({"ids": ids})).await.unwrap();
    assert_mentions(&all, &["another call: e]"]);
    let greedy = call(&caller, "get", json!({"ids": "a", "limit": 1_000_000})).await.unwrap();
    assert_eq!(next_offset(&greedy), Some(60_000));
}

#[tokio::test]
async fn a_large_document_is_written_whole_and_read_in_exact_parts() {
    let caller = Cluster::shared().await.tenant().await;
    let content = format!("```\n{}{}", "🏺".repeat(70_000), " ".repeat(5 << 20));
    let place =
        |more: (&str, Value)| json!({"bundle": "notes", "path": "large.md", more.0: more.1});
    call(&caller, "write", place(("content", json!(content)))).await.unwrap();

    let first = call(&caller, "read", place(("offset", Value::Null))).await.unwrap();
    assert!(first.contains("with edit, not write"));
    let second =
        call(&caller, "read", place(("offset", json!(next_offset(&first))))).await.unwrap();
    let source = |part: &str| {
        part.split_once("@@ source [").unwrap().1.split_once('\n').unwrap().1.to_owned()
    };
    assert!(source(&first) + &source(&second) == content.chars().take(120_000).collect::<String>());
}
