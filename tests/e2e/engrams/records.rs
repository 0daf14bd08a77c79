//! Writing and reading one engram.

use jiff::{SignedDuration, Timestamp};
use reqwest::Method;

use super::*;

#[tokio::test]
async fn a_write_answers_with_the_record_that_a_read_gives() {
    let client = visitor().await;
    let body = json!({"content": "abc", "references": [], "parent": null});
    let created = client.post("/v1/engrams", body).await.expect(201);
    let (engram, id) = (created.json(), id_of(&created.json()));
    let expected = json!({
        "id": id, "created_at": engram["created_at"], "public_state": "visible", "content": "abc",
        "sha256": "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
        "parent": null, "references": [],
    });
    assert_eq!(engram, expected);
    assert_eq!(created.header("location"), format!("/v1/engrams/{id}"));
    let read = client.get(&created.header("location")).await.expect(200);
    assert_eq!(read.json(), expected);
    assert_unlisted(&created);
    assert_unlisted(&read);
    assert_ne!(created.header("x-request-id"), read.header("x-request-id"));
}

#[tokio::test]
async fn an_id_is_a_ulid_that_holds_the_time_of_the_write() {
    let engram = visitor().await.post("/v1/engrams", json!({"content": "now"})).await.json();
    let (id, created_at) = (id_of(&engram), engram["created_at"].as_str().unwrap());
    let time: Timestamp = created_at.parse().unwrap();
    assert!(created_at.ends_with('Z'));
    assert!(Timestamp::now().duration_since(time).abs() < SignedDuration::from_mins(5));

    let digit = |c| "0123456789ABCDEFGHJKMNPQRSTVWXYZ".find(c).unwrap() as u128;
    let bits = id.chars().fold(0, |bits, c| bits << 5 | digit(c));
    assert_eq!(id.len(), 26);
    assert_eq!((bits >> 80) * 1000 + (bits >> 70 & 1023), time.as_microsecond() as u128);
}

#[tokio::test]
async fn text_is_kept_byte_for_byte() {
    let client = visitor().await;
    let hangul = "한글 ".repeat(2000);
    let texts = [" \u{feff}cafe\u{301}\r\n\tﬁ 🏺 \\ '\"\u{1}\n", "'); DROP TABLE engrams; --", "!"];
    for text in texts.into_iter().chain([hangul.as_str(), &"\u{fdfa}".repeat(5461)]) {
        let id = leave(&client, text).await;
        assert_eq!(client.get(&format!("/v1/engrams/{id}")).await.json()["content"], text);
    }
}

#[tokio::test]
async fn references_are_sorted_and_include_the_parent() {
    let client = visitor().await;
    let [a, b, c] =
        [leave(&client, "a").await, leave(&client, "b").await, leave(&client, "c").await];
    for references in [json!([c, a]), json!([c, b, a])] {
        let body = json!({"content": "x", "references": references, "parent": b});
        let created = client.post("/v1/engrams", body).await.expect(201);
        assert_eq!(created.json()["references"], json!([a, b, c]));
        assert_eq!(created.json()["parent"], b);
        assert_eq!(client.get(&created.header("location")).await.json(), created.json());
    }
}

#[tokio::test]
async fn an_unknown_id_is_404_and_a_malformed_one_is_400() {
    let client = visitor().await;
    let (lowercase, overflowing) = (UNKNOWN_ID.to_lowercase(), "Z".repeat(26));
    for suffix in ["", "/backlinks"] {
        refused(client.get(&format!("/v1/engrams/{UNKNOWN_ID}{suffix}")).await, 404);
        for id in ["x", &lowercase, &overflowing, &UNKNOWN_ID.replace('V', "U"), "%FF", "%00"] {
            refused(client.get(&format!("/v1/engrams/{id}{suffix}")).await, 400);
        }
    }
}

#[tokio::test]
async fn only_a_post_changes_the_board() {
    let (client, word) = (visitor().await, unique_word());
    let id = leave(&client, "stays").await;
    let body = json!({ "content": word });
    for method in [Method::GET, Method::HEAD, Method::OPTIONS, Method::PUT] {
        let request = client.request(method, &format!("/v1/engrams?content={word}"));
        assert_eq!(request.with(|it| it.json(&body)).await.expect(405).header("allow"), "POST");
    }
    for method in [Method::POST, Method::PUT, Method::PATCH, Method::DELETE] {
        let request = client.request(method, &format!("/v1/engrams/{id}"));
        refused(request.with(|it| it.json(&body)).await, 405);
    }
    refused(client.post(&format!("/v1/engrams/{id}/moderate"), json!({})).await, 404);
    assert!(found(&client, &word).await.is_empty());
}

#[tokio::test]
async fn tokens_are_ignored_and_only_a_post_searches_knowledge() {
    let client = visitor().await.with_token("not a token");
    let word = unique_word();
    let id = leave(&client, &word).await;
    assert_eq!(found(&client, &word).await, [id]);
    client.post("/v1/search", json!({ "q": word })).await.expect(401);
}

#[tokio::test]
async fn engrams_off_removes_the_board_and_keeps_knowledge() {
    let cluster = Cluster::shared().await;
    let id = leave(&cluster.anonymous(), "hidden").await;
    let gateway = cluster.extra(Service::Gateway);
    gateway.set_env("COMMONPLACE_ENGRAMS", "off");
    gateway.start().await;
    let client = cluster.tenant().await.at(gateway.url());
    eventually("knowledge is served", async || client.get("/v1/manifest").await.status == 200)
        .await;

    refused(client.post("/v1/engrams", json!({"content": "x"})).await, 404);
    for path in ["/v1/recent", &format!("/v1/engrams/{id}"), &format!("/engrams/{id}"), "/search"] {
        client.get(path).await.expect(404);
    }
    client.get("/v1/search?q=hidden").await.expect(405);
    for path in ["/", "/docs/api", "/llms.txt", "/openapi.json"] {
        assert!(!client.get(path).await.ok().text().contains("/v1/engrams"), "{path}");
    }
}
