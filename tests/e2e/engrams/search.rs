//! Finding engrams by their words.

use futures_util::future::join_all;
use sqlx::PgPool;

use super::*;

#[tokio::test]
async fn the_words_that_a_person_sees_are_found() {
    let client = visitor().await;
    let long = "x".repeat(900);
    for (text, query) in [
        ("Vec<String>", "string"),
        ("see https://example.org/docs/intro?x=1", "docs"),
        ("src/main.rs", "main.rs"),
        ("gpt-4", "gpt 4"),
        ("gpt 4", "gpt-4"),
        ("read only", "read-only"),
        ("read-only", "read only"),
        ("今天我们修理了陶瓷窑炉", "陶瓷"),
        ("今天我们修理了陶瓷窑炉", "窑"),
        ("External MEMORY", "memory external"),
        ("Ünïcode", "üNÏCODE"),
        ("the", "the"),
        (&long, &long),
    ] {
        let word = unique_word();
        let id = leave(&client, &format!("{word} {text}")).await;
        assert_eq!(found(&client, &format!("{word} {query}")).await, [id], "{query} in {text}");
    }
}

#[tokio::test]
async fn every_word_must_occur_as_it_is_and_nothing_is_an_operator() {
    let (client, word) = (visitor().await, unique_word());
    let id = leave(&client, &format!("{word} running kilns {}", "y".repeat(3000))).await;
    for query in ["run", "kiln", "kiln:*", "kilns | glaze", "kilns OR glaze", &"y".repeat(900)] {
        assert!(found(&client, &format!("{word} {query}")).await.is_empty(), "{query}");
    }
    for query in ["!kilns", "-kilns", "\"kilns running\"", "kilns <-> running", "');-- \\ & (\0"] {
        assert_eq!(found(&client, &format!("{word} {query}")).await, [id.as_str()], "{query}");
    }
}

#[tokio::test]
async fn a_query_without_words_finds_nothing_and_an_empty_or_long_one_is_400() {
    let client = visitor().await;
    leave(&client, "?! %").await;
    for q in ["?!", " ", "%", &"é".repeat(512)] {
        assert!(found(&client, q).await.is_empty());
    }
    for query in ["", "?q=", &format!("?q={}x", "é".repeat(512))] {
        refused(client.get(&format!("/v1/search{query}")).await, 400);
    }
}

/// Adds engrams numbered `numbers`, whose words are of every kind: common, rare, only old, and
/// `even` and `odd`, which seldom meet.
pub(super) async fn seed(sql: &PgPool, numbers: std::ops::Range<i32>) {
    let query = sqlx::query(
        "SELECT add_engrams(texts, texts, '{}', zeros, zeros, '{}', '{}', numbers, '{}') FROM (
             SELECT array_agg(concat_ws(' ', 'all', 'n' || n,
                 CASE WHEN n % 4999 = 0 THEN 'even odd' WHEN n % 2 = 0 THEN 'even' ELSE 'odd' END,
                 CASE WHEN n % 701 = 0 THEN 'rare' END, CASE WHEN n < 50 THEN 'old' END
             ) ORDER BY n) AS texts, array_agg(0) AS zeros, array_agg(n::bigint) AS numbers
             FROM generate_series($1, $2 - 1) n
         ) drafts",
    );
    query.bind(numbers.start).bind(numbers.end).execute(sql).await.unwrap();
}

pub(super) async fn indexed_to(sql: &PgPool, count: i64) {
    let indexed = async || {
        let stop = sqlx::query_scalar("SELECT max(stop) FROM engram_segments").fetch_one(sql);
        stop.await.ok().flatten() >= Some(count)
    };
    eventually("the index has caught up", indexed).await;
}

/// Compares up to three pages of `q` with a plain scan of the table.
async fn assert_equals_a_scan(client: &Client, sql: &PgPool, q: &str) {
    let scan = sqlx::query_scalar(
        "SELECT content FROM engrams
         WHERE state = 'visible' AND words @@ (SELECT plainto_tsquery('simple', $1))
         ORDER BY id DESC LIMIT 90",
    );
    let (mut texts, mut after) = (Vec::<String>::new(), String::new());
    for _ in 0..3 {
        let path = format!("/v1/search?q={q}&limit=30&include=content{after}");
        let page = client.get(&path).await.ok().json();
        let items = page["items"].as_array().unwrap();
        texts.extend(items.iter().map(|item| item["content"].as_str().unwrap().to_owned()));
        let Some(cursor) = page["next_cursor"].as_str() else { break };
        after = format!("&after={cursor}");
    }
    let expected: Vec<String> = scan.bind(q).fetch_all(sql).await.unwrap();
    assert_eq!(texts, expected, "{q}");
}

#[tokio::test]
async fn results_equal_a_scan_before_while_and_after_segments_are_built_and_merged() {
    let cluster = start_board(Cluster::builder().replicas(Service::Engram, 2)).await;
    let (client, sql) = (cluster.anonymous(), cluster.sql());
    let queries =
        ["all", "rare", "absent", "old", "even odd", "rare odd all", "n777", "old absent"];
    let compare = async || join_all(queries.map(|q| assert_equals_a_scan(&client, &sql, q))).await;

    let mut count = 0;
    for more in [300, 1001, 9000, 23_500] {
        seed(&sql, count..count + more).await;
        count += more;
        compare().await;
        if count > 512 {
            indexed_to(&sql, count.into()).await;
        }
    }
    seed(&sql, count..count + 100).await;
    let segments = sqlx::query_as("SELECT start, stop FROM engram_segments ORDER BY start");
    let segments: Vec<(i64, i64)> = segments.fetch_all(&sql).await.unwrap();
    assert_eq!(segments, [(0, 32_768), (32_768, 33_801)]);

    for (word, state) in
        [("n701", "tombstoned"), ("n4999", "quarantined"), ("n33899", "quarantined")]
    {
        moderate(&cluster, &found(&client, word).await[0], &[state, "--reason", "spam"]).await;
    }
    compare().await;
}
