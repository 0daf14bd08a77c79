//! How long a whole tenant takes to become searchable: by import, and on a replica that is cold.

use std::time::{Duration, Instant};

use commonplace_harness::{Cluster, Service, eventually};
use serde_json::json;

use crate::{
    Bench, corpus,
    report::{Figure, Goal, grouped},
    tantivy_baseline::Tantivy,
    usage::compare_memory,
    writes::settle,
};

/// The signature of COPY's binary format, no flags and no extension.
const COPY_HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";

pub(crate) async fn measure(bench: &Bench) -> anyhow::Result<()> {
    for concepts in [bench.options.concepts, bench.options.large] {
        let cluster = bench.cluster().start().await;
        let texts = bench.prose.concepts(concepts);
        let indexing = Tantivy::indexing_time(&texts)?;
        let baseline = Figure::time(copy_time(&cluster, &texts).await? + indexing);

        let (folder, tenant) = (bench.prose.folder(concepts)?, cluster.tenant().await);
        settle(&cluster).await?;
        let started = Instant::now();
        corpus::import(&tenant, folder.dir.path()).await;
        let ours = Figure::time(started.elapsed());
        let work = format!("Import of {} until searchable", grouped(concepts));
        bench.report.compare(&work, &ours, "COPY and tantivy", &baseline, Goal::AtMost(1.5));

        settle(&cluster).await?;
        // Another tenant's read shows that the gateway and Postgres are connected again.
        let other = cluster.tenant().await;
        cluster.replica(Service::Search, 0).restart().await;
        eventually("search is back", async || other.get("/v1/snapshot").await.status == 200).await;
        let started = Instant::now();
        tenant.post("/v1/search", json!({"q": "first"})).await.ok();
        let ours = Figure::time(started.elapsed());
        let work = format!("First search of {} on a cold replica", grouped(concepts));
        bench.report.compare(
            &work,
            &ours,
            "tantivy indexing",
            &Figure::time(indexing),
            Goal::AtMost(1.0),
        );
        if concepts == bench.options.large {
            let work = format!("Search service's memory, {} concepts", grouped(concepts));
            compare_memory(bench, &cluster, &work, &folder).await;
        }
    }
    Ok(())
}

/// How long Postgres takes to store `texts`, already in memory, in a table without an index.
async fn copy_time(cluster: &Cluster, texts: &[String]) -> anyhow::Result<Duration> {
    let mut rows = COPY_HEADER.to_vec();
    for (number, text) in texts.iter().enumerate() {
        rows.extend(2_i16.to_be_bytes());
        for column in [&corpus::address(number), text] {
            rows.extend(i32::try_from(column.len())?.to_be_bytes());
            rows.extend(column.as_bytes());
        }
    }
    rows.extend((-1_i16).to_be_bytes());

    let mut connection = cluster.sql().acquire().await?;
    sqlx::query("CREATE TABLE copied (path text, content text)").execute(&mut *connection).await?;
    let started = Instant::now();
    let mut copy = connection.copy_in_raw("COPY copied FROM STDIN (FORMAT binary)").await?;
    for chunk in rows.chunks(1 << 20) {
        copy.send(chunk).await?;
    }
    copy.finish().await?;
    let time = started.elapsed();
    sqlx::query("DROP TABLE copied").execute(&mut *connection).await?;
    Ok(time)
}
