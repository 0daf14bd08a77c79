use commonplace_harness::{Client, Cluster, change, create};
use serde_json::{Value, json};

pub(super) async fn relocation(tenant: &Client, from: &str, to: &str) -> Value {
    let (bundle, path) = to.split_once('/').unwrap();
    let fields =
        json!({"replaces": tenant.hash(from).await, "to": {"bundle": bundle, "path": path}});
    change("move", from, fields)
}

#[tokio::test]
async fn a_move_rewrites_links_to_it_and_from_it_in_the_same_commit() {
    let tenant = Cluster::shared().await.tenant().await;
    let documents = [
        create("v/a.md", "[[Kiln#Cones|heat]]"),
        create("v/Kiln.md", "See [a](a.md)."),
        create("v/other.md", "`[[Kiln]]`"),
    ];
    tenant.transact(documents).await.ok();
    let moved = relocation(&tenant, "v/Kiln.md", "v/tools/Oven.md").await;
    let answer = tenant.transact([moved, create("v/new.md", "[k](Kiln.md)")]).await.ok().json();

    assert_eq!(tenant.read("v/a.md").await, "[[Oven#Cones|heat]]");
    assert_eq!(tenant.read("v/tools/Oven.md").await, "See [a](../a.md).");
    assert_eq!(tenant.read("v/new.md").await, "[k](tools/Oven.md)");
    assert_eq!(tenant.read("v/other.md").await, "`[[Kiln]]`");
    tenant.get("/v1/source/v/Kiln.md").await.expect(404);
    assert_eq!(answer["documents"].as_array().unwrap().len(), 4);
    assert_eq!(tenant.history().await.len(), 2);
}

#[tokio::test]
async fn two_documents_that_link_to_each_other_move_together() {
    let tenant = Cluster::shared().await.tenant().await;
    tenant.transact([create("v/a.md", "[b](b.md)"), create("v/b.md", "[a](a.md)")]).await.ok();
    let first = relocation(&tenant, "v/a.md", "v/x/c.md").await;
    tenant.transact([first, relocation(&tenant, "v/b.md", "w/d.md").await]).await.ok();
    let outlines = tenant.post("/v1/outline", json!({"ids": ["c", "d"]})).await.ok().json();
    assert_eq!((&outlines["c"]["links"], &outlines["d"]["links"]), (&json!(["d"]), &json!(["c"])));
}

#[tokio::test]
async fn a_move_never_overwrites() {
    let tenant = Cluster::shared().await.tenant().await;
    tenant.transact([create("v/a.md", "a"), create("v/b.md", "b")]).await.ok();
    let refusal =
        tenant.transact([relocation(&tenant, "v/a.md", "v/b.md").await]).await.expect(409);
    let hash = tenant.hash("v/b.md").await;
    assert_eq!(refusal.json()["conflicts"], json!([{"bundle": "v", "path": "b.md", "hash": hash}]));
    let onto_new = [relocation(&tenant, "v/a.md", "v/c.md").await, create("v/c.md", "c")];
    tenant.transact(onto_new).await.expect(400);
}

#[tokio::test]
async fn a_confined_token_cannot_reach_other_bundles_by_a_move_or_a_restore() {
    let cluster = Cluster::shared().await;
    let tenant = cluster.tenant().await;
    let first = tenant.write("mine/a.md", "a").await.header("x-revision");
    let head = tenant.write("theirs/b.md", "[a](../mine/a.md)").await.header("x-revision");
    let confined = cluster.caller(&tenant.tenant, &["--scope", "write", "--bundle", "mine"]).await;

    confined.transact([relocation(&tenant, "mine/a.md", "mine/c.md").await]).await.expect(403);
    confined.transact([relocation(&tenant, "mine/a.md", "theirs/a.md").await]).await.expect(403);
    let restore =
        |to, from| confined.post("/v1/restore", json!({"revision": to, "expectedRevision": from}));
    restore(first, head.clone()).await.expect(403);
    assert_eq!(tenant.revision().await, head);

    let later = confined.write("mine/a.md", "changed").await.header("x-revision");
    restore(head, later).await.ok();
    assert_eq!(tenant.read("mine/a.md").await, "a");
}

#[tokio::test]
async fn a_change_with_a_field_of_another_operation_is_refused() {
    let tenant = Cluster::shared().await.tenant().await;
    tenant.write("v/a.md", "a").await;
    let (edits, to) = (json!([{"append": "x"}]), json!({"bundle": "v", "path": "b.md"}));
    for (operation, mut fields, stray) in [
        ("move", json!({"to": to, "content": "new"}), "content"),
        ("move", json!({"to": to, "edits": edits}), "edits"),
        ("delete", json!({"edits": edits}), "edits"),
        ("write", json!({"content": "new", "to": to}), "to"),
    ] {
        fields["replaces"] = tenant.hash("v/a.md").await.into();
        let refusal = tenant.transact([change(operation, "v/a.md", fields)]).await.expect(400);
        assert!(refusal.text().starts_with(&format!("changes[0].{stray} belongs")));
    }
    assert_eq!(tenant.history().await.len(), 1);
}
