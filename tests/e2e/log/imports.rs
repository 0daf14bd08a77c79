//! What the server makes of an import: a base for each source, and renames as moves.

use commonplace_harness::{Client, Cluster, Request};
use serde_json::{Value, json};

use super::tables_holding;

/// An import of `files` into the bundle `b`. One without a text is gone.
pub(super) fn import(tenant: &Client, source: &str, files: &[(&str, Option<&str>)]) -> Request {
    let lines = files.iter().map(|(path, text)| match text {
        Some(text) => json!({"bundle": "b", "path": path, "content": text}),
        None => json!({"bundle": "b", "path": path, "delete": true}),
    });
    let body: String = lines.chain([json!({"commit": true})]).map(|it| format!("{it}\n")).collect();
    tenant.post(&format!("/v1/import?source={source}"), Value::Null).body(body)
}

#[tokio::test]
async fn each_source_is_compared_with_its_own_last_import() {
    let tenant = Cluster::shared().await.tenant().await;
    for source in ["desk", "laptop"] {
        import(&tenant, source, &[("api.md", Some("old"))]).await.ok();
    }
    import(&tenant, "desk", &[("api.md", Some("new")), ("added.md", Some("added"))]).await.ok();

    let stale = import(&tenant, "laptop", &[("api.md", Some("old")), ("added.md", None)]).await;
    assert_eq!(stale.ok().json()["kept"], 2);
    import(&tenant, "laptop", &[("api.md", Some("other"))]).await.expect(409);
    import(&tenant, "stranger", &[("api.md", Some("old"))]).await.expect(409);
    assert_eq!([tenant.read("b/api.md").await, tenant.read("b/added.md").await], ["new", "added"]);

    for (query, bases) in [("?source=desk", 2), ("?source=laptop", 1), ("", 0)] {
        let listed = tenant.get(&format!("/v1/import{query}")).await.ok().text();
        assert_eq!(listed.lines().count(), bases, "{query}");
    }
    tenant.get("/v1/import?source=").await.expect(400);
    tenant.get("/v1/import?source=a%00").await.expect(400);
}

#[tokio::test]
async fn redaction_follows_an_exact_rename_but_no_guess() {
    let cluster = Cluster::shared().await;
    let tenant = cluster.tenant().await;
    let (one, two) = (Some("renamed3secret"), Some("renamed4secret"));
    let step = async |files: &[_]| import(&tenant, "s", files).await.ok().header("x-revision");
    step(&[("old.md", one)]).await;
    step(&[("old.md", two)]).await;
    step(&[("old.md", None), ("new.md", two)]).await;
    step(&[("new.md", Some("mended"))]).await;
    tenant.post("/v1/redact", json!({"bundle": "b", "path": "new.md"})).await.ok();
    for secret in [one, two] {
        assert_eq!(tables_holding(cluster, secret.unwrap()).await, [""; 0]);
    }

    let same = Some("the same");
    let early = step(&[("x.md", Some("the past of x")), ("y.md", Some("the past of y"))]).await;
    step(&[("x.md", same), ("y.md", same)]).await;
    step(&[("x.md", None), ("y.md", None), ("moved/x.md", same), ("z.md", same)]).await;
    step(&[("moved/x.md", Some("x again")), ("z.md", Some("z again"))]).await;
    for path in ["z.md", "moved/x.md"] {
        tenant.post("/v1/redact", json!({"bundle": "b", "path": path})).await.ok();
    }
    tenant.get(&format!("/v1/source/b/x.md?at={early}")).await.expect(410);
    assert_eq!(tenant.read(&format!("b/y.md?at={early}")).await, "the past of y");
}
