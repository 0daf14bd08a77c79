//! Which replica a request goes to.

use std::time::Duration;

use commonplace_harness::{Service, eventually};
use tokio::time::timeout;

use super::*;

#[tokio::test]
async fn a_tenants_writes_meet_on_one_replica_and_leave_it_when_it_hangs() {
    let cluster = Cluster::builder().replicas(Service::Commit, 2).replicas(Service::Gateway, 2);
    let cluster = cluster.start().await;
    let (owner, operator) = (cluster.tenant().await, cluster.operator().await);
    let mut writers = vec![(operator, format!("/v1/{}/transact", owner.tenant))];
    for gateway in cluster.replicas(Service::Gateway).chain(cluster.replicas(Service::Gateway)) {
        let writer = cluster.caller(&owner.tenant, &["--scope", "write"]).await;
        writers.push((writer.at(gateway.url()), "/v1/transact".into()));
    }
    let served = async || {
        let count = |index| {
            cluster
                .replica(Service::Commit, index)
                .metric("commonplace_requests_total", &["/BatchTransact"])
        };
        [count(0).await, count(1).await]
    };

    // A gateway that has yet to hear from one replica prefers the other, so it may take some rounds.
    let (mut written, mut home) = (0, None);
    eventually("four rounds of writes all meet", async || {
        let before = served().await;
        for (writer, path) in writers.iter().cycle().take(20) {
            written += 1;
            writer
                .post(path, json!({"changes": [create(&format!("a/{written}.md"), "a")]}))
                .await
                .ok();
        }
        let after = served().await;
        home = (0..2).find(|&index| after[index] - before[index] == 20.0);
        home.is_some()
    })
    .await;

    cluster.replica(Service::Commit, home.unwrap()).freeze();
    let keyed = owner.transact([create("a/last.md", "a")]).header("idempotency-key", "k");
    // Far below the call's own deadline, which is minutes.
    timeout(Duration::from_mins(1), keyed).await.unwrap().ok();
    assert_eq!(owner.history().await.len(), written + 1);
}
