//! A small tenant beside a large one with a long history.

use anyhow::ensure;
use commonplace_harness::{Client, Cluster, Feed, Scratch, Service, change};
use commonplace_proto::v1;
use serde_json::{Value, json};

use super::{Times, report};
use crate::{
    Bench,
    corpus::{self, address, id},
    report::{Figure, grouped},
    writes::{Editor, settle},
};

const REVISIONS: usize = 100_000;

pub(super) async fn measure(bench: &Bench, cluster: &Cluster) -> anyhow::Result<()> {
    let mut all = [Times::default(), Times::default()];
    let concepts = bench.options.concepts;
    for (times, (concepts, revisions)) in all.iter_mut().zip([(500, 0), (concepts, REVISIONS)]) {
        let folder = bench.prose.folder(concepts)?;
        let tenant = corpus::imported(cluster, folder.dir.path()).await;
        let (imported, editor) = (tenant.revision().await, Editor::of(&tenant).await?);
        let mut made = 0;
        while made < revisions {
            made += editor.press(bench, bench.load(64)).await?.sent;
        }
        settle(cluster).await?;

        let before = tenant.revision().await;
        tenant.write(&address(7), &bench.prose.concept(7, 9)).await;
        let delta = tenant.get(&format!("/v1/manifest?since={before}")).await.ok().body.len();
        let work = format!("Manifest delta after one edit, {} concepts", grouped(concepts));
        bench.report.note(&work, Figure::bytes(delta as f64));

        reads(times, &tenant, &before, &imported).await;
        writes(times, &tenant).await;
        other_interfaces(times, cluster, &tenant).await?;
        // Brings back the bundle that was deleted, so that the export is of the whole tenant.
        corpus::import(&tenant, folder.dir.path()).await;
        times
            .of("`export`", async || {
                tenant.cli(&["export"]).arg(Scratch::default().path()).await.ok()
            })
            .await;
        for (name, command) in [
            ("`verify`", &["verify", "--tenant"][..]),
            ("`tenant prune --keep 10`", &["tenant", "prune", "--keep", "10", "--yes"]),
            ("`tenant delete`", &["tenant", "delete", "--yes"]),
        ] {
            times.once(name, cluster.cli(command).arg(&tenant.tenant)).await.ok();
        }
    }
    let large = format!("{} concepts, over {} revisions", grouped(concepts), grouped(REVISIONS));
    report(bench, ["500 concepts, 2 revisions", &large], all);
    Ok(())
}

async fn reads(times: &mut Times, tenant: &Client, before: &str, imported: &str) {
    let document = address(7);
    let (bundle, path) = document.split_once('/').unwrap_or_default();
    times.once("Manifest, first after an edit", tenant.get("/v1/manifest")).await.ok();
    for (name, at) in [("one revision back", before), ("of the first revision", imported)] {
        let first = tenant.get(&format!("/v1/snapshot?at={at}"));
        times.once(&format!("First read `at`, {name}"), first).await.ok();
    }
    for (name, route) in [
        ("Manifest, again", "manifest".into()),
        ("Manifest delta", format!("manifest?since={before}")),
        ("Later reads `at`", format!("snapshot?at={before}")),
        ("Source listing", "source".into()),
        ("Source of one document", format!("source/{document}")),
        ("Source of one document `at`", format!("source/{document}?at={imported}")),
        ("History, a page", "history".into()),
        ("History of one document", format!("history?bundle={bundle}&path={path}")),
        ("History of the last minute", "history?since=1m".into()),
        ("History by an author who made nothing", "history?author=nobody".into()),
        ("History of a bundle that nothing changed", "history?bundle=none".into()),
        ("A revision by its first digits", format!("history?revision={}", &imported[..8])),
        ("Diff of one edit", format!("diff?from={before}")),
        ("Diff of all history, a page", format!("diff?from={imported}")),
    ] {
        times.of_request(name, || tenant.get(&format!("/v1/{route}"))).await;
    }
    for (name, route, body) in [
        ("Outline", "outline", json!({"ids": [id(7)]})),
        ("Get of 500 concepts", "get", json!({"ids": Value::from_iter((0..500).map(id))})),
        ("Search, `k` 1,000", "search", json!({"q": "note", "k": 1000})),
        ("List, newest first", "search", json!({"filter": {"kind": "note"}})),
        ("Grep for a common text", "grep", json!({"pattern": "the"})),
        ("Grep for an absent text", "grep", json!({"pattern": "no such text"})),
        ("Sync", "sync", Value::Null),
    ] {
        times.of_request(name, || tenant.post(&format!("/v1/{route}"), body.clone())).await;
    }
    let resume =
        async || Feed::open(tenant.get(&format!("/v1/watch?after={before}"))).await?.next().await;
    times.of("Watch, to the first event", resume).await;
}

async fn writes(times: &mut Times, tenant: &Client) {
    let append = change("edit", &address(8), json!({"edits": [{"append": "More.\n"}]}));
    times.of_request("Partial edit", || tenant.transact([append.clone()])).await;
    let facts = std::cell::Cell::new(0);
    let fact = || json!({"text": format!("The first usage is number {}.", facts.replace(facts.get() + 1))});
    times.of_request("Remember", || tenant.post("/v1/remember", fact())).await;
    let revision =
        tenant.transact([change("edit", &address(8), json!({"edits": [{"append": "A slip.\n"}]}))]);
    let revert = json!({"revision": revision.await.ok().header("x-revision")});
    tenant.transact([append]).await.ok();
    times.once("Revert, with a merge", tenant.post("/v1/revert", revert)).await.ok();

    let (before, document) = (tenant.revision().await, address(9));
    let to = json!({"replaces": tenant.hash(&document).await, "to": {"bundle": "moved", "path": "a.md"}});
    let moved = times.once("Move", tenant.transact([change("move", &document, to)])).await.ok();
    let restore = json!({"revision": before, "expectedRevision": moved.header("x-revision")});
    times.once("Restore, one revision back", tenant.post("/v1/restore", restore)).await.ok();

    let document = address(8);
    let (bundle, path) = document.split_once('/').unwrap_or_default();
    let redact = tenant.post("/v1/redact", json!({"bundle": bundle, "path": path}));
    times.once("Redact", redact).await.ok();
    times
        .once("Delete a bundle, an eighth of the tenant", tenant.delete("/v1/bundles/bundle-3"))
        .await
        .ok();
}

async fn other_interfaces(
    times: &mut Times,
    cluster: &Cluster,
    tenant: &Client,
) -> anyhow::Result<()> {
    let mut search = cluster.replica(Service::Search, 0).search_client(&tenant.token);
    let request = v1::SearchRequest { q: "first usage".into(), ..Default::default() };
    search.search(request.clone()).await?;
    times.of("gRPC `Search`", async || search.search(request.clone()).await).await;
    let mut commit = cluster.replica(Service::Commit, 0).commit_client(&tenant.token);
    commit.list_history(v1::ListHistoryRequest::default()).await?;
    times
        .of("gRPC `ListHistory`", async || {
            commit.list_history(v1::ListHistoryRequest::default()).await
        })
        .await;

    let document = address(10);
    let (bundle, path) = document.split_once('/').unwrap_or_default();
    let edits = std::cell::Cell::new(0);
    // A repeat of the same edit would be answered as done, and commit nothing.
    let edit = || {
        let line = format!("Line {}.\n", edits.replace(edits.get() + 1));
        json!({"bundle": bundle, "path": path, "edits": [{"append": line}]})
    };
    let tools: [(&str, &dyn Fn() -> serde_json::Value); 9] = [
        ("manifest", &|| json!({})),
        ("search", &|| json!({"query": "first usage"})),
        ("context", &|| json!({"query": "first usage"})),
        ("get", &|| json!({"ids": [id(10)]})),
        ("read", &|| json!({"id": id(10)})),
        ("edit", &edit),
        ("remember", &|| json!({"text": edit().to_string()})),
        ("grep", &|| json!({"pattern": "no such text"})),
        ("history", &|| json!({"since": "1h"})),
    ];
    for (tool, arguments) in tools {
        let call = || {
            let params = json!({"name": tool, "arguments": arguments()});
            let message =
                json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
            tenant.post("/mcp", message).header("accept", "application/json, text/event-stream")
        };
        let answer = call().await.ok().json();
        ensure!(answer["result"].is_object() && answer["result"]["isError"] != true, "{answer}");
        times.of_request(&format!("MCP `{tool}`"), call).await;
    }
    for command in [&["manifest"][..], &["search", "first usage"], &["history"]] {
        times.of(&format!("`{}`", command[0]), async || tenant.cli(command).await.ok()).await;
    }
    Ok(())
}
