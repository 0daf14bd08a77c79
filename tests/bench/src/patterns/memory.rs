//! The memory that a service reaches, beside its budget.

use std::time::{Duration, Instant};

use commonplace_harness::{Cluster, Service};
use futures_util::future::{join_all, try_join_all};
use serde_json::json;
use tokio::time::sleep;

use crate::{
    Bench,
    load::Target,
    report::{Figure, Goal, grouped},
    usage::peak_resident,
};

const BUDGET: usize = 512 << 20;
const SLOW_READERS: usize = 600;

pub(crate) async fn measure(bench: &Bench) -> anyhow::Result<()> {
    slow_readers(bench).await?;
    dense_documents(bench).await
}

fn compare(bench: &Bench, cluster: &Cluster, service: Service, work: &str) -> anyhow::Result<()> {
    let (work, peak) =
        (format!("{work}: peak of {}", service.name()), peak_resident(cluster, service)?);
    bench.report.compare(&work, &peak, "budget", &Figure::bytes(BUDGET as f64), Goal::AtMost(1.0));
    Ok(())
}

async fn slow_readers(bench: &Bench) -> anyhow::Result<()> {
    let cluster = bench.cluster().only(&[Service::Commit, Service::Gateway]).start().await;
    let (tenant, other) = (cluster.tenant().await, cluster.tenant().await);
    tenant.cli(&["import"]).arg(bench.prose.folder(bench.options.large)?.dir.path()).await.ok();
    other.cli(&["import"]).arg(bench.prose.folder(2000)?.dir.path()).await.ok();
    let commit = cluster.replica(Service::Commit, 0);
    commit.set_env("COMMONPLACE_MEMORY_BUDGET", BUDGET);
    commit.restart().await;

    let target = Target::of(&tenant)?;
    let read = async |_| {
        let mut connection = target.connect().await?;
        anyhow::Ok((connection.begin(&target.get("/v1/source")).await?, connection))
    };
    let readers = try_join_all((0..SLOW_READERS).map(read)).await?;
    sleep(bench.load(1).duration).await;
    other.get("/v1/export").await.ok();
    let served = readers.iter().filter(|(status, _)| *status == 200).count();
    let work = format!("600 stalled readers of {} documents", grouped(bench.options.large));
    bench.report.note(&work, format_args!("{served} served, the rest refused"));
    compare(bench, &cluster, Service::Commit, &work)?;
    compare(bench, &cluster, Service::Gateway, &work)
}

async fn dense_documents(bench: &Bench) -> anyhow::Result<()> {
    let cluster = bench.cluster().env("COMMONPLACE_MEMORY_BUDGET", BUDGET).start().await;
    let tenants = join_all([(); 4].map(|()| cluster.tenant())).await;
    let put_all = async |headings| {
        let text = "#\n".repeat(headings);
        let put = |tenant: &commonplace_harness::Client| {
            tenant.put("/v1/source/b/a.md", text.clone()).header("if-none-match", "*").into_future()
        };
        let began = Instant::now();
        let statuses: Vec<_> =
            join_all(tenants.iter().map(put)).await.iter().map(|it| it.status).collect();
        format!("{statuses:?} in {}", Figure::time(began.elapsed()))
    };
    let work = "Four documents of 500,000 headings at once";
    let accepted = put_all(500_000).await;
    for tenant in &tenants {
        tenant.post("/v1/search", json!({"q": "a"})).await.ok();
    }
    bench.report.note(work, accepted);
    compare(bench, &cluster, Service::Commit, work)?;
    compare(bench, &cluster, Service::Search, work)?;
    sleep(Duration::from_secs(1)).await;
    bench.report.note("Four of 8,000,000 headings at once", put_all(8_000_000).await);
    Ok(())
}
