//! The guarantees of `/v1/import` itself.

use std::{
    convert::Infallible,
    sync::atomic::{AtomicBool, Ordering},
};

use commonplace_harness::{Client, Cluster, Request, eventually};
use futures_util::future::join_all;
use reqwest::{Body, Method};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::{revisions, stored, tenant};

const COMMIT: &str = "{\"commit\":true}\n";

fn file(bundle: &str, path: &str, content: &str) -> String {
    format!("{}\n", json!({ "bundle": bundle, "path": path, "content": content }))
}

fn gone(bundle: &str, path: &str) -> String {
    format!("{}\n", json!({ "bundle": bundle, "path": path, "delete": true }))
}

fn import(tenant: &Client, body: impl Into<Body>) -> Request {
    tenant.request(Method::POST, "/v1/import").body(body)
}

/// A body that lasts until its sender is dropped.
fn open_body() -> (mpsc::Sender<String>, Body) {
    let (sender, mut lines) = mpsc::channel(1);
    let lines = futures_util::stream::poll_fn(move |context| {
        lines.poll_recv(context).map(|line| line.map(Ok::<_, Infallible>))
    });
    (sender, Body::wrap_stream(lines))
}

async fn remembered(tenant: &Client) -> Vec<Value> {
    tenant.get("/v1/import").await.ok().text().lines().map(super::parse).collect()
}

#[tokio::test]
async fn an_import_answers_with_a_receipt_and_remembers_each_hash() {
    let tenant = tenant().await;
    let receipt = import(&tenant, file("notes", "a.md", "A") + COMMIT).await.ok().json();
    assert_eq!(receipt["revision"], revisions(&tenant).await[0]);
    assert_eq!([&receipt["written"], &receipt["deleted"], &receipt["kept"]], [1, 0, 0]);

    let hash = tenant.get("/v1/source").await.json()[0]["hash"].clone();
    tenant.write("notes/a.md", "Through the API").await;
    assert_eq!(
        remembered(&tenant).await,
        [json!({"bundle": "notes", "path": "a.md", "hash": hash})]
    );

    for unchanged in [file("notes", "a.md", "A"), gone("notes", "a.md")] {
        let receipt = import(&tenant, unchanged + COMMIT).await.ok().json();
        assert_eq!([&receipt["written"], &receipt["deleted"], &receipt["kept"]], [0, 0, 1]);
    }
    assert_eq!(revisions(&tenant).await.len(), 2);
}

#[tokio::test]
async fn an_import_that_is_malformed_or_unfinished_commits_nothing() {
    let tenant = tenant().await;
    let good = file("notes", "a.md", "A");
    for rest in [
        String::new(),
        "{\"bundle\":\"notes\",\"pa".into(),
        file("notes", "../b.md", "B") + COMMIT,
        file("notes", "a.md", "Twice") + COMMIT,
        "{\"bundle\":\"notes\",\"path\":\"b.md\"}\n".to_owned() + COMMIT,
    ] {
        import(&tenant, good.clone() + &rest).await.expect(400);
    }
    assert!(revisions(&tenant).await.is_empty());
    assert!(remembered(&tenant).await.is_empty());
}

#[tokio::test]
async fn an_abandoned_import_leaves_no_text_behind() {
    let cluster = Cluster::shared().await;
    let (tenant, sql) = (cluster.tenant().await, cluster.sql());
    let rows = async || -> i64 {
        let count = "SELECT (SELECT count(*) FROM stored_texts WHERE tenant = $1)
                          + (SELECT count(*) FROM staged_texts WHERE tenant = $1)";
        sqlx::query_scalar(count).bind(&tenant.tenant).fetch_one(&sql).await.unwrap()
    };
    tenant.write("notes/kept.md", "Shared").await;

    let (lines, body) = open_body();
    let importing = tokio::spawn(import(&tenant, body).into_future());
    lines.send(file("notes", "twin.md", "Shared")).await.unwrap();
    lines.send(file("notes", "large.md", &" ".repeat(1 << 20))).await.unwrap();
    eventually("text is stored ahead of the commit", async || rows().await > 1).await;
    importing.abort();
    eventually("only the committed text is left", async || rows().await == 1).await;

    assert_eq!(stored(&tenant).await, ["notes/kept.md"]);
    assert_eq!(tenant.read("notes/kept.md").await, "Shared");
    assert!(remembered(&tenant).await.is_empty());
}

#[tokio::test]
async fn an_import_whose_text_is_redacted_meanwhile_commits_nothing() {
    let cluster = Cluster::shared().await;
    let (tenant, sql) = (cluster.tenant().await, cluster.sql());
    let admin = cluster.caller(&tenant.tenant, &["--scope", "admin"]).await;
    tenant.write("notes/old.md", "Secret").await;
    tenant.write("notes/old.md", "Mended").await;

    let small = (0..200).map(|n| file("notes", &format!("{n}.md"), "Pot"));
    let large = file("notes", "large.md", &" ".repeat(1 << 20));
    let files = small.collect::<String>() + &file("notes", "twin.md", "Secret") + &large;
    let (lines, body) = open_body();
    let importing = tokio::spawn(import(&tenant, body).into_future());
    lines.send(files.clone()).await.unwrap();
    eventually("the texts are staged", async || {
        let staged = "SELECT EXISTS (SELECT FROM staged_texts WHERE tenant = $1)";
        sqlx::query_scalar(staged).bind(&tenant.tenant).fetch_one(&sql).await.unwrap()
    })
    .await;
    admin.post("/v1/redact", json!({"bundle": "notes", "path": "old.md"})).await.ok();
    lines.send(COMMIT.into()).await.unwrap();
    drop(lines);

    importing.await.unwrap().expect(503);
    assert_eq!(stored(&tenant).await, ["notes/old.md"]);
    assert!(remembered(&tenant).await.is_empty());
    assert_eq!(import(&tenant, files + COMMIT).await.ok().json()["written"], 202);
    assert_eq!(tenant.read("notes/twin.md").await, "Secret");
}

#[tokio::test]
async fn an_import_in_progress_neither_blocks_nor_overwrites_other_commits() {
    let tenant = tenant().await;
    let (lines, body) = open_body();
    let importing = tokio::spawn(import(&tenant, body).into_future());
    lines.send(file("notes", "a.md", "From the folder")).await.unwrap();
    lines.send(file("notes", "b.md", &" ".repeat(4 << 20))).await.unwrap();
    lines.send(file("notes", "c.md", "C")).await.unwrap();

    tenant.write("notes/a.md", "Through the API").await;
    lines.send(COMMIT.into()).await.unwrap();
    drop(lines);

    let refusal = importing.await.unwrap().expect(409).json();
    assert_eq!(refusal["conflicts"][0]["path"], "a.md");
    assert_eq!(stored(&tenant).await, ["notes/a.md"]);
    assert_eq!(tenant.read("notes/a.md").await, "Through the API");
}

#[tokio::test]
async fn steady_small_commits_do_not_starve_an_import() {
    let cluster = Cluster::shared().await;
    let tenant = cluster.tenant().await;
    let done = AtomicBool::new(false);
    let writers = join_all((0..4).map(async |writer| {
        let mut written = 0;
        while !done.load(Ordering::Relaxed) {
            tenant.write(&format!("live/{writer}-{written}.md"), "Small").await;
            written += 1;
        }
        written
    }));
    let files = (0..2000).map(|n| file("notes", &format!("{n}.md"), &format!("Pot {n}.")));
    let importing = async {
        let reply = import(&tenant, files.collect::<String>() + COMMIT).await;
        done.store(true, Ordering::Relaxed);
        reply
    };
    let (written, reply) = tokio::join!(writers, importing);
    assert_eq!(reply.ok().json()["written"], 2000);
    assert_eq!(stored(&tenant).await.len(), 2000 + written.iter().sum::<usize>());
}

#[tokio::test]
async fn a_confined_token_imports_only_into_its_bundles() {
    let cluster = Cluster::shared().await;
    let tenant = cluster.tenant().await;
    import(&tenant, file("sales", "b.md", "B") + COMMIT).await.ok();
    let confined = cluster.caller(&tenant.tenant, &["--scope", "write", "--bundle", "ops"]).await;

    let own = file("ops", "a.md", "A");
    for foreign in [file("sales", "b.md", "Changed"), gone("sales", "b.md")] {
        import(&confined, own.clone() + &foreign + COMMIT).await.expect(403);
    }
    assert_eq!(stored(&tenant).await, ["sales/b.md"]);
    import(&confined, own + COMMIT).await.ok();
    assert_eq!(stored(&tenant).await, ["ops/a.md", "sales/b.md"]);
}

#[tokio::test]
async fn a_repeated_import_gets_its_first_answer() {
    let tenant = tenant().await;
    let send =
        |text| import(&tenant, file("notes", "a.md", text) + COMMIT).header("idempotency-key", "k");
    let first = send("A").await.ok().json();
    let again = send("A").await.ok().json();
    assert_eq!([&again["revision"], &again["written"]], [&first["revision"], &first["written"]]);
    send("Another").await.expect(422);
}
