//! How soon an edit is found, and how many commits a tenant takes.

use std::{cell::RefCell, time::Duration};

use anyhow::ensure;
use commonplace_harness::{Client, Cluster, Service};
use serde_json::{Value, json};

use crate::{
    Bench,
    corpus::{self, address, id},
    load::{Connection, Load, Target, Timings},
    pgbench,
    report::{Figure, Goal, grouped},
    usage::{Usage, compare_memory, resident},
};

const EDITS: usize = 1000;
const EDITS_BEFORE_MEMORY: usize = 100_000;

/// Replaces the concepts of one tenant, knowing their hashes.
pub(crate) struct Editor {
    pub(crate) target: Target,
    etags: RefCell<Vec<String>>,
}

impl Editor {
    pub(crate) async fn of(tenant: &Client) -> anyhow::Result<Self> {
        let listed: Vec<Value> =
            serde_json::from_value(tenant.get("/v1/source").await.ok().json())?;
        let mut etags = vec![String::new(); listed.len()];
        for document in listed {
            let number = document["id"].as_str().unwrap_or_default().trim_start_matches("note-");
            etags[number.parse::<usize>()?] = document["hash"].to_string();
        }
        Ok(Self { target: Target::of(tenant)?, etags: RefCell::new(etags) })
    }

    pub(crate) async fn put(
        &self,
        on: &mut Connection,
        number: usize,
        text: &str,
    ) -> anyhow::Result<()> {
        let precondition = format!("if-match: {}\r\n", self.etags.borrow()[number]);
        let path = format!("/v1/source/{}", address(number));
        on.send(&self.target.request("PUT", &path, &precondition, text)).await?;
        self.etags.borrow_mut()[number].clone_from(&on.etag);
        Ok(())
    }

    /// Has each connection edit concepts of its own, each time to a text never seen before.
    pub(crate) async fn press(&self, bench: &Bench, load: Load) -> anyhow::Result<Timings> {
        let each = self.etags.borrow().len() / load.connections;
        let round = rand::random::<u32>();
        let texts: Vec<_> = (0..2000).map(|number| bench.prose.concept(number, 1)).collect();
        let edit = async |on: &mut Connection, index, count: usize| {
            let text = format!("{}\n<!-- {round} {count} -->\n", texts[count % texts.len()]);
            self.put(on, index * each + count * 7919 % each, &text).await
        };
        load.run(&self.target, edit).await
    }
}

pub(crate) async fn edit(bench: &Bench) -> anyhow::Result<()> {
    let cluster = bench.cluster().start().await;
    let mut medians = Vec::new();
    for concepts in [500, bench.options.concepts, bench.options.large] {
        let tenant = corpus::imported(&cluster, bench.prose.folder(concepts)?.dir.path()).await;
        let editor = Editor::of(&tenant).await?;
        settle(&cluster).await?;
        let commit = pgbench::inserts(&cluster, bench.load(1)).await?;
        let commit = Figure::time(Duration::from_secs_f64(1.0 / commit.value));

        let numbers = (0..EDITS).map(|count| (count, count * 7919 % concepts));
        let edits: Vec<_> =
            numbers.map(|(count, it)| (it, bench.prose.concept(it, count + 1))).collect();
        let mut connection = editor.target.connect().await?;
        let before = table_bytes(&cluster).await?;
        let timings = Timings::of(EDITS, async |count| {
            let ((number, text), word) = (&edits[count], format!("zq{count}x"));
            editor.put(&mut connection, *number, &format!("{text}\n{word}\n")).await?;
            let hits =
                connection.send(&editor.target.post("/v1/search", &json!({"q": word}))).await?;
            ensure!(str::from_utf8(hits)?.contains(&format!("\n{}\t", id(*number))), "not found");
            Ok(())
        });
        let median = timings.await?.latency();
        let growth = Figure::bytes((table_bytes(&cluster).await? - before) / EDITS as f64);

        let size = grouped(concepts);
        let work = format!("One edit until search finds it, {size} concepts");
        bench.report.compare(&work, &median, "pgbench, one commit", &commit, Goal::AtMost(10.0));
        bench.report.note(&format!("Table growth for an edit of 2 KB, {size} concepts"), growth);
        medians.push((size, median));
    }
    for (size, median) in &medians[1..] {
        let work = format!("The same edit, {size} concepts against 500");
        bench.report.compare(&work, median, "500 concepts", &medians[0].1, Goal::AtMost(2.0));
    }
    Ok(())
}

pub(crate) async fn commits(bench: &Bench) -> anyhow::Result<()> {
    let cluster = bench.cluster().start().await;
    let folder = bench.prose.folder(bench.options.concepts)?;
    let tenant = corpus::imported(&cluster, folder.dir.path()).await;
    let editor = Editor::of(&tenant).await?;
    settle(&cluster).await?;
    let memory = async |work| {
        tenant.post("/v1/search", json!({"q": "first"})).await.ok();
        compare_memory(bench, &cluster, work, &folder).await;
    };
    memory("Search service's memory, after the import").await;
    bench.report.note(
        "Commit service's memory, after the import",
        resident(&cluster, Service::Commit).await,
    );

    let load = bench.load(64);
    let baseline = pgbench::inserts(&cluster, load).await?;
    let usage = Usage::of(&cluster).await?;
    let timings = editor.press(bench, load).await?;
    bench.report.note("Processor time: Commit", usage.per_request(&cluster, timings.sent).await?);
    let work = "Commits a second, one tenant";
    bench.report.compare(work, &timings.rate(), "pgbench inserts", &baseline, Goal::AtLeast(0.25));

    let mut edits = timings.sent;
    while edits < EDITS_BEFORE_MEMORY {
        edits += editor.press(bench, load).await?.sent;
    }
    memory("Search service's memory, after 100,000 edits").await;
    Ok(())
}

/// Finishes the work that loading left to Postgres, so that it falls on neither side's figures.
pub(crate) async fn settle(cluster: &Cluster) -> anyhow::Result<()> {
    for statement in ["VACUUM ANALYZE", "CHECKPOINT"] {
        sqlx::raw_sql(statement).execute(&cluster.sql()).await?;
    }
    Ok(())
}

pub(crate) async fn table_bytes(cluster: &Cluster) -> anyhow::Result<f64> {
    let size = sqlx::query_scalar("SELECT pg_database_size(current_database())::float8");
    Ok(size.fetch_one(&cluster.sql()).await?)
}
