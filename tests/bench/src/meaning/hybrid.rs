//! One hybrid read after another over HTTP, beside the bare embedding of the same queries.
//!
//! Embedding these tenants would take up to an hour, so their vectors are synthetic: each is a mix
//! of two real ones. Queries are embedded by the real model.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use commonplace_embed::OnnxModel;
use commonplace_harness::{Client, Cluster, Service};
use commonplace_passages::{ModelId, PassageKey, Vector};
use rand::prelude::*;
use rten::ThreadPool;
use serde_json::json;
use tokio::time::sleep;

use super::{model_folder, passage_texts};
use crate::{
    Bench, corpus,
    load::{Target, Timings},
    report::{Figure, Goal, grouped},
    usage::resident,
    writes::settle,
};

const QUERIES: usize = 1000;
/// The concepts whose real vectors are mixed.
const REAL_CONCEPTS: usize = 200;
const CONCEPTS_PER_STATEMENT: usize = 2000;
/// A query is this many of the usual ones joined, which makes it as long as a question.
const QUERY_PARTS: usize = 2;

pub(crate) async fn measure(bench: &Bench) -> anyhow::Result<()> {
    let (model, pool) =
        (OnnxModel::load(&model_folder().await?)?, Arc::new(ThreadPool::with_num_threads(1)));
    let texts = bench.prose.concepts(REAL_CONCEPTS).into_iter().flat_map(|it| passage_texts(&it));
    let real = texts
        .map(|text| Ok(model.embed(&text, &pool)?.vector))
        .collect::<anyhow::Result<Vec<_>>>()?;
    let queries: Vec<_> = bench
        .prose
        .queries(QUERIES * QUERY_PARTS)
        .chunks(QUERY_PARTS)
        .map(|it| it.join(" "))
        .collect();

    for (concepts, goal) in [(bench.options.concepts, 2.0), (bench.options.large, 4.0)] {
        let cluster = bench.cluster().with_embed().start().await;
        let (tenant, passages) = tenant_with_filler(bench, &cluster, concepts, &real).await?;
        let size =
            format!("{} concepts, {} synthetic vectors", grouped(concepts), grouped(passages));
        let (before, started) = (settled_memory(&cluster).await, Instant::now());
        ensure!(corpus::pending_passages(&tenant).await == Some(0), "some passages have no filler");
        bench.report.note(
            &format!("First hybrid search on a replica, {size}"),
            Figure::time(started.elapsed()),
        );
        let each = (settled_memory(&cluster).await - before) / passages as f64;
        bench
            .report
            .note(&format!("Memory for a passage, {size}"), format_args!("{each:.0} bytes"));

        let bare = pool.run(|| bare_embedding(&model, &pool, &queries))?;
        let target = Target::of(&tenant)?;
        let mut connection = target.connect().await?;
        let mut latency = async |route, mode| {
            let ask = async |number: usize| {
                connection
                    .send(&target.post(route, &json!({"q": queries[number], "mode": mode})))
                    .await
                    .map(drop)
            };
            anyhow::Ok(Timings::of(QUERIES, ask).await?.latency())
        };
        let work = format!("Hybrid search, {size}");
        bench.report.compare(
            &work,
            &latency("/v1/search", "hybrid").await?,
            "bare embedding",
            &bare,
            Goal::AtMost(goal),
        );
        for (route, mode) in
            [("/v1/search", "words"), ("/v1/context", "hybrid"), ("/v1/context", "words")]
        {
            bench
                .report
                .note(&format!("One `{route}`, {mode}, {size}"), latency(route, mode).await?);
        }
        let degraded = cluster
            .replica(Service::Search, 0)
            .metric("commonplace_degraded_reads_total", &[])
            .await;
        ensure!(degraded == 0.0, "{degraded} reads were by words only");
    }
    Ok(())
}

/// The median time of the model alone, on the calling thread.
fn bare_embedding(
    model: &OnnxModel,
    pool: &Arc<ThreadPool>,
    queries: &[String],
) -> anyhow::Result<Figure> {
    let time = |query: &String| {
        let started = Instant::now();
        model.embed(query, pool).map(|_| started.elapsed())
    };
    let mut times = queries.iter().map(time).collect::<anyhow::Result<Vec<_>>>()?;
    times.sort_unstable();
    Ok(Figure::time(times[times.len() / 2]))
}

/// Memory goes back to the system a moment after it is freed.
async fn settled_memory(cluster: &Cluster) -> f64 {
    sleep(Duration::from_secs(3)).await;
    resident(cluster, Service::Search).await.value
}

/// A tenant whose vectors were stored by this program, with its number of passages.
async fn tenant_with_filler(
    bench: &Bench,
    cluster: &Cluster,
    concepts: usize,
    real: &[Vector],
) -> anyhow::Result<(Client, usize)> {
    let (embed, sql) = (cluster.replica(Service::Embed, 0), cluster.sql());
    sleep(Duration::from_secs(1)).await;
    embed.stop().await;
    let model: i64 = sqlx::query_scalar("SELECT id FROM embedding_models").fetch_one(&sql).await?;
    let tenant = corpus::imported(cluster, bench.prose.folder(concepts)?.dir.path()).await;

    let (rng, mut passages) = (&mut StdRng::seed_from_u64(4), 0);
    for start in (0..concepts).step_by(CONCEPTS_PER_STATEMENT) {
        let (mut addresses, mut keys, mut vectors) = (Vec::new(), Vec::new(), Vec::new());
        for number in start..concepts.min(start + CONCEPTS_PER_STATEMENT) {
            for text in passage_texts(&bench.prose.concept(number, 0)) {
                let [a, b] = real.sample_array(rng).context("there are too few real vectors")?;
                let mix =
                    |(a, b): (&u8, &u8)| a.cast_signed().midpoint(b.cast_signed()).cast_unsigned();
                vectors.push(a.as_bytes().iter().zip(b.as_bytes()).map(mix).collect::<Vec<_>>());
                keys.push(PassageKey::of(ModelId(model), &tenant.tenant, &text).0);
                addresses.push(corpus::address(number));
            }
        }
        passages += keys.len();
        let insert = sqlx::query(
            "INSERT INTO passage_vectors (tenant, model, serial, address, key, vector)
             SELECT $1, $2, 1, * FROM unnest($3::text[], $4::bytea[], $5::bytea[]) ON CONFLICT DO NOTHING",
        );
        insert
            .bind(&tenant.tenant)
            .bind(model)
            .bind(addresses)
            .bind(keys)
            .bind(vectors)
            .execute(&sql)
            .await?;
    }
    let cursor = sqlx::query("INSERT INTO embedding_cursors SELECT name, $1, seq, 1 FROM tenants");
    cursor.bind(model).execute(&sql).await?;
    embed.start().await;
    settle(cluster).await?;
    sleep(Duration::from_secs(1)).await;
    Ok((tenant, passages))
}
