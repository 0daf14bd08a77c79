//! History and restore.

use super::*;

#[tokio::test]
async fn history_pages_from_the_newest_twenty_at_a_time() {
    let owner = tenant().await;
    let writer = colleague(&owner, &["--scope", "write", "--name", "ada"]).await;
    let mut receipts = Vec::new();
    for index in 0..22 {
        let change = create(&format!("notes/{index}.md"), "text");
        receipts.insert(0, writer.transact([change]).await.ok().json());
    }
    let first = owner.get("/v1/history").await.ok().json();
    let cursor = first["next"].as_str().unwrap();
    let last = owner.get("/v1/history").with(|it| it.query(&[("before", cursor), ("limit", "2")]));
    let last = last.await.ok().json();
    assert_eq!((first["revisions"].as_array().unwrap().len(), last.get("next")), (20, None));

    let items: Vec<_> =
        [&first, &last].iter().flat_map(|page| page["revisions"].as_array().unwrap()).collect();
    assert_eq!(items.len(), 22);
    for (index, (item, receipt)) in items.iter().zip(&receipts).enumerate() {
        let created = item["created"].as_str().unwrap();
        assert_eq!(format!("{:.3}", created.parse::<jiff::Timestamp>().unwrap()), created);
        let expected = json!({
            "revision": receipt["revision"], "parent": receipts.get(index + 1).map(|it| &it["revision"]),
            "snapshot": receipt["snapshot"], "created": created, "concepts": 22 - index,
            "bundles": ["notes"], "author": "ada", "message": null, "changeCount": 1,
            "changes": [{"bundle": "notes", "path": format!("{}.md", 21 - index), "before": null, "hash": receipt["documents"][0]["hash"]}],
        });
        assert_eq!(**item, expected);
    }
}

#[tokio::test]
async fn a_history_limit_runs_from_1_to_100() {
    let shop = shop().await;
    for limit in ["1", "100"] {
        shop.get(&format!("/v1/history?limit={limit}")).await.ok();
    }
    for limit in ["0", "101", "-1", "1.5", "many", "", "99999999999999999999"] {
        assert_refused(shop.get(&format!("/v1/history?limit={limit}")).await, 400, "limit");
    }
    assert_refused(shop.get("/v1/history?before=nonsense").await, 400, "before");
}

#[tokio::test]
async fn restore_publishes_all_of_an_older_state_as_a_new_commit() {
    let shop = shop().await;
    shop.write("sales/index.md", "- [Orders](orders.md)").await;
    let (old, documents) = (shop.revision().await, shop.get("/v1/export").await.text());
    let snapshot = shop.get("/v1/snapshot").await.json()["snapshot"].take();
    shop.delete("/v1/bundles/sales").await.ok();
    shop.write("ops/oncall.md", "Changed.").await;
    shop.write("new/a.md", "Added.").await;
    let earlier = shop.get("/v1/history").await.json()["revisions"].take();

    let request =
        json!({"revision": old, "expectedRevision": earlier[0]["revision"], "message": "Undo"});
    let done = shop.post("/v1/restore", request).await.ok().json();
    assert_eq!((&done["snapshot"], &done["bundles"]), (&snapshot, &json!(["ops", "sales"])));
    assert_eq!(shop.get("/v1/export").await.text(), documents);
    let now = shop.get("/v1/history").await.json()["revisions"].take();
    assert_eq!((&now[0]["revision"], &now[0]["message"]), (&done["revision"], &json!("Undo")));
    assert_eq!(now.as_array().unwrap()[1..], earlier.as_array().unwrap()[..]);
}

#[tokio::test]
async fn restore_needs_the_current_head_and_a_revision_of_this_tenant() {
    let (shop, other) = (shop().await, shop().await);
    let old = shop.revision().await;
    shop.write("new/a.md", "a").await;
    let current = shop.revision().await;

    let behind = shop.post("/v1/restore", json!({"revision": old, "expectedRevision": old})).await;
    assert_eq!(behind.expect(409).json(), json!({"code": "CONFLICT", "message": MOVED}));
    let foreign = json!({"revision": other.revision().await, "expectedRevision": current});
    assert_eq!(shop.post("/v1/restore", foreign).await.expect(409).json()["code"], "CONFLICT");
    let named = json!({"revision": old, "expectedRevision": current, "tenant": shop.tenant});
    assert_refused(shop.post("/v1/restore", named).await, 400, "tenant");
    assert_eq!(shop.revision().await, current);
}
