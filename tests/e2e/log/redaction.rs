use commonplace_harness::{Client, Cluster, Dependency, Request, Service, create};
use serde_json::{Value, json};

use super::{moves::relocation, tables_holding};
use crate::cluster::Sides;

fn redact(tenant: &Client, hash: Option<&str>) -> Request {
    tenant.post("/v1/redact", json!({"bundle": "b", "path": "a.md", "hash": hash}))
}

#[tokio::test]
async fn redacted_text_is_in_no_table_and_comes_from_no_replica_by_any_route() {
    const SECRET: &str = "hunter2secret";
    let sides = Sides::start().await;
    let [tenant, behind] = sides.tenant().await;
    // Without events, the second side learns of nothing until it is asked.
    sides.cluster.server(Dependency::Nats).kill().await;
    let first = tenant.write("b/keep.md", "kept").await.header("x-revision");
    let leak = || {
        let text = format!("{SECRET} [link]({SECRET}.md)");
        tenant.transact([create("b/a.md", &text)]).header("idempotency-key", "leak")
    };
    let leaked = leak().await.ok();
    assert!(leaked.text().contains(SECRET));
    let leaked = leaked.header("x-revision");
    assert_eq!(behind.hits(SECRET).await, ["a"]);
    tenant.write("b/a.md", "clean").await;

    let routes = |it: &Client| {
        let read = |route, body| it.post(&format!("/v1/{route}?at={leaked}"), body);
        [
            it.get(&format!("/v1/manifest?at={leaked}")),
            it.get(&format!("/v1/source/b/a.md?at={leaked}")),
            it.get(&format!("/v1/export?at={leaked}")),
            it.get(&format!("/v1/diff?from={first}&to={leaked}")),
            it.get(&format!("/v1/diff?from={leaked}")),
            read("get", json!({"ids": ["a"]})),
            read("search", json!({"q": "link"})),
            read("context", json!({"q": "link"})),
        ]
    };
    for route in routes(&tenant) {
        assert!(route.await.ok().text().contains(SECRET));
    }
    sqlx::raw_sql("ANALYZE").execute(&sides.cluster.sql()).await.unwrap();
    assert_eq!(tables_holding(&sides.cluster, SECRET).await.len(), 2);

    let head = redact(&tenant, None).await.ok().header("x-revision");
    assert_eq!(tables_holding(&sides.cluster, SECRET).await, [""; 0]);
    for side in [&tenant, &behind] {
        for route in routes(side) {
            let reply = route.await;
            assert!(!reply.text().contains(SECRET), "{}", reply.text());
            assert!(reply.status == 410 || reply.ok().header("x-redacted") == "1");
        }
        assert!(side.hits(SECRET).await.is_empty());
        assert!(!side.post("/v1/sync", Value::Null).await.ok().text().contains(SECRET));
        assert_eq!(
            (side.read("b/a.md").await, side.hits("clean").await),
            ("clean".into(), vec!["a".into()])
        );
        side.post("/v1/restore", json!({"revision": leaked, "expectedRevision": head}))
            .await
            .expect(409);
    }
    let replayed = leak().await.ok();
    assert!(replayed.header("x-revision") == leaked && !replayed.text().contains(SECRET));
    assert_eq!(tenant.history().await.len(), 4);
    sides.cluster.cli(&["verify"]).await.ok();
    for replica in Service::ALL.iter().flat_map(|service| sides.cluster.replicas(*service)) {
        assert!(!replica.log().contains(SECRET));
    }
}

#[tokio::test]
async fn text_that_a_current_document_holds_is_never_erased() {
    let cluster = Cluster::shared().await;
    let tenant = cluster.tenant().await;
    tenant.transact([create("b/a.md", "shared"), create("c/copy.md", "shared")]).await.ok();
    let hash = tenant.hash("b/a.md").await;
    redact(&tenant, Some(&hash)).await.expect(409);
    redact(&tenant, None).await.expect(409);
    tenant.write("b/a.md", "new").await;

    let refusal = redact(&tenant, None).await.expect(409).json();
    assert_eq!(refusal["conflicts"], json!([{"bundle": "c", "path": "copy.md", "hash": hash}]));
    assert_eq!(tenant.read("c/copy.md").await, "shared");
    redact(&tenant, Some(&"0".repeat(64))).await.expect(404);
    redact(&cluster.caller(&tenant.tenant, &["--scope", "write"]).await, None).await.expect(403);
}

#[tokio::test]
async fn one_version_stays_erased_though_its_bytes_are_written_again() {
    let cluster = Cluster::shared().await;
    let tenant = cluster.tenant().await;
    let one = tenant.write("b/a.md", "one").await.header("x-revision");
    let hash = tenant.hash("b/a.md").await;
    let two = tenant.write("b/a.md", "two").await.header("x-revision");
    tenant.write("b/a.md", "three").await;
    assert_eq!(redact(&tenant, Some(&hash)).await.ok().json()["hashes"], json!([hash]));
    assert_eq!(tenant.read(&format!("b/a.md?at={two}")).await, "two");

    let again = tenant.write("b/a.md", "one").await.header("x-revision");
    assert_eq!(tenant.hits("one").await, ["a"]);
    tenant.write("b/a.md", "four").await;
    assert_eq!(tenant.read(&format!("b/a.md?at={again}")).await, "one");
    tenant.get(&format!("/v1/source/b/a.md?at={one}")).await.expect(410);
    cluster.cli(&["verify", "--tenant", &tenant.tenant]).await.ok();
}

async fn delete_and_restore(tenant: &Client, address: &str) {
    let before = tenant.revision().await;
    tenant.remove(address).await;
    let restore = json!({"revision": before, "expectedRevision": tenant.revision().await});
    tenant.post("/v1/restore", restore).await.ok();
}

#[tokio::test]
async fn redaction_follows_a_document_back_through_moves_and_restores() {
    let cluster = Cluster::shared().await;
    let tenant = cluster.tenant().await;
    tenant.write("b/other.md", "Other").await;
    for text in ["wandering1secret", "wandering2secret [o](other.md)"] {
        tenant.write("b/first.md", text).await;
    }
    delete_and_restore(&tenant, "b/first.md").await;
    tenant.transact([relocation(&tenant, "b/first.md", "b/deep/second.md").await]).await.ok();
    let successor = tenant.write("b/first.md", "a later stranger").await.header("x-revision");
    tenant.write("b/first.md", "its next version").await;
    tenant.write("b/deep/second.md", "clean").await;
    tenant.transact([relocation(&tenant, "b/deep/second.md", "b/a.md").await]).await.ok();
    for (from, to) in [("b/a.md", "b/away.md"), ("b/away.md", "b/a.md")] {
        tenant.transact([relocation(&tenant, from, to).await]).await.ok();
    }
    delete_and_restore(&tenant, "b/a.md").await;

    assert_eq!(redact(&tenant, None).await.ok().json()["hashes"].as_array().unwrap().len(), 3);
    for secret in ["wandering1secret", "wandering2secret"] {
        assert_eq!(tables_holding(cluster, secret).await, [""; 0]);
    }
    assert_eq!(tenant.read("b/a.md").await, "clean");
    assert_eq!(tenant.read(&format!("b/first.md?at={successor}")).await, "a later stranger");
    cluster.cli(&["verify", "--tenant", &tenant.tenant]).await.ok();
}

#[tokio::test]
async fn an_erased_version_is_gone_on_every_route_though_the_head_has_its_bytes_again() {
    let sides = Sides::start().await;
    let [tenant, other] = sides.tenant().await;
    let first = tenant.transact([create("b/a.md", "one"), create("b/z.md", "kept")]).await.ok();
    let first = first.header("x-revision");
    tenant.write("b/a.md", "two").await;
    redact(&tenant, None).await.ok();
    // One side builds its model of the past before the text comes back, and one after.
    other.post(&format!("/v1/get?at={first}"), json!({"ids": ["a"]})).await.ok();
    let head = tenant.write("b/a.md", "one").await.header("x-revision");

    for side in [&tenant, &other] {
        let read = |route, body| side.post(&format!("/v1/{route}?at={first}"), body);
        for route in [
            side.get(&format!("/v1/manifest?at={first}")),
            side.get(&format!("/v1/source?at={first}")),
            side.get(&format!("/v1/export?at={first}")),
            read("get", json!({"ids": ["a", "z"]})),
            read("context", json!({"q": "one kept"})),
        ] {
            let reply = route.await.ok();
            assert_eq!(reply.header("x-redacted"), "1");
            assert!(
                reply.text().contains('z') && !reply.text().contains("one"),
                "{}",
                reply.text()
            );
        }
        side.get(&format!("/v1/source/b/a.md?at={first}")).await.expect(410);
        let restore = json!({"revision": first, "expectedRevision": head});
        side.post("/v1/restore", restore).await.expect(409);
        assert_eq!(side.read("b/a.md").await, "one");
    }
}

#[tokio::test]
async fn a_version_that_is_current_elsewhere_is_named_and_the_others_go() {
    let cluster = Cluster::shared().await;
    let tenant = cluster.tenant().await;
    tenant.transact([create("b/a.md", "template"), create("b/twin.md", "template")]).await.ok();
    let template = tenant.hash("b/twin.md").await;
    tenant.write("b/a.md", "template with a twinned7secret").await;
    let leak = tenant.hash("b/a.md").await;
    tenant.write("b/a.md", "mended").await;

    let printed = tenant.cli(&["redact", "b/a.md", "--yes"]).await.ok();
    let kept = format!("kept {template}, which is also a version of b/twin.md");
    assert!(printed.ends_with(&format!("erased {leak}\n{kept}\n")), "{printed}");
    assert_eq!(tables_holding(cluster, "twinned7secret").await, [""; 0]);
    assert_eq!(tenant.read("b/twin.md").await, "template");
    cluster.cli(&["verify", "--tenant", &tenant.tenant]).await.ok();
}

#[tokio::test]
async fn a_confined_admin_erases_nothing_of_another_bundle() {
    let cluster = Cluster::shared().await;
    let tenant = cluster.tenant().await;
    let confined = cluster.caller(&tenant.tenant, &["--scope", "admin", "--bundle", "b"]).await;
    let old = tenant.write("other/x.md", "their old text").await.header("x-revision");
    let theirs = tenant.hash("other/x.md").await;
    tenant.write("other/x.md", "their new text").await;
    confined.write("b/a.md", "their old text").await;
    confined.write("b/a.md", "own text").await;

    redact(&confined, None).await.expect(403);
    redact(&confined, Some(&theirs)).await.expect(403);
    confined.post("/v1/redact", json!({"containing": "old text"})).await.expect(403);
    confined.post("/v1/redact", json!({"bundle": "other", "path": "x.md"})).await.expect(403);

    let own = confined.hash("b/a.md").await;
    confined.write("b/a.md", "later").await;
    let answer = redact(&confined, None).await.ok().json();
    assert_eq!(answer["hashes"], json!([own]));
    assert_eq!(answer["kept"], json!([{"bundle": "other", "path": "x.md", "hash": theirs}]));
    assert_eq!(tenant.read(&format!("other/x.md?at={old}")).await, "their old text");

    // Once pruning has dropped the last revision that showed it in the other bundle, it may go.
    let keep = (tenant.history().await.len() - 1).to_string();
    cluster.cli(&["tenant", "prune", &tenant.tenant, "--keep", &keep, "--yes"]).await.ok();
    assert_eq!(redact(&confined, Some(&theirs)).await.ok().json()["hashes"], json!([theirs]));
}

#[tokio::test]
async fn every_past_version_that_holds_a_text_is_erased_once_no_current_one_does() {
    const SECRET: &str = "scattered9secret\nits second line";
    let cluster = Cluster::builder().start().await;
    let tenant = cluster.tenant().await;
    let harmless = tenant.write("b/a.md", "harmless").await.header("x-revision");
    tenant.write("b/a.md", &format!("key: {SECRET}.")).await;
    tenant.write("c/pasted.md", &SECRET.replace('\n', "\r\n")).await;
    tenant.write("b/a.md", "mended").await;
    let redact = || tenant.cli(&["redact", "--containing", "--yes"]).stdin(format!("{SECRET}\n"));

    let refusal = redact().await.failed();
    assert!(refusal.contains("c/pasted.md") && !refusal.contains("9secret"), "{refusal}");
    tenant.remove("c/pasted.md").await;
    assert_eq!(redact().await.ok().matches("erased ").count(), 2);
    assert_eq!(tables_holding(&cluster, "scattered9secret").await, [""; 0]);
    assert_eq!(tenant.read(&format!("b/a.md?at={harmless}")).await, "harmless");
    let history = tenant.get("/v1/history?bundle=c&path=pasted.md").await.ok().json();
    assert!(history["revisions"][0]["message"].as_str().unwrap().starts_with("Redact"));

    assert!(redact().await.failed().contains("no stored version holds"));
    tenant.post("/v1/redact", json!({"containing": " "})).await.expect(400);
    tenant.post("/v1/redact", json!({"containing": "e", "bundle": "b"})).await.expect(400);
    cluster.cli(&["verify"]).await.ok();
    for replica in Service::ALL.iter().flat_map(|service| cluster.replicas(*service)) {
        assert!(!replica.log().contains("9secret"));
    }
}

#[tokio::test]
async fn a_message_that_holds_the_text_is_named() {
    let tenant = Cluster::shared().await.tenant().await;
    tenant.cli(&["write", "b/a.md", "-m", "Add the key hunter2"]).stdin("hunter2").await.ok();
    let leaky = tenant.revision().await;
    tenant.write("b/a.md", "mended").await;
    let redact = || tenant.cli(&["redact", "--containing", "--yes"]).stdin("hunter2");
    assert!(redact().await.ok().contains(&format!("kept in the message of revision {leaky}")));
    assert!(redact().await.failed().contains(&leaky));
}
