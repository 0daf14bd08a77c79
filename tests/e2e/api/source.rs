//! Single documents and their preconditions.

use super::*;

const NOTE: &str = "/v1/source/notes/deep/note.md";

#[tokio::test]
async fn a_document_is_created_replaced_and_deleted_each_as_a_commit() {
    let caller = tenant().await;
    let created = caller.put(NOTE, "abc").header("if-none-match", "*").await.expect(204);
    assert_eq!(created.header("etag"), format!("\"{HASH_OF_ABC}\""));
    let read = caller.get(NOTE).await.ok();
    assert_eq!((read.text(), read.header("etag")), ("abc".into(), created.header("etag")));
    assert_eq!(read.header("content-type"), "text/markdown; charset=utf-8");

    let replaced =
        caller.put(NOTE, "def").header("if-match", read.header("etag")).await.expect(204);
    assert_eq!(
        caller.post("/v1/get", json!({"ids": ["note"]})).await.json()["note"]["text"],
        "def"
    );
    let deleted = caller.delete(NOTE).header("if-match", replaced.header("etag")).await.expect(204);
    assert!(!deleted.headers.contains_key("etag"));
    caller.get(NOTE).await.expect(404);
    assert_eq!(caller.get("/v1/history").await.json()["revisions"].as_array().unwrap().len(), 3);

    let past = format!("{NOTE}?at={}", created.header("x-revision"));
    assert_eq!(caller.get(&past).await.ok().text(), "abc");
    caller.post("/v1/redact", json!({"bundle": "notes", "path": "deep/note.md"})).await.ok();
    caller.get(&past).await.expect(410);
    let listing = caller.get(&format!("/v1/source?at={}", created.header("x-revision"))).await.ok();
    assert_eq!((listing.json(), listing.header("x-redacted")), (json!([]), "1".into()));
}

#[tokio::test]
async fn a_failed_precondition_is_a_plain_412_and_a_missing_one_428() {
    let caller = tenant().await;
    let tag = caller.put(NOTE, "abc").header("if-none-match", "*").await.ok().header("etag");
    let before = caller.revision().await;
    let absent = "/v1/source/notes/absent.md";
    let stale = format!("\"{}\"", "1".repeat(64));
    for (request, message) in [
        (caller.put(NOTE, "x").header("if-none-match", "*"), "concept already exists"),
        (caller.put(NOTE, "x").header("if-match", &stale), "concept changed since it was read"),
        (caller.put(NOTE, "x").header("if-match", "\"old\""), "concept changed since it was read"),
        (
            caller.put(NOTE, "x").header("if-match", format!("W/{tag}")),
            "concept changed since it was read",
        ),
        (caller.put(absent, "x").header("if-match", &tag), "concept does not exist"),
        (caller.delete(NOTE).header("if-match", &stale), "concept changed since it was read"),
        (caller.delete(absent).header("if-match", &tag), "concept does not exist"),
    ] {
        let reply = request.await;
        assert_eq!(
            (reply.text(), reply.header("x-revision")),
            (format!("{message}{RETRY}"), before.clone())
        );
        assert_refused(reply, 412, message);
    }
    for request in [
        caller.put(NOTE, "x"),
        caller.put(NOTE, "x").header("if-match", "*"),
        caller.put(NOTE, "x").header("if-none-match", &stale),
        caller.delete(NOTE),
        caller.delete(NOTE).header("if-none-match", "*"),
    ] {
        assert_refused(request.await, 428, "If-Match");
    }
    let both = caller.put(NOTE, "x").header("if-match", &tag).header("if-none-match", "*");
    assert_refused(both.await, 400, "If-Match");
    assert_eq!(caller.revision().await, before);
}

#[tokio::test]
async fn text_and_names_are_kept_exactly() {
    let caller = tenant().await;
    let text = "\u{feff}---\r\ntitle: Kilns: a primer\r\n---\r\n\0 🏺 cafe\u{301}  \r";
    let longest = format!("{}.md", "p".repeat(1021));
    let names = [
        ("wet%20clay.md", "wet clay.md"),
        ("wet%2520clay.md", "wet%20clay.md"),
        ("a+b%3F%23.MD", "a+b?#.MD"),
        ("..md", "..md"),
        ("釉薬/cafe\u{301}.md", "釉薬/cafe\u{301}.md"),
        (&longest, &longest),
    ];
    for (in_url, _) in names {
        caller.write(&format!("My%20Notes/{in_url}"), text).await;
        assert_eq!(caller.get(&format!("/v1/source/My%20Notes/{in_url}")).await.ok().text(), text);
    }
    let listing = caller.get("/v1/source").await.ok().json();
    let listed: Vec<_> =
        listing.as_array().unwrap().iter().map(|it| it["path"].as_str().unwrap()).collect();
    let mut paths = names.map(|(_, path)| path);
    paths.sort_unstable();
    assert_eq!((listed, &listing[0]["bundle"]), (paths.to_vec(), &json!("My Notes")));
}

#[tokio::test]
async fn a_bad_name_or_bytes_that_are_not_utf8_are_refused() {
    let caller = tenant().await;
    let long = format!("b/{}.md", "p".repeat(1022));
    for (address, field) in [
        ("b/note.txt", "path"),
        ("b/a//b.md", "path"),
        ("b/a%2F..%2Fb.md", "path"),
        ("b/.%2Fb.md", "path"),
        ("b/a%5Cb.md", "path"),
        ("b/a%09b.md", "path"),
        (&long, "path"),
        ("a%2Fb/c.md", "bundle"),
        ("a%0Ab/c.md", "bundle"),
    ] {
        let put = caller.put(&format!("/v1/source/{address}"), "x").header("if-none-match", "*");
        let reply = put.await.expect(400);
        assert!(reply.text().starts_with(field), "{}", reply.text());
    }
    assert_refused(
        caller.put(NOTE, &b"caf\xe9"[..]).header("if-none-match", "*").await,
        400,
        "UTF-8",
    );
    assert!(caller.history().await.is_empty());
}

#[tokio::test]
async fn the_listing_has_sizes_hashes_and_ids_but_no_id_for_navigation() {
    let caller = tenant().await;
    let index = caller.write("notes/index.md", "- [é](a.md)").await.header("etag").replace('"', "");
    caller.write("notes/a.md", "abc").await;
    assert_eq!(
        commonplace_harness::without_stamps(caller.get("/v1/source").await.ok().json()),
        json!([
            {"bundle": "notes", "path": "a.md", "bytes": 3, "hash": HASH_OF_ABC, "id": "a"},
            {"bundle": "notes", "path": "index.md", "bytes": 12, "hash": index},
        ])
    );
}

#[tokio::test]
async fn deleting_a_bundle_is_one_commit_that_spares_the_others() {
    let shop = shop().await;
    let before = shop.revision().await;
    shop.delete("/v1/bundles/sales").await.expect(204);
    let newest = shop.get("/v1/history").await.json()["revisions"][0].take();
    assert_eq!((&newest["parent"], &newest["bundles"]), (&json!(before), &json!(["ops"])));
    assert_eq!(shop.get("/v1/snapshot").await.json()["concepts"], 1);
}

#[tokio::test]
async fn a_document_holds_16_mib_and_an_answer_64() {
    let caller = tenant().await;
    // A fenced block is the quickest text to compile, and this one has no words to index.
    let largest =
        format!("```\n{}", format!("{}\n", " ".repeat(4095)).repeat(4096))[..16 << 20].to_owned();
    let over = caller.put(NOTE, format!("{largest}x")).header("if-none-match", "*");
    assert_refused(over.await, 413, "16 MiB");
    caller.put(NOTE, largest.clone()).header("if-none-match", "*").await.expect(204);
    assert!(caller.get(NOTE).await.ok().body == largest.as_bytes());

    for name in ["b", "c", "d"] {
        caller
            .put(&format!("/v1/source/notes/{name}.md"), largest.clone())
            .header("if-none-match", "*")
            .await
            .ok();
    }
    caller.write("notes/e.md", "x").await;
    let all = caller.post("/v1/get", json!({"ids": ["note", "b", "c", "d"]})).await.ok();
    assert!(all.body.len() > 64 << 20);
    let more = caller.post("/v1/get", json!({"ids": ["note", "b", "c", "d", "e"]})).await;
    assert_refused(more, 413, "64 MiB");
}

#[tokio::test]
async fn a_part_of_a_document_is_never_stored_as_the_whole() {
    let tenant = Cluster::shared().await.tenant().await;
    let etag = tenant.write("b/a.md", "whole").await.header("etag");
    let part = tenant.request(reqwest::Method::PUT, "/v1/source/b/a.md").body("w");
    part.header("if-match", etag).header("content-range", "bytes 0-0/5").await.expect(400);
    assert_eq!(tenant.read("b/a.md").await, "whole");
}
