//! Many short lines appended to one long document.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use commonplace_harness::{Client, Cluster};
use futures_util::future::try_join_all;
use rand::{SeedableRng, rngs::StdRng};
use serde_json::json;

use super::{append, idle, meanwhile};
use crate::{
    Bench, corpus,
    load::{Connection, Target, Timings},
    report::{Figure, Goal},
    writes::table_bytes,
};

const APPENDS: usize = 20_000;
const LOG: &str = "bundle-0/log.md";

/// Lines of 100 characters: `marker`, and then words of the prose.
fn lines(bench: &Bench, marker: &str, count: usize) -> Vec<String> {
    let mut random = StdRng::seed_from_u64(3);
    let line = |number| {
        let words = [(); 2].map(|()| bench.prose.paragraph(&mut random)).join(" ");
        let words =
            words.replace(|it: char| !it.is_ascii_alphanumeric() && !" .,".contains(it), "");
        format!("{:.99}\n", format!("{marker}Step {number}: {words:99}"))
    };
    (0..count).map(line).collect()
}

pub(crate) async fn measure(bench: &Bench) -> anyhow::Result<()> {
    let cluster = bench.cluster().start().await;
    history(bench, &cluster).await?;
    for (shape, marker) in [("a list", "- "), ("one paragraph", "")] {
        let (tenant, lines) = (cluster.tenant().await, lines(bench, marker, 2 * APPENDS));
        tenant.write(LOG, &lines[..10_000].concat()).await;
        let target = Target::of(&tenant)?;
        let requests: Vec<_> = lines[10_000..].iter().map(|it| append(&target, LOG, it)).collect();
        let rate = bench.load(50).cycle(&target, &requests).await?.rate();
        let work = format!("50 agents append to 1 MB that is {shape}");
        bench.report.compare(&work, &rate, "wanted", &Figure::rate(500.0), Goal::AtLeast(1.0));
    }
    pollers(bench, &cluster).await
}

async fn history(bench: &Bench, cluster: &Cluster) -> anyhow::Result<()> {
    let (tenant, lines) = (cluster.tenant().await, lines(bench, "- ", APPENDS));
    let (target, before) = (Target::of(&tenant)?, table_bytes(cluster).await?);
    let agent = async |lines: &[String]| {
        let mut connection = target.connect().await?;
        for line in lines {
            connection.send(&append(&target, LOG, line)).await?;
        }
        anyhow::Ok(())
    };
    try_join_all(lines.chunks(APPENDS / 20).map(agent)).await?;
    let growth = Figure::bytes(table_bytes(cluster).await? - before);
    let work = "Growth of the database over 20,000 appends";
    bench.report.compare(work, &growth, "allowed", &Figure::bytes(100e6), Goal::AtMost(1.0));

    let whole = cluster.tenant().await;
    whole.write(LOG, &tenant.read(LOG).await).await;
    let time = async |tenant: &Client, query: &str| {
        let target = Target::of(tenant)?;
        let (request, mut connection) =
            (target.get(&format!("/v1/source/{LOG}{query}")), target.connect().await?);
        anyhow::Ok(
            Timings::of(99, async |_| connection.send(&request).await.map(drop)).await?.latency(),
        )
    };
    // The search service has caught up once it answers.
    whole.get("/v1/snapshot").await.ok();
    let (present, baseline) = (time(&tenant, "").await?, time(&whole, "").await?);
    bench.report.compare(
        "Source of that document",
        &present,
        "stored whole",
        &baseline,
        Goal::AtMost(1.1),
    );
    // Its generation has all bits set, so no version has a longer chain.
    let deepest = format!(
        "?at={}",
        tenant.history().await[4 * 4096 - 1]["revision"].as_str().unwrap_or_default()
    );
    bench.report.note(
        "Source of a past version of it, four fifths as long",
        time(&tenant, &deepest).await?,
    );

    let began = Instant::now();
    cluster.cli(&["verify", "--tenant", &tenant.tenant]).await.ok();
    bench.report.note("`verify` of those 20,000 versions", Figure::time(began.elapsed()));
    let secret = lines[APPENDS / 40].trim_end();
    tenant.write(LOG, &tenant.read(LOG).await.replace(secret, "")).await;
    let began = Instant::now();
    tenant.post("/v1/redact", json!({"containing": secret})).await.ok();
    bench
        .report
        .note("Redaction of a line that about half of them hold", Figure::time(began.elapsed()));
    Ok(())
}

/// Each poller asks for what changed since its last answer.
async fn pollers(bench: &Bench, cluster: &Cluster) -> anyhow::Result<()> {
    let tenant =
        corpus::imported(cluster, bench.prose.folder(bench.options.concepts)?.dir.path()).await;
    let other = corpus::imported(cluster, bench.prose.folder(500)?.dir.path()).await;
    let lines = lines(bench, "- ", 2 * APPENDS);
    let first = tenant.write(LOG, &lines[..10_000].concat()).await.header("x-revision");
    let (target, other) = (Target::of(&tenant)?, Target::of(&other)?);
    let since = |revision: &str| target.get(&format!("/v1/manifest?since={revision}"));

    let (mut connection, mut times) = (target.connect().await?, Vec::new());
    for (number, line) in (1..=300).zip(&lines) {
        connection.send(&append(&target, LOG, line)).await?;
        if [200, 300].contains(&number) {
            let request = since(&first);
            times.push(
                Timings::of(15, async |_| connection.send(&request).await.map(drop))
                    .await?
                    .latency(),
            );
        }
    }
    bench.report.compare(
        "Manifest delta over 300 appends",
        &times[1],
        "over 200",
        &times[0],
        Goal::AtMost(1.5),
    );

    let refused = Cell::new(0);
    let poll = async |connection: &mut Connection, _, _| {
        let request =
            since(if connection.revision.is_empty() { &first } else { &connection.revision });
        refused.set(refused.get() + usize::from(connection.exchange(&request).await?.0 != 200));
        Ok(())
    };
    let (pause, load) = (Duration::from_millis(5), bench.load(200));
    let search = |on: &Target| on.post("/v1/search", &json!({"q": "first usage"}));
    let (quiet, ()) = meanwhile(&other, pause, |_| search(&other), idle(load.duration)).await?;
    let write = |number: usize| append(&target, LOG, &lines[10_000 + number]);
    let polling = meanwhile(&target, pause, write, load.run(&target, poll));
    let polling = meanwhile(&target, pause, |_| search(&target), polling);
    let (others, (own, (_, polls))) = meanwhile(&other, pause, |_| search(&other), polling).await?;
    let work = "200 pollers of the manifest while 1 MB is appended to";
    bench.report.note(work, format_args!("{}, {} refused", polls.rate(), refused.get()));
    bench.report.note("That tenant's search meanwhile", own.latency());
    let others = format_args!("{}, none refused; before, {}", others.latency(), quiet.latency());
    bench.report.note("Another tenant's search meanwhile", others);
    Ok(())
}
