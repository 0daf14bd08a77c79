//! The public board through the gateway, with the limiter on, beside Postgres alone.

mod board;
mod search;

use std::time::Instant;

use commonplace_harness::Cluster;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;

use crate::{
    Bench,
    load::{Connection, Target},
    pgbench::pgbench,
    report::{Figure, Goal, grouped},
    usage::Usage,
    writes::settle,
};

const CONNECTIONS: usize = 64;
/// Postgres alone is quicker with fewer.
const BASELINE_CONNECTIONS: usize = 32;
const DISTINCT_WRITES: usize = 50_000;

pub(crate) async fn engrams(bench: &Bench) -> anyhow::Result<()> {
    for &count in &bench.options.engrams {
        let cluster = bench.cluster().start().await;
        let began = Instant::now();
        board::seed(&cluster.sql(), &bench.prose, count).await?;
        settle(&cluster).await?;
        eprintln!("Seeded {} engrams in {}", grouped(count), Figure::time(began.elapsed()));

        reads(bench, &cluster, count).await?;
        search::kinds(bench, &cluster, count).await?;
        writes(bench, &cluster, count).await?;
    }
    Ok(())
}

async fn reads(bench: &Bench, cluster: &Cluster, count: usize) -> anyhow::Result<()> {
    let (target, size) = (Target::of(&cluster.anonymous())?, grouped(count));
    let select = format!(
        "\\set n random(0, {count} - 1)
         SELECT id, state, reason, content, parent, refs FROM engrams WHERE seq = :n;"
    );
    let baseline = pgbench(cluster, bench.load(BASELINE_CONNECTIONS), &select).await?;

    let read = async |connection: &mut Connection, _, _| {
        let id = board::id(rand::random_range(0..count));
        connection.send(&target.get(&format!("/v1/engrams/{id}"))).await.map(drop)
    };
    let work = format!("Reads by id, {size} engrams");
    let usage = Usage::of(cluster).await?;
    let timings = bench.load(CONNECTIONS).run(&target, read).await?;
    let used = usage.per_request(cluster, timings.sent).await?;
    bench.report.compare(&work, &timings.rate(), "pgbench", &baseline, Goal::AtLeast(0.75));
    bench.report.note(&format!("Processor time: {work}"), used);

    let search = |q: &String| {
        target.get(&format!("/v1/search?q={}", utf8_percent_encode(q, NON_ALPHANUMERIC)))
    };
    let searches = bench.prose.queries(20_000).iter().map(search).collect();
    for (work, requests) in
        [("Recent", vec![target.get("/v1/recent")]), ("Varied searches", searches)]
    {
        let timings = bench.load(CONNECTIONS).cycle(&target, &requests).await?;
        bench.report.note(&format!("{work}, {size} engrams"), timings.rate());
    }
    Ok(())
}

async fn writes(bench: &Bench, cluster: &Cluster, count: usize) -> anyhow::Result<()> {
    let (target, sql) = (Target::of(&cluster.anonymous())?, cluster.sql());
    let texts: Vec<_> =
        (count..).take(DISTINCT_WRITES).map(|n| board::content(&bench.prose, n)).collect();

    // The baseline's table starts empty, which is to its advantage.
    let tables = "CREATE TABLE baseline_texts (n bigint PRIMARY KEY, content text);
        CREATE TABLE baseline_engrams (id bigserial PRIMARY KEY, content text, words tsvector);
        CREATE INDEX ON baseline_engrams USING gin (words)";
    sqlx::raw_sql(tables).execute(&sql).await?;
    let fill =
        "INSERT INTO baseline_texts SELECT n, t FROM unnest($1::text[]) WITH ORDINALITY u (t, n)";
    sqlx::query(fill).bind(&texts).execute(&sql).await?;
    let insert = format!(
        "\\set n random(1, {DISTINCT_WRITES})
         INSERT INTO baseline_engrams (content, words)
         SELECT content, to_tsvector('simple', content) FROM baseline_texts WHERE n = :n;"
    );
    sqlx::raw_sql("CHECKPOINT").execute(&sql).await?;
    let baseline = pgbench(cluster, bench.load(BASELINE_CONNECTIONS), &insert).await?;
    sqlx::raw_sql("DROP TABLE baseline_engrams").execute(&sql).await?;
    sqlx::raw_sql("CHECKPOINT").execute(&sql).await?;

    let post = |text| target.post("/v1/engrams", &json!({ "content": text }));
    let requests: Vec<_> = texts.iter().map(post).collect();
    let usage = Usage::of(cluster).await?;
    let timings = bench.load(CONNECTIONS).cycle(&target, &requests).await?;
    let behind = grouped(board::unindexed(&sql).await? as usize);
    let used = usage.per_request(cluster, timings.sent).await?;

    let (report, work) = (&bench.report, format!("Writes, {} engrams", grouped(count)));
    report.compare(&work, &timings.rate(), "pgbench with GIN", &baseline, Goal::AtLeast(1.0));
    let [median, p99] = [50, 99].map(|percent| Figure::time(timings.percentile(percent)));
    report.compare(&format!("{work}: p99"), &p99, "their median", &median, Goal::AtMost(10.0));
    report.note(&format!("Processor time: {work}"), used);
    report.note(&format!("{work}: left for search to scan when they end"), behind);
    Ok(())
}
