//! The statuses and limits that all routes share.

use commonplace_harness::{Port, Service, change};
use commonplace_proto::v1;
use reqwest::Method;

use super::*;

#[tokio::test]
async fn an_unknown_route_is_a_json_404_and_touches_nothing() {
    let shop = shop().await;
    let before = shop.revision().await;
    let named = format!("/v1/{}/manifest/extra", shop.tenant);
    for path in [
        "/nothing",
        "/v1",
        "/v1/nothing",
        "/v1/manifest/",
        "/v1/manifest/snapshot",
        "/v1/source/manifest",
        "/v1/recent/get",
        "/v1/bundles/sales/tables/orders.md",
        "/v1/bundles/bundles/sales",
        "/v1/admin/snapshot",
        &named,
    ] {
        for method in [Method::GET, Method::DELETE] {
            let reply = shop.request(method, path).await.expect(404);
            assert_eq!(reply.json(), json!({"error": "no such route"}), "{path}");
            assert_eq!(reply.header("x-request-id").len(), 32);
        }
    }
    assert_eq!(shop.revision().await, before);
}

#[tokio::test]
async fn a_missing_document_or_bundle_is_a_plain_404() {
    let shop = shop().await;
    assert_refused(shop.get("/v1/source/sales/absent.md").await, 404, "document");
    assert_refused(shop.get("/v1/manifest?bundle=absent").await, 404, "bundle");
    assert_refused(shop.delete("/v1/bundles/absent").await, 404, "bundle");
}

#[tokio::test]
async fn a_wrong_method_is_a_405_that_lists_the_right_ones() {
    let caller = tenant().await;
    let named = format!("/v1/{}/search", caller.tenant);
    for (path, allowed) in [
        ("/v1/manifest", "GET HEAD"),
        ("/v1/transact", "POST"),
        ("/v1/source/a/b.md", "DELETE GET HEAD PUT"),
        ("/v1/search", "GET HEAD POST"),
        (&named, "POST"),
        ("/mcp", "POST"),
    ] {
        let allow = caller.request(Method::PATCH, path).await.expect(405).header("allow");
        let mut allow: Vec<_> = allow.split(',').collect();
        allow.sort_unstable();
        assert_eq!(allow.join(" "), allowed, "{path}");
    }
    assert_refused(caller.get("/v1/get").await, 405, "method");
}

#[tokio::test]
async fn malformed_input_is_a_400_that_names_the_field() {
    let shop = shop().await;
    for (verb, body, field) in [
        ("get", json!({}), "ids"),
        ("get", json!({"ids": "orders"}), "ids"),
        ("get", json!({"ids": ["orders", 7]}), "ids[1]"),
        ("get", json!({"ids": [], "offset": 1.5}), "offset"),
        ("get", json!([["orders"]]), "object"),
        ("search", json!({"q": ""}), "q"),
        ("search", json!({"q": "a", "k": "8"}), "k"),
        ("search", json!({"q": "a", "filter": {"tags": "x"}}), "filter.tags"),
        ("restore", json!({"revision": HASH_OF_ABC}), "expectedRevision"),
        ("restore", json!({"revision": "x", "expectedRevision": HASH_OF_ABC}), "revision"),
        ("redact", json!({"bundle": "sales"}), "path"),
    ] {
        assert_refused(shop.post(&format!("/v1/{verb}"), body).await, 400, field);
    }
    for (path, field) in [
        ("/v1/snapshot?at=", "at"),
        ("/v1/manifest?since=yesterday", "since"),
        ("/v1/diff", "from"),
        ("/v1/not%20a%20name/manifest", "tenant"),
        ("/v1/source/sales/%FF.md", "path"),
    ] {
        assert_refused(shop.get(path).await, 400, field);
    }
    for text in [&b"{\"q\":"[..], b"{\"q\":\"\xff\"}", br#"{"q":"\ud800"}"#, b""] {
        assert_refused(shop.request(Method::POST, "/v1/search").body(text).await, 400, "JSON");
    }
}

#[tokio::test]
async fn nulls_a_bom_and_any_content_type_are_accepted() {
    let shop = shop().await;
    let plain = shop.post("/v1/get", json!({"ids": ["orders"]})).await.ok().text();
    let text = "\u{feff}{\"ids\": [\"orders\"], \"section\": null, \"limit\": 1e30}\r\n";
    let bare = || shop.request(Method::POST, "/v1/get").body(text);
    assert_eq!(bare().await.ok().text(), plain);
    assert_eq!(
        bare().header("content-type", "application/x-www-form-urlencoded").await.text(),
        plain
    );
}

#[tokio::test]
async fn reads_are_accepted_up_to_their_limits_and_no_further() {
    let shop = shop().await;
    let ids = |count| json!({"ids": vec!["orders"; count]});
    assert_eq!(shop.post("/v1/get", ids(1000)).await.ok().text().matches("\"orders\"").count(), 1);
    assert_refused(shop.post("/v1/get", ids(1001)).await, 413, "1,000");
    for (verb, field, least, most) in
        [("search", "k", 1, 1000), ("context", "budget", 100, 200_000)]
    {
        let path = format!("/v1/{verb}");
        shop.post(&path, json!({"q": "q".repeat(8192)})).await.ok();
        assert_refused(shop.post(&path, json!({"q": "q".repeat(8193)})).await, 413, "8 KiB");
        for (within, beyond) in [(least, least - 1), (most, most + 1)] {
            shop.post(&path, json!({"q": "order", field: within})).await.ok();
            assert_refused(
                shop.post(&path, json!({"q": "order", field: beyond})).await,
                400,
                field,
            );
        }
    }
}

#[tokio::test]
async fn an_idempotency_key_serves_one_request() {
    let caller = tenant().await;
    let put = |text| {
        caller
            .put("/v1/source/a/a.md", text)
            .header("if-none-match", "*")
            .header("idempotency-key", "k")
    };
    let first = put("one").await.expect(204);
    let again = put("one").await.expect(204);
    assert_eq!(again.header("etag"), first.header("etag"));
    assert_refused(put("two").await, 422, "Idempotency-Key");
    assert_eq!(caller.revision().await, first.header("x-revision"));
}

#[tokio::test]
async fn a_service_that_is_away_gives_503_and_the_others_routes_go_on() {
    let shop = shop().await;
    let nowhere = Port::claim().unwrap();
    for (setting, away, alive) in
        [("COMMIT", "history", "snapshot"), ("SEARCH", "snapshot", "history")]
    {
        let gateway = Cluster::shared().await.extra(Service::Gateway);
        gateway.set_env(
            &format!("COMMONPLACE_{setting}_URL"),
            format!("http://{}", nowhere.address()),
        );
        gateway.start().await;
        let caller = shop.at(gateway.url());
        caller.get("/healthz").await.ok();
        caller.get(&format!("/v1/{alive}")).await.ok();
        let refused = caller.get(&format!("/v1/{away}")).await;
        assert_eq!(refused.header("retry-after"), "1");
        assert_refused(refused, 503, "unavailable");
        if setting == "COMMIT" {
            // It was never sent, so it is not in doubt.
            assert_refused(caller.transact([create("a/a.md", "a")]).await, 503, "unavailable");
        }
    }
}

#[tokio::test]
async fn a_client_that_prefers_json_gets_each_refusal_with_its_code_and_field() {
    let shop = shop().await;
    let reader = colleague(&shop, &["--scope", "read"]).await;
    let edit = |edit| {
        shop.transact([
            create("a/a.md", "A"),
            change("edit", "sales/orders.md", json!({"edits": [edit]})),
        ])
    };
    for (request, status, code, field) in [
        (shop.with_token("cp_guess").get("/v1/manifest"), 401, "UNAUTHENTICATED", None),
        (reader.transact([create("a/a.md", "A")]), 403, "FORBIDDEN", None),
        (shop.delete("/v1/manifest"), 405, "METHOD_NOT_ALLOWED", None),
        (shop.get("/v1/source/sales/absent.md"), 404, "NOT_FOUND", None),
        (shop.put("/v1/source/sales/orders.md", "A"), 428, "PRECONDITION_REQUIRED", None),
        (
            shop.put("/v1/source/sales/orders.md", "A").header("if-none-match", "*"),
            412,
            "PRECONDITION_FAILED",
            None,
        ),
        (shop.get("/v1/history?limit=x"), 400, "INVALID", Some("limit")),
        (shop.get("/v1/history?limit=0"), 400, "INVALID", Some("limit")),
        (shop.get("/v1/manifest?bundel=a"), 400, "INVALID", Some("bundel")),
        (shop.post("/v1/search", json!({"q": "a", "k": 0})), 400, "INVALID", Some("k")),
        (
            shop.post("/v1/search", json!({"q": "a", "filter": {"tags": [1]}})),
            400,
            "INVALID",
            Some("filter.tags[0]"),
        ),
        (
            shop.transact([create("a/a.md", "A"), create("a/../b.md", "B")]),
            400,
            "INVALID",
            Some("changes[1].path"),
        ),
        (edit(json!({"old": "a"})), 400, "INVALID", Some("changes[1].edits[0]")),
        (
            shop.transact([change(
                "move",
                "sales/orders.md",
                json!({"to": {"bundle": "a", "path": "b.txt"}, "replaces": HASH_OF_ABC}),
            )]),
            400,
            "INVALID",
            Some("changes[0].to.path"),
        ),
    ] {
        let failure = request.header("accept", "application/json").await.expect(status).json();
        assert_eq!(
            (failure["code"].as_str(), failure["field"].as_str()),
            (Some(code), field),
            "{failure}"
        );
    }
}

#[tokio::test]
async fn a_grpc_refusal_names_its_field_as_the_proto_does() {
    let mut commit =
        Cluster::shared().await.replica(Service::Commit, 0).commit_client(&tenant().await.token);
    let operation =
        Some(v1::change::Operation::Move(v1::Move { bundle: "a".into(), path: "b.txt".into() }));
    let change = v1::Change {
        bundle: "a".into(),
        path: "a.md".into(),
        replaces: Some(HASH_OF_ABC.into()),
        operation,
    };
    let requests = vec![v1::TransactRequest { changes: vec![change], ..Default::default() }];
    let mut answers = commit
        .batch_transact(v1::BatchTransactRequest { requests })
        .await
        .unwrap()
        .into_inner()
        .answers;
    let Some(v1::transact_answer::Outcome::Failure(failure)) = answers.remove(0).outcome else {
        panic!("it was committed")
    };
    assert_eq!((failure.reason(), failure.field()), (v1::Reason::Invalid, "changes[0].move.path"));
}
