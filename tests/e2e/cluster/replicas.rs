use commonplace_harness::{Client, Dependency, Service, change, create, eventually};
use futures_util::future::join_all;
use serde_json::json;

use super::Sides;

async fn writes_are_seen_across(sides: &[Client; 2], rounds: std::ops::Range<usize>) {
    for round in rounds {
        let (writer, reader, word) =
            (&sides[round % 2], &sides[1 - round % 2], format!("w{round}x"));
        let revision = writer.write("b/a.md", &word).await.header("x-revision");
        // Each route gets its turn at being the first to learn of the commit.
        for route in (0..3).map(|step| (round + step) % 3) {
            let reply = match route {
                0 => reader.get("/v1/manifest"),
                1 => reader.post("/v1/get", json!({"ids": ["a"]})),
                _ => reader.post("/v1/search", json!({"q": "a"})),
            };
            let reply = reply.await.ok();
            assert!(reply.text().contains(&word) && reply.header("x-revision") == revision);
        }
        assert_eq!(reader.hits(&word).await, ["a"]);
    }
}

#[tokio::test]
async fn a_write_through_one_side_is_in_the_next_read_on_the_other_with_or_without_nats() {
    let sides = Sides::start().await;
    let tenant = sides.tenant().await;
    writes_are_seen_across(&tenant, 0..12).await;
    sides.cluster.server(Dependency::Nats).freeze();
    writes_are_seen_across(&tenant, 12..24).await;
    sides.cluster.server(Dependency::Nats).kill().await;
    writes_are_seen_across(&tenant, 24..36).await;
}

#[tokio::test]
async fn an_idle_replica_catches_up_before_anyone_reads() {
    let sides = Sides::start().await;
    let [writer, reader] = sides.tenant().await;
    let idle = sides.cluster.replica(Service::Search, 1);
    let catch_ups = async |trigger| idle.metric("commonplace_catch_ups_total", &[trigger]).await;
    for replica in [idle, sides.cluster.replica(Service::Commit, 0)] {
        let up = async || replica.metric("commonplace_dependency_up", &["nats"]).await == 1.0;
        eventually("NATS is connected", up).await;
    }
    for (round, word) in [(1.0, "kiln"), (2.0, "wheel")] {
        writer.write("b/a.md", word).await;
        eventually("the event is applied", async || catch_ups("event").await == round).await;
        assert_eq!(reader.hits(word).await, ["a"]);
    }
    assert_eq!(catch_ups("read").await, 0.0);
}

#[tokio::test]
async fn concurrent_writers_conflict_only_over_the_same_document() {
    let sides = Sides::start().await;
    let tenant = sides.tenant().await;
    let write =
        async |n: usize| tenant[n % 2].transact([create(&format!("b/{n}.md"), "note")]).await.ok();
    join_all((0..30).map(write)).await;

    for round in 0..5 {
        let replaces = tenant[0].hash("b/0.md").await;
        let contend = async |n: usize| {
            let fields = json!({"content": format!("{round} {n}"), "replaces": replaces});
            tenant[n % 2].transact([change("write", "b/0.md", fields)]).await.status
        };
        let statuses = join_all((0..16).map(contend)).await;
        let winner = statuses.iter().position(|status| *status == 200).unwrap();
        assert_eq!(statuses.iter().filter(|status| **status == 409).count(), 15);
        assert_eq!(tenant[1].read("b/0.md").await, format!("{round} {winner}"));
    }

    let manifest = tenant[0].get("/v1/manifest").await.ok();
    for service in [Service::Commit, Service::Search] {
        sides.cluster.replica(service, 1).kill().await;
        sides.cluster.replica(service, 1).start().await;
    }
    eventually("the side is back", async || tenant[1].get("/v1/manifest").await.status == 200)
        .await;
    let cold = tenant[1].get("/v1/manifest").await.ok();
    assert_eq!((cold.text(), cold.header("etag")), (manifest.text(), manifest.header("etag")));
    assert_eq!(cold.text().lines().count(), 3 + 30);
    sides.cluster.cli(&["verify"]).await.ok();
}
