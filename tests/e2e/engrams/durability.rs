//! What an acknowledgement promises, and what an outage looks like.

use std::cell::{Cell, RefCell};

use commonplace_harness::Dependency;
use futures_util::future::join_all;

use super::*;

#[tokio::test]
async fn killing_the_service_or_postgres_in_a_write_storm_loses_no_acknowledged_engram() {
    let cluster = start_board(Cluster::builder().own_postgres()).await;
    let client = cluster.anonymous();
    let (acknowledged, done) = (RefCell::new(Vec::new()), Cell::new(false));
    let write = async |writer| {
        for n in (0..).take_while(|_| !done.get()) {
            let content = format!("{writer} {n}");
            let reply = client.post("/v1/engrams", json!({ "content": content })).await;
            if reply.status == 201 {
                acknowledged.borrow_mut().push((id_of(&reply.json()), content));
            } else {
                assert_eq!(reply.expect(503).header("retry-after"), "1");
                tokio::time::sleep(std::time::Duration::from_millis(50)).await;
            }
        }
    };
    let progress = async || {
        let goal = acknowledged.borrow().len() + 100;
        eventually("writes are acknowledged", async || acknowledged.borrow().len() > goal).await;
    };
    let faults = async {
        let (service, postgres) =
            (cluster.replica(Service::Engram, 0), cluster.server(Dependency::Postgres));
        progress().await;
        service.kill().await;
        service.start().await;
        progress().await;
        postgres.kill().await;
        postgres.start().await;
        progress().await;
        done.set(true);
    };
    tokio::join!(join_all((0..16).map(write)), faults);

    for some in acknowledged.take().chunks(32) {
        let check = async |(id, content): &(String, String)| {
            assert_eq!(
                client.get(&format!("/v1/engrams/{id}")).await.ok().json()["content"],
                *content
            );
        };
        join_all(some.iter().map(check)).await;
    }
}

#[tokio::test]
async fn a_later_write_has_the_larger_id_on_any_replica_even_if_the_clock_went_back() {
    let cluster = start_board(Cluster::builder().replicas(Service::Engram, 2)).await;
    let client = cluster.anonymous();
    let newest = RefCell::new(String::new());
    let write = async |_| {
        for _ in 0..15 {
            let before = newest.borrow().clone();
            let id = leave(&client, "x").await;
            assert!(id > before);
            newest.replace_with(|newest| id.max(newest.clone()));
        }
    };
    join_all((0..8).map(write)).await;

    let from_the_future = sqlx::query(
        "INSERT INTO engrams (seq, created, id, content, words)
         VALUES (120, '2200-01-01 00:00Z', int8send(7258118400000 << 16) || int8send(0), 'x', 'x')",
    );
    from_the_future.execute(&cluster.sql()).await.unwrap();
    let id = leave(&client, "x").await;
    assert_eq!(listed(&client, "/v1/recent").await[0], id);
}

#[tokio::test]
async fn a_database_that_does_not_answer_in_time_is_503_with_retry_after() {
    let cluster = start_board(Cluster::builder()).await;
    let client = cluster.anonymous();
    let id = leave(&client, "kiln").await;
    let mut blocking = cluster.sql().begin().await.unwrap();
    sqlx::query("LOCK engrams").execute(&mut *blocking).await.unwrap();

    let (read, backlinks) = (format!("/v1/engrams/{id}"), format!("/v1/engrams/{id}/backlinks"));
    let paths = [&read, &backlinks, "/v1/recent", "/v1/search?q=kiln"];
    for reply in join_all(paths.map(|path| client.get(path).into_future())).await {
        assert_eq!(reply.header("retry-after"), "1");
        refused(reply, 503);
    }
    blocking.rollback().await.unwrap();
    for path in paths {
        client.get(path).await.expect(200);
    }
}
