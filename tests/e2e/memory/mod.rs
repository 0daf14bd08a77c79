//! What makes the store a memory: remembering, dates, grep, a history that can be asked, and undoing.

mod commands;
mod grep;
mod history;
mod remember;
mod revert;
mod stamps;

use std::collections::BTreeMap;

use commonplace_harness::{Client, Cluster, Reply, change, create};
use rand::prelude::*;
use serde_json::{Value, json};

/// Every document's text, by `bundle/path`.
type Documents = BTreeMap<String, String>;

async fn tenant() -> Client {
    Cluster::shared().await.tenant().await
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is no text")).into()
}

fn address(item: &Value) -> String {
    format!("{}/{}", text(&item["bundle"]), text(&item["path"]))
}

async fn export(caller: &Client) -> Documents {
    let lines = caller.get("/v1/export").await.ok().text();
    let documents = lines.lines().map(|line| line.parse::<Value>().unwrap());
    documents.map(|it| (address(&it), text(&it["content"]))).collect()
}

/// Commits one change, and gives its revision.
async fn commit(caller: &Client, change: Value) -> String {
    caller.transact([change]).await.ok().header("x-revision")
}

fn edit(document: &str, edit: Value) -> Value {
    change("edit", document, json!({"edits": [edit]}))
}

async fn move_to(caller: &Client, from: &str, to: &str) -> String {
    let (bundle, path) = to.split_once('/').unwrap();
    let fields =
        json!({"replaces": caller.hash(from).await, "to": {"bundle": bundle, "path": path}});
    commit(caller, change("move", from, fields)).await
}

async fn revert(caller: &Client, revision: &str) -> Reply {
    caller.post("/v1/revert", json!({"revision": revision})).await
}

async fn hits(caller: &Client, route: &str, search: Value) -> Vec<Value> {
    let found = caller.post(route, search).header("accept", "application/json").await.ok();
    found.json()["hits"].as_array().unwrap().clone()
}

/// Makes one random commit to a few documents, which link to each other. A new line says `line`.
async fn random_commit(caller: &Client, rng: &mut StdRng, line: &str) -> String {
    let documents = export(caller).await;
    let name = |rng: &mut StdRng| {
        format!("{}/{}.md", ["a", "b/x"].choose(rng).unwrap(), rng.random_range(0..3))
    };
    let (at, other) = (name(rng), name(rng));
    let Some(old) = documents.get(&at) else {
        let links = format!("[link](../{other})\n");
        return commit(
            caller,
            create(&at, &format!("---\nowner: {}\n---\n{links}{line}\n", rng.random_range(0..2))),
        )
        .await;
    };
    let mut lines: Vec<_> = old.lines().collect();
    let place = rng.random_range(4..=lines.len());
    match rng.random_range(0..10) {
        0 => caller.remove(&at).await,
        1 | 2 if !documents.contains_key(&other) => drop(move_to(caller, &at, &other).await),
        kind => {
            lines.splice(
                place..lines.len().min(place + usize::from(kind < 6)),
                (kind != 3).then_some(line),
            );
            caller.write(&at, &(lines.join("\n") + "\n")).await.ok();
        }
    }
    caller.revision().await
}
