//! `commonplace moderate`, and what it leaves.

use std::cell::Cell;

use commonplace_harness::Dependency;
use futures_util::future::join_all;

use super::{
    idempotency::{keyed, new_key},
    search::{indexed_to, seed},
    *,
};

#[tokio::test]
async fn a_removed_engram_is_a_notice_in_no_list_until_it_is_visible_again() {
    let cluster = Cluster::shared().await;
    let (client, word) = (cluster.anonymous(), unique_word());
    let root = leave(&client, "root").await;
    let id = publish(&client, json!({"content": word, "parent": root})).await;
    let reply = publish(&client, json!({"content": "reply", "parent": id})).await;
    let path = format!("/v1/engrams/{id}");
    let original = client.get(&path).await.json();
    let lists = async || {
        let recent = listed(&client, &format!("/v1/recent?after={reply}&limit=100")).await;
        let of_root = listed(&client, &format!("/v1/engrams/{root}/backlinks")).await;
        let own = listed(&client, &format!("{path}/backlinks")).await;
        [
            recent.contains(&id),
            !found(&client, &word).await.is_empty(),
            !of_root.is_empty(),
            !own.is_empty(),
        ]
    };

    let states = ["quarantined", "tombstoned"].into_iter().cycle();
    for (state, reason) in states.zip(["privacy", "spam", "safety", "legal", "other"]) {
        assert!(moderate(cluster, &id, &[state, "--reason", reason]).await.contains(state));
        let expected = json!({
            "id": id, "created_at": original["created_at"], "public_state": state, "reason": reason,
            "content": "This engram was removed by the operators of the board.",
        });
        assert_eq!(client.get(&path).await.expect(200).json(), expected);
        assert_eq!(lists().await, [false; 4]);
    }
    refused(client.post("/v1/engrams", json!({"content": "x", "references": [id]})).await, 400);

    moderate(cluster, &id, &["visible", "--reason", "other"]).await;
    assert_eq!(client.get(&path).await.json(), original);
    assert_eq!(lists().await, [true; 4]);
}

#[tokio::test]
async fn each_decision_is_audited_and_a_refused_one_changes_nothing() {
    let cluster = Cluster::shared().await;
    let word = unique_word();
    let id = leave(&cluster.anonymous(), &word).await;
    let sql = cluster.sql();
    let key = sqlx::query_scalar("SELECT id FROM engrams WHERE content = $1").bind(&word);
    let key: Vec<u8> = key.fetch_one(&sql).await.unwrap();
    let refusal = async |id: &str, decision: &[&str]| {
        cluster.cli(&[&["moderate", id, "--reason", "other"], decision].concat()).await.failed()
    };

    assert!(refusal(UNKNOWN_ID, &["tombstoned"]).await.contains("no engram"));
    assert!(refusal("nonsense", &["tombstoned"]).await.contains("ULID"));
    assert!(refusal(&id, &["visible", "--erase", "--yes"]).await.contains("--erase"));
    moderate(cluster, &id, &["quarantined", "--reason", "spam"]).await;
    moderate(cluster, &id, &["tombstoned", "--reason", "legal", "--erase"]).await;
    assert!(refusal(&id, &["visible"]).await.contains("erased"));

    let audit = sqlx::query_scalar(
        "SELECT concat_ws(' ', previous, state, reason, erased) FROM engram_moderations
         WHERE engram = $1 ORDER BY id",
    );
    let audit: Vec<String> = audit.bind(key).fetch_all(&sql).await.unwrap();
    assert_eq!(audit, ["visible quarantined spam f", "quarantined tombstoned legal t"]);
}

#[tokio::test]
async fn the_database_refuses_to_change_or_delete_an_engram() {
    let cluster = start_board(Cluster::builder()).await;
    leave(&cluster.anonymous(), "fixed").await;
    let sql = cluster.sql();
    for change in [
        "UPDATE engrams SET content = 'other'",
        "UPDATE engrams SET words = 'other'",
        "UPDATE engrams SET refs = ARRAY[id]",
        "UPDATE engrams SET content = NULL, words = ''",
        "UPDATE engrams SET content = NULL, state = 'tombstoned', reason = 'spam'",
        "UPDATE engrams SET state = 'tombstoned'",
        "DELETE FROM engrams",
        "TRUNCATE engrams",
    ] {
        let error = sqlx::query(change).execute(&sql).await.expect_err(change);
        assert_eq!(error.as_database_error().unwrap().code().unwrap(), "P0001", "{change}");
    }
}

#[tokio::test]
async fn erasure_leaves_the_text_its_words_and_its_hashes_in_no_table() {
    let cluster = start_board(Cluster::builder()).await;
    let (client, sql) = (cluster.anonymous(), cluster.sql());
    let secret =
        async |word: &str| keyed(&client, &new_key(), json!({ "content": word })).await.json();
    let words = [unique_word(), unique_word()];
    // One is in a segment of the index, and one in the tail.
    let old = secret(&words[0]).await;
    seed(&sql, 0..600).await;
    indexed_to(&sql, 601).await;
    let engrams = [old, secret(&words[1]).await];
    sqlx::query("ANALYZE").execute(&sql).await.unwrap();

    let requests = sqlx::query_scalar("SELECT encode(request, 'hex') FROM engram_keys");
    let mut traces: Vec<String> = requests.fetch_all(&sql).await.unwrap();
    traces.extend(words.clone());
    let everything = async || {
        let url = cluster.url_of(Dependency::Postgres);
        let dump = cluster.postgres_tool("pg_dump", &[url]).await.ok();
        let samples = sqlx::query_scalar("SELECT string_agg(s::text, '') FROM pg_stats s");
        dump + &samples.fetch_one(&sql).await.map(|samples: String| samples).unwrap()
    };
    let before = everything().await;
    assert!(traces.iter().all(|trace| before.contains(trace)));

    for engram in &engrams {
        moderate(&cluster, &id_of(engram), &["tombstoned", "--reason", "privacy", "--erase"]).await;
        traces.push(engram["sha256"].as_str().unwrap().to_owned());
    }
    let after = everything().await;
    for trace in &traces {
        assert!(!after.contains(trace), "{trace}");
    }
    assert_eq!(found(&client, "n5").await.len(), 1);
}

#[tokio::test]
async fn no_request_that_starts_after_moderation_shows_the_engram_on_any_replica() {
    let builder = Cluster::builder().replicas(Service::Engram, 2).replicas(Service::Gateway, 2);
    let cluster = start_board(builder).await;
    let (client, word) = (cluster.anonymous(), unique_word());
    let root = leave(&client, "root").await;
    let body = json!({"content": format!("kiln {word}"), "parent": root});
    let engram = client.post("/v1/engrams", body).await.json();
    let (id, hash) = (id_of(&engram), engram["sha256"].as_str().unwrap());
    let paths = [
        format!("/v1/engrams/{id}"),
        format!("/engrams/{id}"),
        format!("/v1/engrams/{root}/backlinks?include=content"),
        format!("/engrams/{root}"),
        "/v1/recent?include=content".into(),
        "/recent".into(),
        "/v1/search?q=kiln&include=content".into(),
        "/search?q=kiln".into(),
    ];

    let (shown, removed) = (Cell::new(0), Cell::new(false));
    let read = async |client: Client, path: &str| {
        assert!(client.get(path).await.ok().text().contains(&word), "{path}");
        shown.set(shown.get() + 1);
        let mut checked = 0;
        while checked < 10 {
            let starts_after = removed.get();
            let text = client.get(path).await.ok().text();
            if starts_after {
                assert!(!text.contains(&word) && !text.contains(hash), "{path}");
                assert!(!(text.contains(&id) && text.contains(&root)), "{path}");
                checked += 1;
            }
        }
    };
    let clients = cluster.replicas(Service::Gateway).map(|gateway| client.at(gateway.url()));
    let readers = clients.flat_map(|client| paths.iter().map(move |path| (client.clone(), path)));
    let remove = async {
        eventually("every reader has seen it", async || shown.get() == 2 * paths.len()).await;
        moderate(&cluster, &id, &["quarantined", "--reason", "privacy"]).await;
        removed.set(true);
    };
    tokio::join!(join_all(readers.map(|(client, path)| read(client, path))), remove);
}

#[tokio::test]
async fn a_write_cannot_race_the_removal_of_what_it_references() {
    let cluster = start_board(Cluster::builder()).await;
    let (client, sql) = (cluster.anonymous(), cluster.sql());
    let target = leave(&client, "target").await;
    let waiters = async |count: i64| {
        let waiting = "SELECT count(*) FROM pg_stat_activity
            WHERE datname = current_database() AND wait_event = 'advisory'";
        let waiting = || sqlx::query_scalar(waiting).fetch_one(&sql);
        eventually("they queue for the board", async || waiting().await.ok() == Some(count)).await;
    };

    // The write begins while the removal has not committed, and must still see it.
    let mut held = sql.begin().await.unwrap();
    sqlx::query("SELECT lock_engram_board()").execute(&mut *held).await.unwrap();
    let write = async {
        waiters(1).await;
        client.post("/v1/engrams", json!({"content": "x", "parent": target})).await
    };
    let release = async {
        waiters(2).await;
        held.commit().await.unwrap();
    };
    let remove = moderate(&cluster, &target, &["tombstoned", "--reason", "spam"]);
    let (reply, ..) = tokio::join!(write, release, remove);
    assert!(refused(reply, 400).contains(&target));
}
