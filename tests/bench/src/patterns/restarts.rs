//! A large tenant's searches, while its two search replicas are restarted one after the other.

use std::time::{Duration, Instant};

use commonplace_harness::Service;
use serde_json::json;

use super::{idle, meanwhile};
use crate::{
    Bench, corpus,
    load::{Target, Timings},
    report::{Figure, Goal, grouped},
};

/// How long a gateway may take to use a replica that is back.
const NOTICE: Duration = Duration::from_secs(3);

pub(crate) async fn measure(bench: &Bench) -> anyhow::Result<()> {
    let cluster = bench.cluster().replicas(Service::Search, 2).start().await;
    let tenant =
        corpus::imported(&cluster, bench.prose.folder(bench.options.large)?.dir.path()).await;
    for replica in cluster.replicas(Service::Search) {
        let snapshot = commonplace_proto::v1::GetSnapshotRequest::default();
        replica.search_client(&tenant.token).get_snapshot(snapshot).await?;
    }
    crate::writes::settle(&cluster).await?;

    let (target, queries) = (Target::of(&tenant)?, bench.prose.queries(1000));
    let search =
        |number: usize| target.post("/v1/search", &json!({"q": queries[number % queries.len()]}));
    let pause = Duration::from_millis(2);
    let (quiet, ()) = meanwhile(&target, pause, search, idle(bench.load(1).duration)).await?;
    let roll = async {
        let began = Instant::now();
        for replica in cluster.replicas(Service::Search) {
            replica.restart().await;
            idle(NOTICE).await?;
        }
        Ok(began.elapsed())
    };
    let (rolling, time) = meanwhile(&target, pause, search, roll).await?;
    let p99 = |it: &Timings| {
        let slowest = Figure::time(it.percentile(100));
        Figure::time(it.percentile(99)).with(format_args!("the slowest {slowest}"))
    };
    let work = format!(
        "p99 of searches of {} concepts in a rolling restart",
        grouped(bench.options.large)
    );
    bench.report.compare(&work, &p99(&rolling), "before it", &p99(&quiet), Goal::AtMost(3.0));
    bench.report.note("That restart of two replicas", Figure::time(time));
    Ok(())
}
