//! grep beside ripgrep, and a search with a filter beside the same without one.

use std::{path::Path, time::Duration};

use anyhow::ensure;
use commonplace_harness::{Cli, Client};
use serde_json::{Value, json};

use crate::{
    Bench, corpus,
    load::{Load, Target, Timings},
    report::{Figure, Goal, grouped},
    writes::settle,
};

const GREP_RUNS: usize = 21;
const TURNS: u32 = 12;
const QUERIES: usize = 5000;

pub(crate) async fn measure(bench: &Bench) -> anyhow::Result<()> {
    let (cluster, folder) =
        (bench.cluster().start().await, bench.prose.folder(bench.options.concepts)?);
    let tenant = corpus::imported(&cluster, folder.dir.path()).await;
    settle(&cluster).await?;
    grep(bench, &tenant, folder.dir.path()).await?;
    searches(bench, &Target::of(&tenant)?).await
}

/// Both are whole commands that print every match. Each pattern is rare, so both read everything.
async fn grep(bench: &Bench, tenant: &Client, folder: &Path) -> anyhow::Result<()> {
    for (kind, ours, theirs, pattern) in [
        ("text", &[][..], "--fixed-strings", "note-1234.md"),
        ("text in any case", &["-i"], "-Fi", "NOTE-1234.MD"),
        ("regular expression", &["-E"], "--no-config", r"\w+-\d{2}77\.md\) and"),
    ] {
        let ours = || tenant.cli(&[&["grep", pattern], ours].concat());
        let theirs = || Cli::of("rg".as_ref(), &["--line-number", theirs, pattern]).arg(folder);
        let [found, expected] =
            [ours().await.ok(), theirs().await.ok()].map(|it| it.lines().count());
        ensure!(found == expected, "grep found {found} lines, and ripgrep {expected}");
        let time = async |command: &dyn Fn() -> Cli| {
            let run = async |_| {
                command().await.ok();
                Ok(())
            };
            anyhow::Ok(Timings::of(GREP_RUNS, run).await?.latency())
        };
        let work = format!("`grep` of {} concepts, {kind}", grouped(bench.options.concepts));
        bench.report.compare(
            &work,
            &time(&ours).await?,
            "ripgrep",
            &time(&theirs).await?,
            Goal::AtMost(0.5),
        );
    }
    Ok(())
}

/// The two loads take turns, so that a change in the machine's speed meets both.
async fn searches(bench: &Bench, target: &Target) -> anyhow::Result<()> {
    let queries = bench.prose.queries(QUERIES);
    let requests = |filter: &Value| {
        Vec::from_iter(
            queries.iter().map(|q| target.post("/v1/search", &json!({"q": q, "filter": filter}))),
        )
    };
    let turn = Load { connections: 64, duration: Duration::from_millis(500) };
    for (kind, filter) in [
        ("a `path` that a tenth have", json!({"path": "part-3/"})),
        ("a `path` that 100 have", json!({"path": "part-3/note-61"})),
        ("a field that all have", json!({"fields": {"type": "note"}})),
        ("`since`", json!({"since": "1d"})),
    ] {
        let mut loads = [Value::Null, filter].map(|filter| (requests(&filter), 0.0));
        for _ in 0..TURNS {
            for (requests, mean) in &mut loads {
                *mean += turn.cycle(target, requests).await?.rate().value / f64::from(TURNS);
            }
        }
        let [unfiltered, filtered] = loads.map(|(_, mean)| Figure::rate(mean));
        bench.report.compare(
            &format!("Search with {kind}"),
            &filtered,
            "no filter",
            &unfiltered,
            Goal::AtLeast(1.0),
        );
    }
    Ok(())
}
