//! Transactions, and `sync`.

use super::*;

#[tokio::test]
async fn a_batch_is_one_revision_that_the_next_read_sees() {
    let shop = shop().await;
    let hash = shop.hash("ops/oncall.md").await;
    let before = shop.revision().await;
    let changes = json!([
        create("notes/a.md", "abc"),
        {"operation": "delete", "bundle": "ops", "path": "oncall.md", "replaces": hash},
    ]);
    let body = json!({"changes": changes, "expectedRevision": before, "message": "Tidy"});
    let done = shop.post("/v1/transact", body).await.ok().json();

    let snapshot = shop.get("/v1/snapshot").await.json();
    assert!(is_digest(&done["revision"]));
    for field in ["revision", "snapshot", "concepts"] {
        assert_eq!(done[field], snapshot[field], "{field}");
    }
    assert_eq!(done["bundles"], json!(["notes", "sales"]));
    let documents = done["documents"].as_array().unwrap();
    assert!(documents.contains(&json!({"bundle": "notes", "path": "a.md", "hash": HASH_OF_ABC})));
    assert!(documents.contains(&json!({"bundle": "ops", "path": "oncall.md", "hash": null})));
    let newest = shop.get("/v1/history").await.json()["revisions"][0].take();
    assert_eq!((&newest["parent"], &newest["message"]), (&json!(before), &json!("Tidy")));
}

#[tokio::test]
async fn one_failed_precondition_publishes_nothing_and_answers_a_code() {
    let caller = tenant().await;
    caller.write("notes/a.md", "abc").await;
    let (before, stale) = (caller.revision().await, "1".repeat(64));
    let delete =
        |path| json!({"operation": "delete", "bundle": "notes", "path": path, "replaces": stale});
    for (failing, message, hash) in [
        (create("notes/a.md", "x"), "concept already exists", json!(HASH_OF_ABC)),
        (delete("a.md"), "concept changed since it was read", json!(HASH_OF_ABC)),
        (delete("z.md"), "concept does not exist", Value::Null),
    ] {
        let conflicts = json!([{"bundle": "notes", "path": failing["path"], "hash": hash}]);
        let reply = caller.transact([create("notes/fine.md", "x"), failing]).await.expect(409);
        assert_eq!(reply.header("content-type"), "application/json;charset=utf-8");
        let message = format!("{message}{RETRY}");
        assert_eq!(
            reply.json(),
            json!({"code": "CONFLICT", "message": message, "conflicts": conflicts})
        );
    }
    let behind = json!({"changes": [create("notes/fine.md", "x")], "expectedRevision": stale});
    let reply = caller.post("/v1/transact", behind).await.expect(409);
    assert_eq!(reply.json(), json!({"code": "CONFLICT", "message": MOVED}));
    assert_eq!(caller.revision().await, before);
}

#[tokio::test]
async fn a_malformed_batch_is_refused_by_field() {
    let caller = tenant().await;
    let with = |field: &str, value: Value| {
        let mut change = create("notes/b.md", "b");
        change[field] = value;
        json!({"changes": [create("notes/a.md", "a"), change]})
    };
    for (body, field) in [
        (json!({}), "changes"),
        (json!({"changes": []}), "changes"),
        (json!({"changes": [create("notes/a.md", "a")], "tenant": caller.tenant}), "tenant"),
        (with("tenant", json!("other")), "changes[1].tenant"),
        (with("operation", json!("upsert")), "changes[1].operation"),
        (with("operation", json!("delete")), "changes[1].replaces"),
        (with("operation", json!("edit")), "changes[1].edits"),
        (with("operation", json!("move")), "changes[1].to"),
        (with("content", Value::Null), "changes[1].content"),
        (with("content", json!(7)), "changes[1].content"),
        (with("bundle", json!("")), "changes[1].bundle"),
        (with("path", json!("../b.md")), "changes[1].path"),
        (with("path", json!("/b.md")), "changes[1].path"),
        (with("path", json!("a.md")), "a.md"),
    ] {
        assert_refused(caller.post("/v1/transact", body).await, 400, field);
    }
    assert!(caller.history().await.is_empty());
    caller.post("/v1/transact", with("tenant", Value::Null)).await.ok();
}

#[tokio::test]
async fn a_thousand_changes_of_16_mib_commit_and_one_more_of_either_does_not() {
    let caller = tenant().await;
    let batch = |count: usize, bytes: usize| -> Vec<_> {
        let size = |index| bytes / count + if index == 0 { bytes % count } else { 0 };
        // Every byte but the first few needs an escape, so the JSON is twice the text.
        let text = |index| format!("```\n{index:04}{}", "\t".repeat(size(index) - 8));
        (0..count).map(|index| create(&format!("bulk/{index}.md"), &text(index))).collect()
    };
    assert_refused(caller.transact(batch(1000, (16 << 20) + 1)).await, 413, "16 MiB");
    assert_refused(caller.transact(batch(1001, 20_000)).await, 413, "1,000 changes");
    assert_refused(caller.transact(batch(5000, 90_000)).await, 413, "1,000 changes");
    assert!(caller.history().await.is_empty());

    assert_eq!(caller.transact(batch(1000, 16 << 20)).await.ok().json()["concepts"], 1000);
    let listing = caller.get("/v1/source").await.json();
    let stored = listing.as_array().unwrap().iter().map(|it| it["bytes"].as_u64().unwrap());
    assert_eq!(stored.sum::<u64>(), 16 << 20);

    // The limit is on the text that results, however short the request.
    let append = |index| json!({"operation": "edit", "bundle": "bulk", "path": format!("{index}.md"), "edits": [{"append": "x"}]});
    assert_refused(caller.transact((0..1000).map(append)).await, 413, "16 MiB");
}

#[tokio::test]
async fn a_transaction_holds_a_thousand_edits() {
    let caller = tenant().await;
    caller.write("notes/a.md", "a\n").await;
    let edit =
        |edits| [json!({"operation": "edit", "bundle": "notes", "path": "a.md", "edits": edits})];
    let appends = |count| json!(vec![json!({"append": "x"}); count]);
    assert_refused(caller.transact(edit(appends(1001))).await, 413, "1,000 edits");
    assert_refused(caller.transact(edit(json!([{"old": "a"}]))).await, 400, "changes[0].edits[0]");
    caller.transact(edit(appends(1000))).await.ok();
    assert_eq!(caller.get("/v1/source/notes/a.md").await.text().matches('x').count(), 1000);
}

#[tokio::test]
async fn a_write_that_changes_nothing_is_still_a_revision() {
    let caller = tenant().await;
    let first = caller.transact([create("notes/a.md", "abc")]).await.ok().json();
    let mut same = create("notes/a.md", "abc");
    same["replaces"] = json!(HASH_OF_ABC);
    let second = caller.transact([same]).await.ok().json();
    assert!(first["revision"] != second["revision"] && first["snapshot"] == second["snapshot"]);
}

#[tokio::test]
async fn transact_lists_a_hundred_diagnostics_and_sync_all_without_committing() {
    let caller = tenant().await;
    let untyped = |index| create(&format!("notes/{index}.md"), "No type.");
    caller.transact((0..120).map(untyped)).await.ok();
    let broken = create("notes/z.md", "---\ntype: Note\n---\n[gone](gone.md)");
    let mut done = caller.transact([broken]).await.ok().json();
    let listed = done["diagnostics"].take();
    assert_eq!((listed.as_array().unwrap().len(), &done["diagnosticCount"]), (100, &json!(121)));
    let warning = json!({"level": "warn", "bundle": "notes", "path": "z.md", "line": 4,
        "message": "unresolved link \"gone.md\""});
    assert_eq!((&listed[0], &listed[1]["level"]), (&warning, &json!("info")));

    let mut synced = caller.request(reqwest::Method::POST, "/v1/sync").await.ok().json();
    let all = synced["diagnostics"].take();
    assert_eq!((all.as_array().unwrap().len(), &all[0]), (121, &warning));
    done.as_object_mut().unwrap().remove("documents");
    assert_eq!(synced, done);
    assert_eq!(caller.revision().await, done["revision"]);
}
