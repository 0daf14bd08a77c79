//! The public board.

mod browser;
mod chromium;
mod durability;
mod grpc;
mod guards;
mod idempotency;
mod lists;
mod moderation;
mod pages;
mod records;
mod search;

use commonplace_harness::{Builder, Client, Cluster, Replica, Reply, Service, eventually};
use serde_json::{Value, json};

/// Well formed, and older than any board.
const UNKNOWN_ID: &str = "01ARZ3NDEKTSV4RRFFQ69G5FAV";

/// Starts `builder` with the board's services alone.
pub(crate) async fn start_board(builder: Builder) -> Cluster {
    let cluster = builder.only(&[Service::Engram, Service::Gateway]).start().await;
    for gateway in cluster.replicas(Service::Gateway) {
        sees(gateway, "engram", true).await;
    }
    cluster
}

/// Waits until `gateway` finds a dependency up or down, without spending any budget.
pub(crate) async fn sees(gateway: &Replica, dependency: &str, up: bool) {
    let label = format!("dependency=\"{dependency}\"");
    let level = async || gateway.metric("commonplace_dependency_up", &[&label]).await;
    eventually(&format!("{dependency} is seen as up: {up}"), async || (level().await > 0.0) == up)
        .await;
}

async fn visitor() -> Client {
    Cluster::shared().await.anonymous()
}

/// A word that no other test uses.
fn unique_word() -> String {
    format!("w{:x}", rand::random::<u64>())
}

async fn publish(client: &Client, body: Value) -> String {
    id_of(&client.post("/v1/engrams", body).await.expect(201).json())
}

async fn leave(client: &Client, content: &str) -> String {
    publish(client, json!({ "content": content })).await
}

fn id_of(engram: &Value) -> String {
    engram["id"].as_str().unwrap().to_owned()
}

fn ids_in(page: &Value) -> Vec<String> {
    page["items"].as_array().unwrap().iter().map(id_of).collect()
}

async fn listed(client: &Client, path: &str) -> Vec<String> {
    ids_in(&client.get(path).await.expect(200).json())
}

async fn found(client: &Client, q: &str) -> Vec<String> {
    let search = client.get("/v1/search").with(|request| request.query(&[("q", q)]));
    ids_in(&search.await.expect(200).json())
}

async fn moderate(cluster: &Cluster, id: &str, decision: &[&str]) -> String {
    cluster.cli(&[&["moderate", id, "--yes"], decision].concat()).await.ok()
}

/// Asserts the status and all that every refusal has, and gives its message.
#[track_caller]
pub(crate) fn refused(reply: Reply, status: u16) -> String {
    let reply = reply.expect(status);
    assert_unlisted(&reply);
    reply.json()["error"].as_str().unwrap().to_owned()
}

#[track_caller]
fn assert_unlisted(reply: &Reply) {
    assert_eq!(reply.header("cache-control"), "no-store");
    assert_eq!(reply.header("x-robots-tag"), "noindex");
    assert_eq!(reply.header("x-content-type-options"), "nosniff");
    assert!(!reply.header("x-request-id").is_empty());
    assert!(!reply.headers.contains_key("set-cookie"));
    assert!(!reply.headers.contains_key("access-control-allow-origin"));
}

fn keys_of(object: &Value) -> Vec<&str> {
    let mut keys: Vec<&str> = object.as_object().unwrap().keys().map(String::as_str).collect();
    keys.sort_unstable();
    keys
}
