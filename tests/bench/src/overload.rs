//! What callers get when far more is asked than can be served, and beside a neighbour's import.

use std::{
    cell::{Cell, RefCell},
    time::{Duration, Instant},
};

use anyhow::ensure;
use commonplace_harness::{Client, Cluster, Service};
use futures_util::{StreamExt, stream::FuturesUnordered};
use serde_json::json;
use tokio::time::{interval, sleep};

use crate::{
    Bench, corpus,
    load::{Connection, Target, Timings},
    report::{Figure, grouped},
    usage::resident,
};

/// Under the gateway's own bound, and a usual limit on open files.
const MAX_CONNECTIONS: usize = 8000;

pub(crate) async fn measure(bench: &Bench) -> anyhow::Result<()> {
    let cluster = bench.cluster().start().await;
    let tenant =
        corpus::imported(&cluster, bench.prose.folder(bench.options.concepts)?.dir.path()).await;
    ten_times_too_much(bench, &cluster, &tenant).await?;
    beside_an_import(bench, &cluster).await
}

/// Requests arrive on a schedule, whether or not earlier ones were answered. They are costly ones,
/// since on shared cores no generator can send ten times the rate of the cheap ones.
async fn ten_times_too_much(
    bench: &Bench,
    cluster: &Cluster,
    tenant: &Client,
) -> anyhow::Result<()> {
    let target = Target::of(tenant)?;
    let request = [target.post("/v1/search", &json!({"q": bench.prose.queries(3)[2], "k": 200}))];
    let right = target.connect().await?.send(&request[0]).await?.to_vec();
    let load = bench.load(16);
    let capacity = load.cycle(&target, &request).await?.rate();

    let idle = RefCell::new(Vec::<Connection>::new());
    let [served, shed] = [(); 2].map(|()| RefCell::new(Timings::default()));
    let call = async || {
        let (began, reused) = (Instant::now(), idle.borrow_mut().pop());
        let mut connection = match reused {
            Some(connection) => connection,
            None => target.connect().await?,
        };
        let (status, body) = connection.exchange(&request[0]).await?;
        ensure!(status == 503 || body == right, "a wrong answer, with status {status}");
        if status == 503 { &shed } else { &served }.borrow_mut().each.push(began.elapsed());
        idle.borrow_mut().push(connection);
        Ok(())
    };
    let (mut calls, mut offered, mut ticks) =
        (FuturesUnordered::new(), 0, interval(Duration::from_millis(1)));
    let start = Instant::now();
    while start.elapsed() < load.duration {
        tokio::select! {
            Some(call) = calls.next() => call?,
            _ = ticks.tick() => {
                let due = (10.0 * capacity.value * start.elapsed().as_secs_f64()) as usize;
                while offered < due && calls.len() < MAX_CONNECTIONS {
                    calls.push(call());
                    offered += 1;
                }
            }
        }
    }
    let [gateway, search] = [Service::Gateway, Service::Search].map(|it| resident(cluster, it));
    let (gateway, search, rest) = tokio::join!(gateway, search, calls.collect::<Vec<_>>());
    rest.into_iter().collect::<anyhow::Result<()>>()?;

    bench.report.note("Overload: capacity for one costly search", capacity);
    bench
        .report
        .note("Overload: offered", Figure::rate(offered as f64 / load.duration.as_secs_f64()));
    for (name, timings) in [("answered rightly", served), ("refused with 503", shed)] {
        let timings = Timings { elapsed: start.elapsed(), ..timings.into_inner() };
        let figure = if timings.each.is_empty() { Figure::rate(0.0) } else { timings.rate() };
        bench.report.note(&format!("Overload: {name}"), figure);
    }
    bench
        .report
        .note("Overload: memory at its end", format_args!("gateway {gateway}, search {search}"));
    Ok(())
}

async fn beside_an_import(bench: &Bench, cluster: &Cluster) -> anyhow::Result<()> {
    let small = corpus::imported(cluster, bench.prose.folder(500)?.dir.path()).await;
    let (target, folder) = (Target::of(&small)?, bench.prose.folder(bench.options.large)?);
    let request = target.post("/v1/search", &json!({"q": "first usage"}));
    let mut connection = target.connect().await?;

    let importing = Cell::new(true);
    let import = async {
        corpus::imported(cluster, folder.dir.path()).await;
        importing.set(false);
    };
    let read = async {
        let mut timings = Timings::default();
        while importing.get() {
            let began = Instant::now();
            connection.send(&request).await?;
            timings.each.push(began.elapsed());
            sleep(Duration::from_millis(2)).await;
        }
        anyhow::Ok(timings)
    };
    let timings = tokio::join!(import, read).1?;
    let work =
        format!("A small tenant's search while another imports {}", grouped(bench.options.large));
    let slowest = Figure::time(timings.percentile(100));
    bench.report.note(&work, format_args!("{}; the slowest {slowest}", timings.latency()));
    Ok(())
}
