//! The OpenAPI document.

use std::{env, fs, path::Path};

use commonplace_harness::{Cli, Scratch};

use super::*;

#[tokio::test]
async fn the_document_is_the_one_in_docs() {
    let served = Cluster::shared().await.anonymous().get("/openapi.json").await.ok().text();
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/openapi.json");
    if env::var_os("UPDATE_SNAPSHOTS").is_some() {
        fs::write(file, &served).unwrap();
    }
    let same = fs::read_to_string(file).unwrap() == served;
    assert!(same, "the API changed: run this test with UPDATE_SNAPSHOTS=1, and review the diff");
}

#[tokio::test]
#[ignore = "needs tests/clients/requirements.txt installed; .ci/run does that"]
async fn schemathesis_finds_no_failure_and_no_departure_from_the_document() {
    let cluster = Cluster::builder().start().await;
    let (caller, operator) = (cluster.tenant().await, cluster.operator().await);
    caller.write("sales/tables/orders.md", ORDERS).await;
    let clients = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clients");
    let config = &format!("{clients}/schemathesis.toml");
    let (scratch, document) = (Scratch::default(), format!("{}/openapi.json", caller.url));
    Cli::of(Path::new("schemathesis"), &["--config-file", config, "run", &document])
        .env("OPERATOR_TOKEN", &operator.token)
        .env("TENANT_TOKEN", &caller.token)
        .env("TENANT", &caller.tenant)
        .env("REVISION", caller.revision().await)
        .env("SCHEMATHESIS_HOOKS", format!("{clients}/schemathesis_hooks.py"))
        .env("PYTHONDONTWRITEBYTECODE", "1")
        .dir(scratch.path())
        .await
        .ok();
}
