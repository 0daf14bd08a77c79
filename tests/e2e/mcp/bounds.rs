//! No answer passes 36,000 bytes, which `call` checks, and a cut one leads to the rest.

use commonplace_harness::create;

use super::*;

/// Characters of one to four bytes.
const LETTERS: [&str; 4] = ["a", "é", "釉", "🏺"];

/// The word after `name` in the note at the top of `page`.
fn noted<'a>(page: &'a str, name: &str) -> Option<&'a str> {
    let rest = page.lines().next()?.split_once(&format!(" {name} "))?.1;
    rest.split(|letter: char| !letter.is_ascii_hexdigit()).next()
}

/// Follows the notes to the last page, as a model does. `meanwhile` runs after the first.
async fn pages(
    caller: &Client,
    tool: &str,
    mut arguments: Value,
    meanwhile: impl Future,
) -> Vec<String> {
    let mut pages = vec![call(caller, tool, arguments.clone()).await.unwrap()];
    meanwhile.await;
    while let Some(page) = pages.last()
        && let Some(offset) = noted(page, "offset")
    {
        arguments["offset"] = offset.parse::<u64>().unwrap().into();
        if let Some(revision) = noted(page, "revision") {
            arguments["revision"] = revision.into();
        }
        pages.push(call(caller, tool, arguments.clone()).await.unwrap());
    }
    pages
}

/// What follows the first `@@` line of `page`.
fn framed(page: &str) -> &str {
    page.split_once("@@ ").unwrap().1.split_once('\n').unwrap().1
}

fn rows(table: &str) -> Vec<&str> {
    let lines = table.lines().skip_while(|line| line.starts_with('#')).skip(1);
    lines.filter(|line| line.contains('\t')).collect()
}

async fn tenant_of_notes(count: usize) -> Client {
    let caller = Cluster::shared().await.tenant().await;
    let line = |index| {
        let content = format!("Kiln note {index} {}", "釉薬🏺 ".repeat(100));
        let note = json!({"bundle": "notes", "path": format!("{index}.md"), "content": content});
        format!("{note}\n")
    };
    let lines: String = (0..count).map(line).chain(["{\"commit\":true}".into()]).collect();
    caller.request(reqwest::Method::POST, "/v1/import").body(lines).await.ok();
    caller
}

#[tokio::test]
async fn the_manifest_comes_in_pages_of_one_revision_that_miss_no_row() {
    let caller = tenant_of_notes(1000).await;
    let whole = caller.get("/v1/manifest").await.text();
    let resource = rpc(&caller, "/mcp", "resources/read", json!({"uri": "okf://manifest"})).await;
    let pages = pages(&caller, "manifest", json!({}), caller.remove("notes/0.md")).await;
    assert!(pages.len() > 2 && resource.json()["result"]["contents"][0]["text"] == pages[0]);
    assert!(pages.iter().flat_map(|page| rows(page)).eq(rows(&whole)));
    let note = pages[0].lines().next().unwrap().strip_prefix("# ").unwrap();
    assert!(pages[0].ends_with(&format!("[{note}]")));

    // Without a revision, an offset counts in the newest.
    let newest = call(&caller, "manifest", json!({"offset": 990})).await.unwrap();
    assert_eq!(rows(&newest), rows(&whole)[991..]);
}

#[tokio::test]
async fn many_hits_passages_or_ids_are_cut_with_a_note_at_both_ends() {
    let caller = tenant_of_notes(1000).await;
    let ids: Vec<_> = (0..300).map(|index| index.to_string()).collect();
    for (tool, arguments, note) in [
        ("search", json!({"query": "kiln", "k": 1000}), "cut after the best"),
        ("context", json!({"query": "kiln", "budget": 200_000}), "budget was cut"),
        ("context", json!({"query": "kiln", "budget": 20_000}), "budget was cut"),
        ("get", json!({"ids": ids}), "left out for size"),
    ] {
        let text = call(&caller, tool, arguments).await.unwrap();
        assert!(text.len() > 20_000, "{tool} gave only {} bytes", text.len());
        assert_mentions(text.lines().next().unwrap(), &[note]);
        assert_mentions(text.lines().last().unwrap(), &[note]);
    }
    let slivers = call(&caller, "get", json!({"ids": ids, "limit": 1})).await.unwrap();
    assert_mentions(&slivers, &["@@ 99 ", "another call: 100, 101", "and 160 more"]);
}

#[tokio::test]
async fn get_stops_at_15000_characters_a_concept_and_at_a_page_in_all() {
    let caller = Cluster::shared().await.tenant().await;
    for id in ["a", "b", "c"] {
        caller.write(&format!("notes/{id}.md"), &"x".repeat(70_000)).await;
    }
    let (text, revision) = ("x".repeat(15_000), caller.revision().await);
    let note = format!("[a goes on: get it with offset 15000 and revision {revision}]\n");
    let framed = format!("@@ a [0..15000 of 70000]\n{text}\n");
    let one = call(&caller, "get", json!({"ids": "a"})).await.unwrap();
    assert_eq!(one, format!("{note}{framed}{note}"));
    let chosen = call(&caller, "get", json!({"ids": "a", "limit": 15_000})).await.unwrap();
    assert_eq!(chosen, format!("{framed}{note}"));
    let all = call(&caller, "get", json!({"ids": ["a", "b", "c"]})).await.unwrap();
    assert_mentions(&all, &[&format!("with revision {revision} in another call: c]")]);
}

#[tokio::test]
async fn the_pages_of_get_and_read_join_to_the_version_that_the_first_showed() {
    let caller = Cluster::shared().await.tenant().await;
    for letter in LETTERS {
        let content: String =
            (0..2500).map(|line| format!("{line} {}|", letter.repeat(25))).collect();
        for (tool, arguments) in [
            ("get", json!({"ids": "long"})),
            ("get", json!({"ids": "long", "limit": 1_000_000})),
            ("read", json!({"id": "long"})),
            ("read", json!({"bundle": "notes", "path": "long.md"})),
        ] {
            caller.write("notes/long.md", &content).await;
            let pages = pages(&caller, tool, arguments, caller.remove("notes/long.md")).await;
            let joined: String =
                pages.iter().flat_map(|page| framed(page).lines().next()).collect();
            assert!(pages.len() > 2 && joined == content, "{tool} of {letter}");
        }
    }
}

#[tokio::test]
async fn a_window_of_find_that_is_too_large_narrows_round_its_match() {
    let caller = Cluster::shared().await.tenant().await;
    caller.write("notes/long.md", &format!("{0} celadon {0}", "🏺".repeat(30_000))).await;
    let find = json!({"ids": "long", "find": "celadon", "limit": 30_000});
    let found = call(&caller, "get", find).await.unwrap();
    assert!(found.starts_with("[long goes on: get it without find"));
    assert_mentions(&found, &["🏺 celadon 🏺", "1 matched, at offsets [30001]"]);
}

#[tokio::test]
async fn a_large_document_is_written_whole_and_an_offset_alone_reads_on() {
    let caller = Cluster::shared().await.tenant().await;
    let content = format!("```\n{}{}", "🏺".repeat(70_000), " ".repeat(5 << 20));
    let write = json!({"bundle": "notes", "path": "large.md", "content": content});
    call(&caller, "write", write).await.unwrap();

    let first = call(&caller, "read", json!({"id": "large"})).await.unwrap();
    assert!(first.starts_with("[only a part: change it with edit, not write."));
    let offset: u64 = noted(&first, "offset").unwrap().parse().unwrap();
    let second = call(&caller, "read", json!({"id": "large", "offset": offset})).await.unwrap();
    assert!([framed(&first), framed(&second)].concat() == content[..64_000]);
}

#[tokio::test]
async fn a_later_page_of_an_erased_revision_says_to_start_again() {
    let studio = studio().await;
    let revision = studio.revision().await;
    studio.write("studio/kiln.md", "Mended.").await;
    studio.post("/v1/redact", json!({"bundle": "studio", "path": "kiln.md"})).await.ok();
    for (tool, mut arguments) in [
        ("manifest", json!({})),
        ("get", json!({"ids": "kiln"})),
        ("read", json!({"id": "kiln"})),
        ("read", json!({"bundle": "studio", "path": "kiln.md"})),
    ] {
        (arguments["offset"], arguments["revision"]) = (json!(1), json!(revision));
        let refusal = call(&studio, tool, arguments).await.unwrap_err();
        assert_mentions(&refusal, &["without offset and revision"]);
    }
}

#[tokio::test]
async fn long_names_do_not_carry_a_report_or_a_refusal_past_the_bound() {
    let caller = Cluster::shared().await.tenant().await;
    let name = "釉".repeat(80);
    let ids: Vec<_> = (0..100).map(|n| format!("{name}/{name}/{name}/{name}/{n}.md")).collect();
    let content: String = (0..30).map(|n| format!("# {name}{n}\n[gone](gone{n}.md)\n")).collect();
    let changes = json!({"changes": Vec::from_iter(ids.iter().map(|id| create(id, &content)))});
    let report = call(&caller, "transact", changes.clone()).await.unwrap();
    assert_mentions(&report, &["more documents are not listed", "more warnings are not listed"]);

    let other = Cluster::shared().await.caller(&caller.tenant, &["--scope", "write"]).await;
    assert_mentions(&call(&other, "transact", changes).await.unwrap_err(), &["Nothing changed"]);
    let sectionless = call(&caller, "get", json!({"ids": ids, "section": "Absent"})).await;
    assert_mentions(&sectionless.unwrap_err(), &["Its sections", "in these either"]);
    let slivers = call(&caller, "get", json!({"ids": ids, "limit": 1})).await.unwrap();
    assert!(slivers.starts_with("[left out for size"));
}

#[tokio::test]
async fn a_history_of_long_messages_stays_json_and_misses_no_revision() {
    let caller = Cluster::shared().await.tenant().await;
    for index in 0..40 {
        let changes = [create(&format!("notes/{index}.md"), "x")];
        caller
            .post("/v1/transact", json!({"changes": changes, "message": "🏺".repeat(300)}))
            .await
            .ok();
    }
    let first = call(&caller, "history", json!({"limit": 100})).await.unwrap();
    assert!(first.starts_with("{\"cut\":"));
    let first: Value = serde_json::from_str(&first).unwrap();
    let second = call(&caller, "history", json!({"limit": 100, "before": first["next"]})).await;
    let second: Value = serde_json::from_str(&second.unwrap()).unwrap();
    let listed = [&first, &second].map(|page| page["revisions"].as_array().unwrap()).into_iter();
    assert!(listed.flatten().map(|entry| entry["concepts"].as_u64().unwrap()).eq((1..=40).rev()));
}

#[tokio::test]
async fn engrams_that_swell_as_json_are_listed_and_read_within_the_bound() {
    let caller = Cluster::shared().await.tenant().await;
    let json_of = |page: &str| serde_json::from_str::<Value>(page.split_once('\n').unwrap().1);
    let (mut content, mut posted) = (String::new(), String::new());
    for index in 0..20 {
        content = format!("swollen {index} {}", "🏺\u{1}\u{1}\u{1}\u{1}".repeat(2000));
        posted = call(&caller, "engram_post", json!({"content": content})).await.unwrap();
    }
    let list = call(&caller, "engram_search", json!({"query": "swollen"})).await.unwrap();
    assert_eq!(json_of(&list).unwrap()["items"].as_array().unwrap().len(), 20);

    let pages =
        pages(&caller, "engram_get", json!({"id": posted.rsplit(' ').next()}), async {}).await;
    let parts =
        pages.iter().map(|page| json_of(page).unwrap()["content"].as_str().unwrap().to_owned());
    assert!(pages.len() == 2 && parts.collect::<String>() == content);
}
