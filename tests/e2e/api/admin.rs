//! Provisioning under `/v1/admin/`.

use super::*;

#[tokio::test]
async fn an_operator_creates_lists_and_revokes_tokens() {
    let operator = Cluster::shared().await.operator().await;
    let tokens = "/v1/admin/tenants/made-by-its-first-token/tokens";
    let wanted = json!({"name": "night shift", "scope": "write", "bundles": ["ops"],
        "expires": "2999-01-01T01:00:00+01:00"});
    let made = operator.post(tokens, wanted.clone()).await.expect(201);
    assert_eq!(made.header("cache-control"), "no-store");
    let mut made = made.json();
    let secret = made.as_object_mut().unwrap().remove("token").unwrap();
    assert_eq!((&made["scope"], &made["bundles"]), (&json!("write"), &json!(["ops"])));
    assert_eq!(made["expires"], "2999-01-01T00:00:00.000Z");
    assert_eq!(operator.get(tokens).await.ok().json(), json!({"tokens": [made]}));
    assert_eq!(operator.post(tokens, wanted).await.expect(409).json()["code"], "CONFLICT");

    let worker = operator.with_token(secret.as_str().unwrap());
    worker.write("ops/a.md", "a").await;
    assert_eq!(
        worker.get("/v1/history").await.ok().json()["revisions"][0]["author"],
        "night shift"
    );

    operator.delete(&format!("{tokens}/night%20shift")).await.expect(204);
    worker.get("/v1/snapshot").await.expect(401);
    worker.get("/v1/history").await.expect(401);
    operator.delete(&format!("{tokens}/night%20shift")).await.expect(404);
    let misspelt = operator.post(tokens, json!({"scope": "write", "bundle": "ops"})).await;
    assert!(misspelt.expect(400).text().contains(r#""bundle": the nearest is "bundles""#));
    assert_eq!(operator.post(tokens, json!({})).await.expect(201).json()["scope"], "read");
}

#[tokio::test]
async fn deleting_a_tenant_takes_its_documents_and_tokens() {
    let (shop, operator) = (shop().await, Cluster::shared().await.operator().await);
    let listed = async || {
        let page = operator.get("/v1/admin/tenants").await.ok().json();
        page["tenants"].as_array().unwrap().iter().find(|it| it["name"] == shop.tenant).cloned()
    };
    let entry = listed().await.unwrap();
    assert_eq!(
        (&entry["documents"], &entry["revision"]),
        (&json!(3), &json!(shop.revision().await))
    );
    let snapshot = format!("/v1/{}/snapshot", shop.tenant);
    assert_eq!(operator.get(&snapshot).await.ok().json()["concepts"], 3);

    operator.delete(&format!("/v1/admin/tenants/{}", shop.tenant)).await.expect(204);
    assert_eq!(listed().await, None);
    shop.get("/v1/snapshot").await.expect(401);
    assert_eq!(operator.get(&snapshot).await.ok().json()["concepts"], 0);
}

#[tokio::test]
async fn a_tenants_own_admin_cannot_provision() {
    let admin = tenant().await;
    let own = format!("/v1/admin/tenants/{}", admin.tenant);
    for (caller, status) in [(admin.clone(), 403), (admin.with_token(""), 401)] {
        caller.get("/v1/admin/tenants").await.expect(status);
        caller.get(&format!("{own}/tokens")).await.expect(status);
        caller.post(&format!("{own}/tokens"), json!({})).await.expect(status);
        caller.delete(&format!("{own}/tokens/any")).await.expect(status);
        caller.delete(&own).await.expect(status);
    }
}

#[tokio::test]
async fn a_bad_tenant_name_or_token_is_refused_by_field() {
    let operator = Cluster::shared().await.operator().await;
    for name in ["manifest", "recent", "admin", "graph", "-a", "a.b", &"a".repeat(65)] {
        let reply = operator.post(&format!("/v1/admin/tenants/{name}/tokens"), json!({})).await;
        assert_refused(reply, 400, "tenant");
    }
    let longest = format!("/v1/admin/tenants/{}/tokens", "A_-9".repeat(16));
    for (field, value) in
        [("scope", json!("root")), ("expires", json!("soon")), ("bundles", json!([".."]))]
    {
        assert_refused(operator.post(&longest, json!({ field: value })).await, 400, field);
    }
    operator.post(&longest, json!({})).await.expect(201);
}

#[tokio::test]
async fn importing_tokens_again_brings_back_none_that_was_revoked_or_has_expired() {
    let (cluster, tenant) = (Cluster::shared().await, tenant().await.tenant);
    let scratch = commonplace_harness::Scratch::default();
    let file = scratch.path().join("tokens.json");
    let [revoked, expired, new] = ["revoked", "expired", "new"].map(|it| format!("{it}-{tenant}"));
    let import = async |tokens: Value| {
        std::fs::write(&file, tokens.to_string()).unwrap();
        cluster.cli(&["token", "import"]).arg(&file).await
    };
    let writer = json!({"tenant": tenant, "write": true});
    import(json!({&revoked: tenant, &expired: writer})).await.ok();
    let listed = cluster.cli(&["token", "list", "--tenant", &tenant]).await.ok();
    let name = listed.split('\t').find(|cell| cell.starts_with("read-")).unwrap();
    cluster.cli(&["token", "revoke", "--tenant", &tenant, "--name", name]).await.ok();
    let expire = "UPDATE tokens SET expires = now() WHERE tenant = $1 AND scope = 'write'";
    sqlx::query(expire).bind(&tenant).execute(&cluster.sql()).await.unwrap();

    let again = import(json!({&revoked: tenant, &expired: writer, &new: tenant})).await;
    assert!(again.stderr.contains("Left out 2 tokens"), "{again:?}");
    for (token, status) in [(revoked, 401), (expired, 401), (new, 200)] {
        cluster.anonymous().with_token(token).get("/v1/snapshot").await.expect(status);
    }
}
