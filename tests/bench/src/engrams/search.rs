//! Each kind of search, beside the obvious query on the same rows.

use std::time::Duration;

use anyhow::ensure;
use commonplace_harness::Cluster;
use sqlx::PgPool;
use ulid::Ulid;

use super::board;
use crate::{
    Bench,
    load::{Target, Timings},
    report::{Figure, Goal, grouped},
};

const OURS_RUNS: usize = 300;
const OBVIOUS_RUNS: usize = 3;

/// What the obvious query gets, which the service does without: a GIN index and statistics.
const PREPARE: &str = "
    SET maintenance_work_mem = '1GB';
    CREATE INDEX obvious ON engrams USING gin (words);
    ALTER TABLE engrams ALTER words SET STATISTICS -1;
    ANALYZE engrams";
const RESTORE: &str = "DROP INDEX obvious; ALTER TABLE engrams ALTER words SET STATISTICS 0";

pub(super) async fn kinds(bench: &Bench, cluster: &Cluster, count: usize) -> anyhow::Result<()> {
    let (client, sql) = (cluster.anonymous(), cluster.sql());
    let target = Target::of(&client)?;
    let mut connection = target.connect().await?;
    let path = |q: &str| format!("/v1/search?q={}", q.replace(' ', "+"));
    let mut measured = Vec::new();
    for (kind, queries) in board::searches() {
        let requests: Vec<_> = queries.iter().map(|q| target.get(&path(q))).collect();
        let ask = async |n: usize| connection.send(&requests[n % requests.len()]).await.map(drop);
        let ours = Timings::of(OURS_RUNS, ask).await?;
        let page = client.get(&path(&queries[0])).await.ok().json();
        measured.push((kind, queries, ours, page));
    }

    sqlx::raw_sql(PREPARE).execute(&sql).await?;
    let (mut our_slowest, mut its_slowest) = (Duration::ZERO, Duration::ZERO);
    for (kind, queries, ours, page) in measured {
        let expected = obvious(&sql, &queries[0]).await?;
        let found = page["items"].as_array().into_iter().flatten().map(|item| &item["id"]);
        ensure!(found.eq(expected.iter().take(20)), "the results for {kind} differ");

        let ask = async |n: usize| obvious(&sql, &queries[n % queries.len()]).await.map(drop);
        let its = Timings::of(OBVIOUS_RUNS, ask).await?;
        let figures = format!("{}; the obvious query: {}", ours.latency(), its.latency());
        bench.report.note(&format!("Search of {} engrams for {kind}", grouped(count)), figures);
        our_slowest = our_slowest.max(ours.percentile(50));
        its_slowest = its_slowest.max(its.percentile(50));
    }
    sqlx::raw_sql(RESTORE).execute(&sql).await?;

    let work = format!("Slowest kind of search, {} engrams", grouped(count));
    let (ours, its) = (Figure::time(our_slowest), Figure::time(its_slowest));
    bench.report.compare(&work, &ours, "the obvious query's slowest", &its, Goal::AtMost(0.02));
    Ok(())
}

/// It is planned anew each time, so that the planner sees the words.
async fn obvious(sql: &PgPool, q: &str) -> anyhow::Result<Vec<String>> {
    let query = sqlx::query_scalar(
        "SELECT id FROM engrams WHERE state = 'visible' AND words @@ plainto_tsquery('simple', $1)
         ORDER BY id DESC LIMIT 21",
    );
    let ids: Vec<[u8; 16]> = query.persistent(false).bind(q).fetch_all(sql).await?;
    Ok(ids.into_iter().map(|id| Ulid::from_bytes(id).to_string()).collect())
}
