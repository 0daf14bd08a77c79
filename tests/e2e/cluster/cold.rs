//! No read waits for a replica to load a tenant that another replica holds.

use commonplace_harness::{Client, Cluster, Dependency, Replica, Service, eventually};
use commonplace_proto::v1::GetSnapshotRequest;
use serde_json::json;

/// Two search replicas, and a tenant that is slow to load.
async fn large_tenant() -> (Cluster, Client) {
    let services = [Service::Commit, Service::Search, Service::Gateway];
    let cluster = Cluster::builder().only(&services).replicas(Service::Search, 2).start().await;
    let tenant = cluster.tenant().await;
    tenant.write("b/large.md", &" ".repeat(3 << 20)).await;
    tenant.write("b/kiln.md", "Fire the kiln.").await;
    for replica in cluster.replicas(Service::Search) {
        replica
            .search_client(&tenant.token)
            .get_snapshot(GetSnapshotRequest::default())
            .await
            .unwrap();
    }
    (cluster, tenant)
}

async fn loads(replica: &Replica, trigger: &str) -> f64 {
    replica.metric("commonplace_catch_ups_total", &[trigger]).await
}

#[tokio::test]
async fn a_new_replica_holds_the_large_tenants_of_its_peers_before_it_serves() {
    let (cluster, tenant) = large_tenant().await;
    let small = cluster.tenant().await;
    small.write("b/a.md", "wheel").await;
    assert_eq!(small.hits("wheel").await, ["a"]);
    for replica in cluster.replicas(Service::Search) {
        // It does not wait for a peer that is slow to answer.
        eventually("it has heard from its peer", async || {
            replica.restart().await;
            loads(replica, "start").await > 0.0
        })
        .await;
        assert_eq!(loads(replica, "start").await, 1.0);
        replica
            .search_client(&tenant.token)
            .get_snapshot(GetSnapshotRequest::default())
            .await
            .unwrap();
        assert_eq!(loads(replica, "read").await, 0.0);
    }
}

#[tokio::test]
async fn every_kind_of_read_goes_to_the_warm_replica_while_the_other_loads() {
    let (cluster, tenant) = large_tenant().await;
    // Without NATS it learns nothing from its peer, and with the lock it cannot finish a load.
    cluster.server(Dependency::Nats).kill().await;
    let cold = cluster.replica(Service::Search, 0);
    cold.restart().await;
    let mut obstacle = cluster.sql().begin().await.unwrap();
    sqlx::query("LOCK stored_texts").execute(&mut *obstacle).await.unwrap();

    let asked = async || cold.metric("commonplace_requests_total", &["Batch"]).await;
    eventually("the cold replica has been asked often", async || {
        assert_eq!(tenant.hits("kiln").await, ["kiln"]);
        assert!(
            tenant.post("/v1/grep", json!({"pattern": "Fire"})).await.ok().text().contains("kiln")
        );
        assert!(tenant.get("/v1/manifest").await.ok().text().contains("kiln"));
        asked().await >= 20.0
    })
    .await;
    assert_eq!(loads(cold, "read").await, 0.0);
    obstacle.rollback().await.unwrap();
    eventually("it has loaded the tenant meanwhile", async || loads(cold, "read").await == 1.0)
        .await;

    // With no warm replica, a read waits.
    cluster.replica(Service::Search, 1).kill().await;
    cold.restart().await;
    eventually("it serves", async || cluster.anonymous().get("/readyz").await.status == 200).await;
    assert_eq!(tenant.hits("kiln").await, ["kiln"]);
}
