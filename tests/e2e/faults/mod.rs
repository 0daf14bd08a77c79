//! Records what clients see while things break, then checks the record.
//!
//! `FAULT_SEED`, `FAULT_COUNT` and `FAULT_OPERATIONS` make a longer run.

mod checker;
mod erasures;
mod nemesis;
mod record;
mod workload;

use commonplace_harness::{Cluster, Dependency, Service};
use futures_util::future::join_all;

use self::{erasures::Erasures, workload::Workload};
use crate::meaning::stored::settled;

fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

#[tokio::test]
async fn no_fault_loses_a_write_or_shows_a_stale_half_or_removed_one() {
    let seed = setting("FAULT_SEED", 1) as u64;
    let faults = setting("FAULT_COUNT", nemesis::KINDS);
    let operations = setting("FAULT_OPERATIONS", 1000);

    let builder =
        Service::ALL.iter().fold(Cluster::builder(), |it, service| it.replicas(*service, 2));
    let builder = builder.own_postgres().proxied(Dependency::Postgres);
    let cluster =
        builder.proxied_service(Service::Commit).proxied_service(Service::Engram).start().await;
    let workload = Workload::new(&cluster, seed).await;

    let erasures = Erasures::new(&cluster).await;

    let nemesis = async {
        let go_on = |done| done < faults || workload.operations() < operations;
        let faults =
            nemesis::run(&cluster, seed, go_on, async || workload.makes_progress().await).await;
        workload.stop();
        faults
    };
    let writers = async {
        join_all((0..4).map(|number| workload.write(number))).await;
        workload.end().await;
    };
    let (faults, ..) = tokio::join!(
        nemesis,
        writers,
        join_all((4..8).map(|number| workload.read(number))),
        join_all((8..10).map(|number| workload.watch(number))),
        join_all((10..12).map(|number| workload.post_engrams(number))),
        workload.moderate(12),
        erasures.run(|| workload.is_stopped()),
    );

    settled(&cluster, workload.tenant()).await;
    erasures.finish().await;
    let record = workload.finish().await;
    println!("seed {seed}, {faults} faults: {record}");
    let violations = checker::check(&record);
    assert!(
        violations.is_empty(),
        "{} violations: {:#?}",
        violations.len(),
        &violations[..violations.len().min(10)]
    );
    cluster.cli(&["verify"]).await.ok();
}
