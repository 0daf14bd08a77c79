//! Work that should cost the same whatever the tenant's size and the database's age.

use std::time::Instant;

use anyhow::ensure;
use commonplace_harness::{Client, change, create};
use serde_json::json;

use crate::{
    Bench, corpus,
    load::Timings,
    report::{Figure, Goal, grouped},
    writes::Editor,
};

const BACKLINKS: usize = 10_000;

pub(crate) async fn measure(bench: &Bench) -> anyhow::Result<()> {
    let cluster = bench.cluster().start().await;
    // Postgres plans the commit statement here, while its tables are nearly empty.
    let small = corpus::imported(&cluster, bench.prose.folder(20)?.dir.path()).await;
    for number in 0..30 {
        small.write("b/first.md", &number.to_string()).await;
    }
    let tenant =
        corpus::imported(&cluster, bench.prose.folder(bench.options.concepts)?.dir.path()).await;
    first_edits(bench, &tenant).await?;

    let large =
        corpus::imported(&cluster, bench.prose.folder(bench.options.large)?.dir.path()).await;
    let work =
        format!("A conflicting import of one file into {} concepts", grouped(bench.options.large));
    let (ours, baseline) = (conflicting_import(&large).await?, conflicting_import(&small).await?);
    bench.report.compare(&work, &ours, "into 20", &baseline, Goal::AtMost(2.0));
    move_with_backlinks(bench, &cluster.tenant().await).await
}

async fn first_edits(bench: &Bench, tenant: &Client) -> anyhow::Result<()> {
    let editor = Editor::of(tenant).await?;
    let (mut connection, mut medians) = (editor.target.connect().await?, Vec::new());
    for edition in 1..=10 {
        let texts: Vec<_> = (0..300).map(|number| bench.prose.concept(number, edition)).collect();
        let edit = async |number| editor.put(&mut connection, number, &texts[number]).await;
        medians.push(Timings::of(texts.len(), edit).await?.latency());
    }
    let work = "The first 300 edits after an import into a young database";
    bench.report.compare(work, &medians[0], "edits 2,700 to 3,000", &medians[9], Goal::AtMost(1.5));
    Ok(())
}

async fn conflicting_import(tenant: &Client) -> anyhow::Result<Figure> {
    tenant.write("b/theirs.md", "Changed on the server.").await;
    let import = async |number| {
        let file =
            json!({"bundle": "b", "path": "theirs.md", "content": format!("Mine, {number}.")});
        tenant
            .post("/v1/import", json!(null))
            .body(format!("{file}\n{{\"commit\":true}}\n"))
            .await
            .expect(409);
        Ok(())
    };
    Ok(Timings::of(15, import).await?.latency())
}

async fn move_with_backlinks(bench: &Bench, tenant: &Client) -> anyhow::Result<()> {
    tenant.write("b/hub.md", "# Hub").await;
    let note = |number| {
        create(&format!("b/{number}.md"), &(bench.prose.concept(number, 0) + "[Hub](hub.md)\n"))
    };
    for first in (0..BACKLINKS).step_by(1000) {
        tenant.transact((first..first + 1000).map(note)).await.ok();
    }
    let to = json!({"to": {"bundle": "b", "path": "centre.md"}, "replaces": tenant.hash("b/hub.md").await});
    let began = Instant::now();
    let moved = tenant.transact([change("move", "b/hub.md", to)]).await.ok();
    bench
        .report
        .note("Move of a note that 10,000 others of 2 KB link to", Figure::time(began.elapsed()));
    ensure!(
        moved.json()["documents"].as_array().map(Vec::len) == Some(BACKLINKS + 2),
        "not all were rewritten"
    );
    Ok(())
}
