//! A tenant's writes, while each commit of another tenant goes to many watchers.

use std::time::Duration;

use anyhow::ensure;

use super::{append, idle, meanwhile};
use crate::{
    Bench,
    load::Target,
    report::{Goal, grouped},
};

pub(crate) async fn measure(bench: &Bench) -> anyhow::Result<()> {
    let cluster = bench.cluster().start().await;
    let (watched, other) =
        (Target::of(&cluster.tenant().await)?, Target::of(&cluster.tenant().await)?);
    let write_both = async || {
        let write = |on: &Target, number| append(on, &format!("b/{number}.md"), "One more line.\n");
        let busy = meanwhile(
            &watched,
            Duration::from_millis(20),
            |it| write(&watched, it),
            idle(bench.load(1).duration),
        );
        let (timings, _) =
            meanwhile(&other, Duration::from_millis(5), |it| write(&other, it), busy).await?;
        anyhow::Ok(timings.latency())
    };
    let unwatched = write_both().await?;

    // The watchers have a thread of their own, or reading their events would hold up the timed writes here.
    let readers =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let mut open = 0;
    for count in [1000, 4096] {
        for _ in open..count {
            let watched = watched.clone();
            let watch = async move {
                let mut connection = watched.connect().await?;
                ensure!(
                    connection.begin(&watched.get("/v1/watch")).await? == 200,
                    "a watch was refused"
                );
                tokio::spawn(async move { connection.drain().await });
                Ok(())
            };
            readers.spawn(watch).await??;
        }
        open = count;
        let status = other.connect().await?.begin(&other.get("/v1/watch")).await?;
        ensure!(status == 200, "the other tenant's watch got {status}");
        let work = format!("A write, beside another tenant's {} watchers", grouped(count));
        bench.report.compare(
            &work,
            &write_both().await?,
            "no watchers",
            &unwatched,
            Goal::AtMost(2.0),
        );
    }
    readers.shutdown_background();
    Ok(())
}
