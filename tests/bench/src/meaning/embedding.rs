//! How fast an import is embedded, and what other work notices of it.

use std::{fs, time::Instant};

use anyhow::{Context, ensure};
use commonplace_harness::{Cli, Client, Cluster, Scratch, Service};
use serde_json::json;

use super::{model_folder, passage_texts};
use crate::{
    Bench, corpus,
    load::{Connection, Target, Timings},
    report::{Figure, Goal, grouped},
    writes::{Editor, settle},
};

/// Enough for several seconds of work.
const TIMED_CONCEPTS: usize = 400;
const FRESH_NOTES: usize = 50;

pub(crate) async fn measure(bench: &Bench) -> anyhow::Result<()> {
    let cluster = bench.cluster().with_embed().env("COMMONPLACE_EMBED_THREADS", 1).start().await;
    tokens_a_second(bench, &cluster).await?;
    drop(cluster);
    beside_an_import(bench, &bench.cluster().with_embed().start().await).await
}

/// From the start of an import until a search replica has every vector, on one thread.
async fn tokens_a_second(bench: &Bench, cluster: &Cluster) -> anyhow::Result<()> {
    let (folder, scratch) = (bench.prose.folder(TIMED_CONCEPTS)?, Scratch::default());
    let texts: Vec<_> =
        bench.prose.concepts(TIMED_CONCEPTS).iter().flat_map(|it| passage_texts(it)).collect();
    let texts_file = scratch.path().join("texts.json");
    fs::write(&texts_file, json!(texts).to_string())?;
    let script = Cli::of("python3".as_ref(), &["tests/bench/baselines/onnx_runtime.py"]);
    let ran = script.arg(model_folder().await?).arg(texts_file).await;
    let baseline = ran.stdout.trim().parse().with_context(|| {
        format!("this part needs `pip install onnxruntime tokenizers`: {}", ran.stderr)
    })?;

    let (tenant, started) = (cluster.tenant().await, Instant::now());
    tenant.cli(&["import", "--wait"]).arg(folder.dir.path()).await.ok();
    let seconds = started.elapsed().as_secs_f64();
    let tokens =
        cluster.replica(Service::Embed, 0).metric("commonplace_embedded_tokens_total", &[]).await;
    let markdown = Figure::bytes(folder.bytes as f64 / seconds);
    let ours = Figure::rate(tokens / seconds).with(format_args!("{markdown} of Markdown"));
    let work = "Tokens embedded a second, end to end, one thread";
    bench.report.compare(work, &ours, "ONNX Runtime", &Figure::rate(baseline), Goal::AtLeast(0.75));
    Ok(())
}

async fn beside_an_import(bench: &Bench, cluster: &Cluster) -> anyhow::Result<()> {
    let embed = cluster.replica(Service::Embed, 0);
    embed.stop().await;
    let tenant =
        corpus::imported(cluster, bench.prose.folder(bench.options.concepts)?.dir.path()).await;
    let (editor, target) = (Editor::of(&tenant).await?, Target::of(&tenant)?);
    let queries = bench.prose.queries(2000).into_iter();
    let searches: Vec<_> = queries.map(|q| target.post("/v1/search", &json!({"q": q}))).collect();
    let rates = async || {
        settle(cluster).await?;
        let mut rates = Vec::new();
        for connections in [1, 64] {
            let search = async |on: &mut Connection, _, count: usize| {
                on.send(&searches[count % searches.len()]).await.map(drop)
            };
            let load = bench.load(connections);
            rates.push((
                format!("Searches by words, {connections} at once"),
                load.run(&target, search).await?.rate(),
            ));
            rates.push((
                format!("Commits, {connections} at once"),
                editor.press(bench, load).await?.rate(),
            ));
        }
        anyhow::Ok(rates)
    };
    let alone = rates().await?;
    embed.start().await;
    while corpus::pending_passages(&tenant).await.is_none() {}

    let size = grouped(bench.options.concepts);
    for (whose, writer) in [("its", &tenant), ("another tenant's", &cluster.tenant().await)] {
        let work = format!("A note until a paraphrase finds it, during {whose} import of {size}");
        bench.report.note(&work, write_and_recall(writer).await?.latency());
    }
    for ((work, ours), (_, alone)) in rates().await?.iter().zip(&alone) {
        let work = format!("{work}, while {size} concepts are embedded");
        bench.report.compare(&work, ours, "no embed service", alone, Goal::AtLeast(0.5));
    }
    ensure!(corpus::pending_passages(&tenant).await > Some(0), "the import was embedded too soon");
    Ok(())
}

async fn write_and_recall(tenant: &Client) -> anyhow::Result<Timings> {
    Timings::of(FRESH_NOTES, async |number| {
        let (address, text) =
            ("home/pet.md", format!("Our dog must see the vet about his sore paw at {number}."));
        tenant.write(address, &text).await.ok();
        let answer =
            tenant.post("/v1/context", json!({"q": "which animal needs a doctor"})).await.ok();
        ensure!(answer.text().contains(&text), "note {number} was not found");
        Ok(())
    })
    .await
}
