//! A few files, tenants and backlinks beside very many.

use commonplace_harness::{Cluster, Scratch, create};
use serde_json::json;

use super::{Times, report};
use crate::{Bench, corpus, load::Target, report::grouped};

/// A small made folder beside the one given as `--folder`.
pub(super) async fn files(bench: &Bench, cluster: &Cluster) -> anyhow::Result<()> {
    let Some(given) = &bench.options.folder else { return Ok(()) };
    let small = bench.prose.folder(100)?;
    let (mut all, mut concepts) = ([Times::default(), Times::default()], 0);
    for (times, folder) in all.iter_mut().zip([small.dir.path(), given]) {
        let tenant = cluster.tenant().await;
        times.once("`import`, until searchable", corpus::import(&tenant, folder)).await;
        times.of("`import`, nothing changed", async || corpus::import(&tenant, folder).await).await;
        let manifest = times.once("Manifest, first", tenant.get("/v1/manifest")).await.ok();
        concepts = corpus::rows(&manifest.text()).count();
        times.of("Search", async || tenant.hits("list the files of a directory").await).await;
        times
            .of("Read and put `ls.md`", async || {
                tenant.write("new/ls.md", &rand::random::<u64>().to_string()).await
            })
            .await;
        times.of_request("Sync", || tenant.post("/v1/sync", json!({}))).await;
        let out = Scratch::default();
        times.once("`export`", tenant.cli(&["export"]).arg(out.path())).await.ok();
    }
    report(bench, ["100 files", &format!("{} files", grouped(concepts))], all);
    Ok(())
}

pub(super) async fn tenants_and_backlinks(bench: &Bench, cluster: &Cluster) -> anyhow::Result<()> {
    let operator = cluster.operator().await;
    let (mut all, mut made) = ([Times::default(), Times::default()], 0);
    for (times, (tenants, backlinks)) in all.iter_mut().zip([(10, 10), (1000, 100_000)]) {
        let mut first_commit = async || {
            made += 1;
            let changes = json!({"changes": [create("b/a.md", &bench.prose.concept(made, 0))]});
            operator.post(&format!("/v1/many-{made}/transact"), changes).await.ok();
            made
        };
        while first_commit().await < tenants {}
        times.of("A new tenant's first commit", first_commit).await;
        times
            .of_request("Search in one", || {
                operator.post("/v1/many-1/search", json!({"q": "usage"}))
            })
            .await;
        times.of_request("List tenants", || operator.get("/v1/admin/tenants")).await;
        times.of("`token create`", async || cluster.tenant().await).await;

        let anyone = cluster.anonymous();
        let hub =
            anyone.post("/v1/engrams", json!({"content": "A hub."})).await.ok().json()["id"].take();
        let target = Target::of(&anyone)?;
        let reply = [target.post("/v1/engrams", &json!({"content": "A reply.", "parent": hub}))];
        let mut replies = 0;
        while replies < backlinks {
            replies += match backlinks {
                ..1000 => target.connect().await?.send(&reply[0]).await.map(|_| 1)?,
                _ => bench.load(64).cycle(&target, &reply).await?.sent,
            };
        }
        let hub = hub.as_str().unwrap_or_default();
        times
            .of_request("Backlinks, a page", || anyone.get(&format!("/v1/engrams/{hub}/backlinks")))
            .await;
        times.of_request("The engram's page", || anyone.get(&format!("/engrams/{hub}"))).await;
        let remove =
            cluster.cli(&["moderate", hub, "tombstoned", "--reason", "spam", "--erase", "--yes"]);
        times.once("`moderate --erase`", remove).await.ok();
    }
    report(bench, ["10 tenants, 10 backlinks", "1,000 tenants, over 100,000 backlinks"], all);
    Ok(())
}
