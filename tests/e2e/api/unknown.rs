//! Keys, parameters and preconditions that a route does not take.

use commonplace_harness::change;
use reqwest::Method;

use super::*;

#[track_caller]
fn assert_unknown(reply: Reply, name: &str, nearest: &str) {
    assert_refused(reply, 400, &format!("{name:?}: the nearest is {nearest:?}"));
}

#[tokio::test]
async fn an_unknown_key_at_any_depth_is_refused_with_the_nearest_known_one() {
    let shop = shop().await;
    let first = shop.write("ops/oncall.md", "Page Ops.").await.header("x-revision");
    shop.write("ops/oncall.md", "Page nobody.").await;
    let head = shop.revision().await;
    let one = |operation, fields| json!({"changes": [change(operation, "ops/oncall.md", fields)]});
    let new = [create("ops/new.md", "New")];
    let edits = json!({"edits": [{"append": "a"}, {"append": "b", "sections": "c"}]});
    let to = json!({"to": {"bundle": "ops", "paht": "b.md"}});
    for (verb, body, name, nearest) in [
        ("redact", json!({"bundle": "ops", "path": "oncall.md", "hashes": []}), "hashes", "hash"),
        ("redact", json!({"bundle": "ops", "path": "oncall.md", "Hash": null}), "Hash", "hash"),
        (
            "transact",
            json!({"changes": new, "expected_revision": first}),
            "expected_revision",
            "expectedRevision",
        ),
        ("transact", one("edit", json!({"edits": [], "replace": "x"})), "replace", "replaces"),
        ("transact", one("edit", edits.clone()), "sections", "section"),
        ("transact", one("move", to), "paht", "path"),
        ("restore", json!({"revision": first, "expected": head}), "expected", "expectedRevision"),
        ("search", json!({"q": "a", "filter": {"tag": "x"}}), "tag", "tags"),
        ("context", json!({"q": "a", "bundles": ["ops"]}), "bundles", "bundle"),
        ("get", json!({"ids": ["orders"], "sektion": "schema"}), "sektion", "section"),
        ("outline", json!({"id": "orders"}), "id", "ids"),
    ] {
        assert_unknown(shop.post(&format!("/v1/{verb}"), body).await, name, nearest);
    }
    let deep = shop.post("/v1/transact", one("edit", edits)).await;
    assert_refused(deep, 400, "changes[0].edits[1]: unknown key");

    let lines = "{\"bundle\":\"ops\",\"path\":\"a.md\",\"content\":\"a\",\"deleted\":true}\n\
        {\"commit\":true}\n";
    let import = shop.request(Method::POST, "/v1/import").body(lines).await;
    assert_refused(import.clone(), 400, "line 1");
    assert_unknown(import, "deleted", "delete");

    assert_eq!(shop.revision().await, head);
    assert_eq!(shop.read(&format!("ops/oncall.md?at={first}")).await, "Page Ops.");
}

#[tokio::test]
async fn every_route_with_a_token_refuses_a_parameter_that_it_does_not_declare() {
    let (shop, operator) = (shop().await, Cluster::shared().await.operator().await);
    let head = shop.revision().await;
    let document = shop.get("/openapi.json").await.ok().json();
    let mut routes = 0;
    for (template, item) in document["paths"].as_object().unwrap() {
        let path = template.replace("{tenant}", &shop.tenant).replace("{bundle}", "ops");
        let path = path.replace("{path}", "oncall.md").replace("{name}", "any");
        let caller = if path.starts_with("/v1/admin") { &operator } else { &shop };
        for (method, operation) in item.as_object().unwrap() {
            if operation["tags"][0] != "engrams" {
                let method = method.to_uppercase().parse().unwrap();
                let reply = caller.request(method, &format!("{path}?dry_run=true")).await;
                assert_refused(reply, 400, "unknown query parameter \"dry_run\"");
                routes += 1;
            }
        }
    }
    assert!(routes >= 47, "only {routes} routes were tried");
    assert_eq!(shop.revision().await, head);
}

#[tokio::test]
async fn a_parameter_is_named_with_the_nearest_known_one_and_counts_once() {
    let shop = shop().await;
    assert_unknown(shop.get("/v1/export?bundle=").await, "bundle", "at");
    assert_unknown(shop.get("/v1/manifest?bundles=ops").await, "bundles", "bundle");
    assert_unknown(shop.get("/v1/history?limit=1&befor").await, "befor", "before");
    assert_refused(shop.post("/v1/sync?at=x", json!({})).await, 400, "takes none");
    let twice = shop.get("/v1/manifest?bundle=ops&%62undle=sales").await;
    assert_refused(twice, 400, "\"bundle\" is repeated");
    shop.get("/v1/manifest?&%62undle=ops&").await.ok();
    shop.request(Method::HEAD, "/v1/manifest?bundle=ops").await.ok();
    shop.with_token("wrong").get("/v1/export?bundle=").await.expect(401);
    shop.get("/v1/recent?unheard=of").await.ok();
}

#[tokio::test]
async fn a_precondition_that_a_write_would_not_read_stops_it() {
    let shop = shop().await;
    let head = shop.revision().await;
    let delete = || shop.delete("/v1/bundles/ops");
    let guard = json!({"expectedRevision": HASH_OF_ABC}).to_string();
    assert_refused(delete().body(guard).await, 400, "unknown key \"expectedRevision\"");
    assert_refused(delete().body("expectedRevision=a").await, 400, "takes no body");
    assert_refused(delete().header("if-match", "\"a\"").await, 400, "If-Match");
    let transact = shop.transact([create("ops/a.md", "a")]).header("if-match", "\"a\"");
    assert_refused(transact.await, 400, "If-Match");
    assert_eq!(shop.revision().await, head);
    delete().body("{}\n").await.expect(204);
}

#[tokio::test]
async fn the_document_closes_the_objects_of_requests_and_leaves_answers_open() {
    let document = tenant().await.get("/openapi.json").await.ok().json();
    let extra =
        |name: &str| document["components"]["schemas"][name]["additionalProperties"].clone();
    for name in ["Transaction", "Change", "Edit", "Destination", "Filter", "NewToken", "GetInput"] {
        assert_eq!(extra(name), false, "{name}");
    }
    assert_eq!(extra("Receipt"), Value::Null);
}
