//! The commands that speak to a gateway, and the import route behind `import`.

mod connection;
mod engram;
mod export;
mod file_names;
mod folder;
mod import;
mod import_copies;
mod import_ignored;
mod import_layout;
mod import_model;
mod import_renames;
mod import_route;
mod import_watch;
mod reads;
mod running;
pub(crate) mod scripted;
mod writes;

use commonplace_harness::{Client, Cluster};

async fn tenant() -> Client {
    Cluster::shared().await.tenant().await
}

/// The addresses of the tenant's documents, sorted.
async fn stored(tenant: &Client) -> Vec<String> {
    let listing = tenant.get("/v1/source").await.ok().json();
    let documents = listing.as_array().expect("the listing is an array");
    documents.iter().map(|it| format!("{}/{}", text(&it["bundle"]), text(&it["path"]))).collect()
}

/// The tenant's revisions, newest first.
async fn revisions(tenant: &Client) -> Vec<String> {
    let page = tenant.get("/v1/history?limit=100").await.ok().json();
    let revisions = page["revisions"].as_array().expect("the page has revisions");
    revisions.iter().map(|it| text(&it["revision"]).to_owned()).collect()
}

#[track_caller]
fn text(value: &serde_json::Value) -> &str {
    value.as_str().expect("the value is a string")
}

#[track_caller]
fn parse(json: &str) -> serde_json::Value {
    serde_json::from_str(json).expect("the output is JSON")
}

#[track_caller]
fn assert_says(output: &str, expected: &str) {
    assert!(output.contains(expected), "{expected:?} is not in:\n{output}");
}
