//! An address reaches its document in either Unicode normal form.

use commonplace_harness::{Client, Cluster, change, create};
use serde_json::json;

use super::imports::import;

const COMPOSED: &str = "Caf\u{e9}.md";
const DECOMPOSED: &str = "Cafe\u{301}.md";

async fn addresses(tenant: &Client) -> Vec<String> {
    let listed = tenant.get("/v1/source").await.ok().json();
    let address = |it: &serde_json::Value| {
        format!("{}/{}", it["bundle"].as_str().unwrap(), it["path"].as_str().unwrap())
    };
    listed.as_array().unwrap().iter().map(address).collect()
}

#[tokio::test]
async fn every_route_reaches_the_one_document_by_either_form() {
    for (stored, asked) in [(DECOMPOSED, COMPOSED), (COMPOSED, DECOMPOSED)] {
        let tenant = Cluster::shared().await.tenant().await;
        let first = import(&tenant, "s", &[(stored, Some("one"))]).await.ok().header("x-revision");
        let other = format!("b/{asked}");
        tenant.transact([create(&other, "twin")]).await.expect(409);
        tenant.write(&other, "two").await;
        tenant
            .transact([change("edit", &other, json!({"edits": [{"append": "three"}]}))])
            .await
            .ok();
        assert_eq!(addresses(&tenant).await, [format!("b/{stored}")]);

        assert_eq!(tenant.read(&other).await, "two\nthree");
        assert_eq!(tenant.read(&format!("{other}?at={first}")).await, "one");
        let got = tenant.post("/v1/get", json!({"ids": [other]})).await.ok().json();
        assert_eq!(got[&other]["text"], "two\nthree");

        tenant.remove(&other).await;
        let history = tenant.get(&format!("/v1/history?bundle=b&path={asked}")).await.ok().json();
        assert_eq!(history["revisions"].as_array().unwrap().len(), 4);
        let erased = tenant.post("/v1/redact", json!({"bundle": "b", "path": asked})).await.ok();
        assert_eq!(erased.json()["hashes"].as_array().unwrap().len(), 3);
    }
}

#[tokio::test]
async fn neither_a_transaction_nor_a_new_document_makes_a_twin() {
    let cluster = Cluster::shared().await;
    let tenant = cluster.tenant().await;
    let both = [COMPOSED, DECOMPOSED].map(|name| create(&format!("b/{name}"), name));
    tenant.transact(both).await.expect(400);

    tenant.write("e\u{301}t\u{e9}/a.md", "in a bundle of mixed forms").await;
    tenant.write("cafe\u{301}/d\u{e9}j\u{e0}/the\u{301}.md", "first").await;
    let confined =
        cluster.caller(&tenant.tenant, &["--scope", "write", "--bundle", "caf\u{e9}"]).await;
    confined.write("caf\u{e9}/de\u{301}ja\u{300}/th\u{e9}.md", "second").await;
    confined.write("caf\u{e9}/new.md", "new").await;
    confined.write("caf\u{e9}/de\u{301}ja\u{300}/new.md", "new").await;
    let expected = [
        "cafe\u{301}/d\u{e9}j\u{e0}/new.md",
        "cafe\u{301}/d\u{e9}j\u{e0}/the\u{301}.md",
        "cafe\u{301}/new.md",
        "e\u{301}t\u{e9}/a.md",
    ];
    assert_eq!(addresses(&tenant).await, expected);
    tenant.get("/v1/manifest?bundle=caf%C3%A9").await.ok();
}

#[tokio::test]
async fn an_import_follows_a_file_whose_name_changes_form() {
    let tenant = Cluster::shared().await.tenant().await;
    import(&tenant, "mac", &[(DECOMPOSED, Some("one"))]).await.ok();
    import(&tenant, "linux", &[(COMPOSED, Some("other"))]).await.expect(409);
    import(&tenant, "mac", &[(DECOMPOSED, None), (COMPOSED, Some("two"))]).await.ok();
    import(&tenant, "mac", &[(COMPOSED, Some("three"))]).await.ok();
    assert_eq!(addresses(&tenant).await, [format!("b/{DECOMPOSED}")]);
    assert_eq!(tenant.read(&format!("b/{DECOMPOSED}")).await, "three");
    import(&tenant, "mac", &[(COMPOSED, None)]).await.ok();

    // A folder that holds both loses neither.
    import(&tenant, "linux", &[(COMPOSED, Some("c")), (DECOMPOSED, Some("d"))]).await.ok();
    assert_eq!(tenant.read(&format!("b/{COMPOSED}")).await, "c");
    assert_eq!(tenant.read(&format!("b/{DECOMPOSED}")).await, "d");
}
