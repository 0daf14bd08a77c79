//! The processor time and memory that a cluster's processes use, from `/proc`.

use std::{fs, time::Duration};

use commonplace_harness::{Cluster, Service};

use crate::{
    Bench,
    corpus::Folder,
    report::{Figure, Goal},
};

/// Linux reports processor time in hundredths of a second.
const TICK: Duration = Duration::from_millis(10);

/// The processor time used so far by each service, then by Postgres.
pub(crate) struct Usage(Vec<(&'static str, Duration)>);

impl Usage {
    pub(crate) async fn of(cluster: &Cluster) -> anyhow::Result<Self> {
        let mut times = Vec::new();
        for service in Service::ALL {
            let replicas = cluster.replicas(service).map(|replica| processor_time(replica.id()));
            times.push((service.name(), replicas.sum()));
        }
        // The connection that asks is gone by the next reading.
        let backends = "SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()";
        let backends: Vec<i32> = sqlx::query_scalar(backends).fetch_all(&cluster.sql()).await?;
        times.push(("Postgres", backends.iter().map(|id| processor_time(id.unsigned_abs())).sum()));
        Ok(Self(times))
    }

    /// What each has used since, for each of `requests`; those that were idle are left out.
    pub(crate) async fn per_request(
        self,
        cluster: &Cluster,
        requests: usize,
    ) -> anyhow::Result<String> {
        let now = Self::of(cluster).await?;
        let used = self.0.iter().zip(now.0).filter_map(|((name, before), (_, after))| {
            let used = after.checked_sub(*before).filter(|used| *used > 3 * TICK)?;
            Some(format!("{name} {}", Figure::time(used / requests as u32)))
        });
        Ok(used.collect::<Vec<_>>().join(", "))
    }
}

/// Zero for a process that has ended.
fn processor_time(id: u32) -> Duration {
    let stat = fs::read_to_string(format!("/proc/{id}/stat")).unwrap_or_default();
    let fields = stat.rsplit(") ").next().unwrap_or_default().split(' ');
    TICK * fields.skip(11).take(2).filter_map(|ticks| ticks.parse::<u32>().ok()).sum()
}

/// The resident memory of a service's first replica.
pub(crate) async fn resident(cluster: &Cluster, service: Service) -> Figure {
    Figure::bytes(
        cluster.replica(service, 0).metric("commonplace_resident_memory_bytes", &[]).await,
    )
}

/// Reports the search service's memory beside the bytes of `folder`, which is all that it holds.
pub(crate) async fn compare_memory(bench: &Bench, cluster: &Cluster, work: &str, folder: &Folder) {
    // Memory goes back to the system a moment after it is freed.
    tokio::time::sleep(Duration::from_secs(3)).await;
    let (ours, source) =
        (resident(cluster, Service::Search).await, Figure::bytes(folder.bytes as f64));
    bench.report.compare(work, &ours, "source", &source, Goal::AtMost(2.5));
}

/// The most memory that a service's first replica has had resident.
pub(crate) fn peak_resident(cluster: &Cluster, service: Service) -> anyhow::Result<Figure> {
    let status = fs::read_to_string(format!("/proc/{}/status", cluster.replica(service, 0).id()))?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or_default();
    Ok(Figure::bytes(peak.trim_end_matches("kB").trim().parse::<f64>()? * 1024.0))
}
