//! Retrying a write.

use futures_util::future::join_all;

use super::*;

pub(super) async fn keyed(client: &Client, key: &str, body: Value) -> Reply {
    client.post("/v1/engrams", body).header("idempotency-key", key).await
}

pub(super) fn new_key() -> String {
    format!("{:032x}", rand::random::<u128>())
}

#[tokio::test]
async fn without_a_key_each_post_is_another_engram() {
    let client = visitor().await;
    assert_ne!(leave(&client, "twice").await, leave(&client, "twice").await);
}

#[tokio::test]
async fn the_same_key_and_body_give_one_engram_even_when_they_race() {
    let cluster = start_board(Cluster::builder().replicas(Service::Engram, 2)).await;
    let (client, key) = (cluster.anonymous(), new_key());
    let replies = join_all((0..24).map(|_| keyed(&client, &key, json!({"content": "once"})))).await;
    let engram = replies[0].json();
    for reply in replies {
        assert_eq!(reply.expect(201).json(), engram);
    }
    assert_eq!(listed(&client, "/v1/recent").await, [id_of(&engram)]);
}

#[tokio::test]
async fn the_same_key_with_another_body_is_a_new_write() {
    let (client, key) = (visitor().await, new_key());
    let root = leave(&client, "root").await;
    let bodies = [
        json!({"content": "a"}),
        json!({"content": "b"}),
        json!({"content": "a", "references": [root]}),
        json!({"content": "a", "parent": root}),
    ];
    let mut ids = Vec::new();
    for body in bodies.iter().chain(&bodies) {
        ids.push(id_of(&keyed(&client, &key, body.clone()).await.expect(201).json()));
    }
    assert!(ids[..4].is_sorted_by(|a, b| a < b));
    assert_eq!(ids[..4], ids[4..]);
    assert_ne!(id_of(&keyed(&client, &new_key(), bodies[0].clone()).await.json()), ids[0]);
}

#[tokio::test]
async fn a_key_has_16_to_128_characters() {
    let client = visitor().await;
    for (length, status) in [(0, 400), (15, 400), (16, 201), (128, 201), (129, 400)] {
        keyed(&client, &"k".repeat(length), json!({"content": "x"})).await.expect(status);
    }
}

#[tokio::test]
async fn a_retry_survives_the_removal_of_its_parent_and_gives_the_notice_of_its_own() {
    let cluster = Cluster::shared().await;
    let (client, key) = (cluster.anonymous(), new_key());
    let parent = leave(&client, "parent").await;
    let retry = || keyed(&client, &key, json!({"content": "child", "parent": parent}));
    let engram = retry().await.json();
    let id = id_of(&engram);

    moderate(cluster, &parent, &["tombstoned", "--reason", "spam"]).await;
    assert_eq!(retry().await.expect(201).json(), engram);
    for erase in [&[][..], &["--erase"]] {
        moderate(cluster, &id, &[&["tombstoned", "--reason", "privacy"], erase].concat()).await;
        let notice = client.get(&format!("/v1/engrams/{id}")).await.json();
        assert_eq!(notice["public_state"], "tombstoned");
        assert_eq!(retry().await.expect(201).json(), notice);
    }
}

#[tokio::test]
async fn a_key_is_forgotten_after_24_hours() {
    let cluster = start_board(Cluster::builder()).await;
    let (client, sql, key) = (cluster.anonymous(), cluster.sql(), new_key());
    let write = async || id_of(&keyed(&client, &key, json!({"content": "x"})).await.json());
    let age = async |minutes: i32| {
        let query =
            sqlx::query("UPDATE engram_keys SET created = now() - $1 * interval '1 minute'");
        query.bind(minutes).execute(&sql).await.unwrap();
    };
    let first = write().await;
    age(23 * 60 + 50).await;
    assert_eq!(write().await, first);
    age(24 * 60 + 1).await;
    assert_ne!(write().await, first);

    cluster.replica(Service::Engram, 0).restart().await;
    let keys = || sqlx::query_scalar("SELECT count(*) FROM engram_keys").fetch_one(&sql);
    eventually("the old key is swept", async || keys().await.ok() == Some(1_i64)).await;
}
