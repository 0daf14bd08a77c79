//! Who may do what.

use commonplace_harness::{Request, eventually};
use reqwest::Method;

use super::*;

/// A well-formed request for each route, with the least scope that it needs.
fn every_route(client: &Client, prefix: &str, revision: &str) -> Vec<(&'static str, Request)> {
    let get = |verb: &str| client.get(&format!("{prefix}/{verb}"));
    let post = |verb: &str, body| client.post(&format!("{prefix}/{verb}"), body);
    let document = format!("{prefix}/source/sales/new.md");
    vec![
        ("read", get("manifest")),
        ("read", get("snapshot")),
        ("read", post("get", json!({"ids": ["orders"]}))),
        ("read", post("outline", json!({"ids": ["orders"]}))),
        ("read", post("search", json!({"q": "order"}))),
        ("read", post("context", json!({"q": "order"}))),
        ("read", get("source")),
        ("read", get("source/sales/orders.md")),
        ("read", get("export")),
        ("read", get("import")),
        ("read", get("history")),
        ("read", get(&format!("diff?from={revision}"))),
        ("read", client.request(Method::HEAD, &format!("{prefix}/watch"))),
        ("write", post("restore", json!({"revision": revision, "expectedRevision": revision}))),
        ("write", client.put(&document, "abc").header("if-none-match", "*")),
        ("write", client.delete(&document).header("if-match", format!("\"{HASH_OF_ABC}\""))),
        ("write", post("transact", json!({"changes": [create("spare/a.md", "a")]}))),
        ("write", client.delete(&format!("{prefix}/bundles/spare"))),
        ("write", post("sync", json!({}))),
        ("write", post("import", json!({"commit": true}))),
        ("admin", post("redact", json!({"bundle": "sales", "path": "new.md"}))),
    ]
}

#[tokio::test]
async fn every_route_works_with_and_without_its_tenant_and_names_a_revision() {
    let shop = shop().await;
    for prefix in ["/v1".into(), format!("/v1/{}", shop.tenant)] {
        for (_, request) in every_route(&shop, &prefix, &shop.revision().await) {
            let reply = request.await.ok();
            assert_eq!(reply.header("x-revision"), shop.revision().await);
            assert_eq!(reply.header("x-request-id").len(), 32);
        }
    }
}

#[tokio::test]
async fn no_route_answers_without_a_valid_token() {
    let shop = shop().await;
    let revision = shop.revision().await;
    for token in ["", "not-a-token"] {
        for (_, request) in every_route(&shop.with_token(token), "/v1", &revision) {
            let reply = request.await.expect(401);
            assert_eq!(reply.header("www-authenticate"), "Bearer");
            assert!(!reply.headers.contains_key("x-revision"));
        }
    }
    let anonymous = shop.with_token("");
    anonymous
        .get("/v1/snapshot")
        .header("authorization", format!("Basic {}", shop.token))
        .await
        .expect(401);
    anonymous
        .get("/v1/snapshot")
        .header("authorization", format!("bearer {}", shop.token))
        .await
        .ok();
}

#[tokio::test]
async fn another_tenant_is_forbidden_in_the_same_words_whether_or_not_it_exists() {
    let (shop, stranger) = (shop().await, tenant().await);
    let revision = shop.revision().await;
    let real = every_route(&stranger, &format!("/v1/{}", shop.tenant), &revision);
    let imagined = every_route(&stranger, "/v1/no-such-tenant", &revision);
    for ((_, real), (_, imagined)) in real.into_iter().zip(imagined) {
        let (real, imagined) = (real.await.expect(403), imagined.await.expect(403));
        assert_eq!(real.text(), imagined.text());
        assert!(!real.headers.contains_key("x-revision"));
    }
    assert_eq!(shop.revision().await, revision);
}

#[tokio::test]
async fn each_scope_opens_its_own_routes_and_no_others() {
    let shop = shop().await;
    for (scope, opens) in [("read", &["read"][..]), ("write", &["read", "write"])] {
        let caller = colleague(&shop, &["--scope", scope]).await;
        for (needs, request) in every_route(&caller, "/v1", &shop.revision().await) {
            let reply = request.await;
            if opens.contains(&needs) {
                reply.ok()
            } else {
                reply.expect(403)
            };
        }
    }
}

#[tokio::test]
async fn a_malformed_request_is_refused_for_its_token_first() {
    let shop = shop().await;
    let reader = colleague(&shop, &["--scope", "read"]).await;
    for (caller, status) in [(shop.with_token("not-a-token"), 401), (reader, 403)] {
        caller.put("/v1/source/sales/a.md", "no precondition").await.expect(status);
        caller.post("/v1/transact", json!("no object")).await.expect(status);
    }
}

#[tokio::test]
async fn an_operator_is_admin_of_whichever_tenant_the_path_names() {
    let shop = shop().await;
    let operator = Cluster::shared().await.operator().await;
    for (_, request) in
        every_route(&operator, &format!("/v1/{}", shop.tenant), &shop.revision().await)
    {
        request.await.ok();
    }
    assert_refused(operator.get("/v1/manifest").await, 400, "tenant");
}

#[tokio::test]
async fn a_confined_token_is_judged_by_the_changes_that_result() {
    let shop = shop().await;
    let first = shop.revision().await;
    shop.write("ops/oncall.md", "Ask about [orders](../sales/orders.md).").await;
    let seller = colleague(&shop, &["--scope", "write", "--bundle", "sales"]).await;

    seller.write("sales/new.md", "mine").await;
    seller.get("/v1/source/ops/oncall.md").await.ok();
    let before = shop.revision().await;
    seller.transact([create("sales/b.md", "b"), create("ops/c.md", "c")]).await.expect(403);
    seller.delete("/v1/bundles/ops").await.expect(403);
    seller
        .post("/v1/restore", json!({"revision": first, "expectedRevision": before}))
        .await
        .expect(403);
    let hash = shop.hash("sales/orders.md").await;
    let rename = json!({"operation": "move", "bundle": "sales", "path": "orders.md",
        "replaces": hash, "to": {"bundle": "sales", "path": "purchases.md"}});
    seller.transact([rename]).await.expect(403);
    assert_eq!(shop.revision().await, before);
}

#[tokio::test]
async fn a_token_stops_working_when_it_expires() {
    let cluster = Cluster::shared().await;
    let (owner, operator) = (tenant().await, cluster.operator().await);
    let expires = jiff::Timestamp::now() + jiff::SignedDuration::from_secs(4);
    let tokens = format!("/v1/admin/tenants/{}/tokens", owner.tenant);
    let made = operator.post(&tokens, json!({"expires": expires.to_string()})).await.expect(201);
    let brief = owner.with_token(made.json()["token"].as_str().unwrap());
    eventually("the token expires", async || brief.get("/v1/snapshot").await.status == 401).await;
    assert!(jiff::Timestamp::now() >= expires, "it was refused early");
}

#[tokio::test]
async fn a_tenant_without_commits_reads_as_empty() {
    let empty = tenant().await;
    let snapshot = empty.get("/v1/snapshot").await.ok();
    assert!(!snapshot.headers.contains_key("x-revision"));
    let snapshot = snapshot.json();
    assert_eq!((snapshot.get("revision"), &snapshot["concepts"]), (Some(&Value::Null), &json!(0)));
    assert_eq!(empty.get("/v1/manifest").await.ok().text().lines().count(), 3);
    assert_eq!(empty.get("/v1/history").await.ok().json(), json!({"revisions": []}));
    assert_eq!(empty.get("/v1/source").await.ok().json(), json!([]));
    assert_eq!(empty.post("/v1/get", json!({"ids": ["a"]})).await.ok().json(), json!({}));
    assert_eq!(empty.post("/v1/sync", json!({})).await.ok().json()["revision"], Value::Null);

    let expecting = json!({"changes": [create("a/a.md", "a")], "expectedRevision": HASH_OF_ABC});
    assert_eq!(empty.post("/v1/transact", expecting).await.expect(409).json()["message"], MOVED);
}
