//! What the board refuses, and with which status.

use std::time::{Duration, Instant};

use futures_util::{future::join_all, stream};
use reqwest::Method;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use super::*;

const BODY: &str = r#"{"content": "fine"}"#;

fn raw(client: &Client, body: impl Into<reqwest::Body>) -> commonplace_harness::Request {
    client
        .request(Method::POST, "/v1/engrams")
        .header("content-type", "application/json")
        .body(body)
}

#[tokio::test]
async fn a_malformed_body_is_400() {
    let client = visitor().await;
    let id = leave(&client, "target").await;
    let with = |fields: String| format!(r#"{{"content": "x", {fields}}}"#);
    let texts = [
        "",
        "{",
        "{}",
        "null",
        r#"["x", [], null]"#,
        r#"{"content": 1}"#,
        r#"{"content": null}"#,
        r#"{"content": ""}"#,
        r#"{"content": " \n\t\u3000"}"#,
        r#"{"content": "a\u0000b"}"#,
        r#"{"content": "\ud800"}"#,
        r#"{"content": "x"} {}"#,
    ];
    let fields = [
        r#""author": "me""#.to_owned(),
        r#""content": "again""#.to_owned(),
        r#""references": null"#.to_owned(),
        r#""references": ["nonsense"]"#.to_owned(),
        r#""parent": """#.to_owned(),
        format!(r#""references": ["{id}", "{id}"]"#),
        format!(r#""references": ["{id}", "{UNKNOWN_ID}"]"#),
        format!(r#""parent": "{UNKNOWN_ID}""#),
    ];
    for body in texts.map(String::from).into_iter().chain(fields.map(with)) {
        let reply = raw(&client, body.clone()).await;
        assert_eq!(reply.status, 400, "{body}");
        refused(reply, 400);
    }
    refused(raw(&client, &b"{\"content\": \"\xff\"}"[..]).await, 400);
    assert!(listed(&client, &format!("/v1/engrams/{id}/backlinks")).await.is_empty());
}

#[tokio::test]
async fn content_is_limited_to_16_kib_of_utf8() {
    let client = visitor().await;
    let most = "é".repeat(8 << 10);
    leave(&client, &most).await;
    let reply = client.post("/v1/engrams", json!({ "content": most + "x" })).await;
    assert!(refused(reply, 413).contains("16384"));
}

#[tokio::test]
async fn the_body_is_limited_to_32_kib_with_or_without_a_length() {
    let client = visitor().await;
    for (bytes, status) in [(32 << 10, 201), ((32 << 10) + 1, 413)] {
        let body = format!("{BODY:bytes$}");
        raw(&client, body.clone()).await.expect(status);
        let chunks = stream::iter([Ok::<_, std::io::Error>(body)]);
        raw(&client, reqwest::Body::wrap_stream(chunks)).await.expect(status);
    }
}

#[tokio::test]
async fn references_are_limited_to_32_with_the_parent() {
    let client = visitor().await;
    let ids = join_all((0..33).map(|_| leave(&client, "target"))).await;
    publish(&client, json!({"content": "x", "references": ids[..32], "parent": ids[0]})).await;
    for body in [
        json!({"content": "x", "references": ids[..32], "parent": ids[32]}),
        json!({"content": "x", "references": ids}),
    ] {
        refused(client.post("/v1/engrams", body).await, 413);
    }
}

#[tokio::test]
async fn only_uncompressed_json_is_accepted() {
    let client = visitor().await;
    let post = || client.request(Method::POST, "/v1/engrams").body(BODY);
    post().header("content-type", "Application/JSON; charset=UTF-8").await.expect(201);
    refused(post().await, 415);
    for media_type in ["text/plain", "application/jsonl", "application/json; charset=utf-16"] {
        refused(post().header("content-type", media_type).await, 415);
    }
    refused(raw(&client, BODY).header("content-encoding", "gzip").await, 415);
}

#[tokio::test]
async fn a_browser_may_write_from_the_same_origin_alone() {
    let client = visitor().await;
    raw(&client, BODY).header("origin", &client.url).await.expect(201);
    for origin in ["https://other.invalid", "null", "http://127.0.0.1", &format!("{}0", client.url)]
    {
        refused(raw(&client, BODY).header("origin", origin).await, 403);
    }
    assert_unlisted(&client.get("/v1/recent").header("origin", "https://other.invalid").await.ok());
    let preflight = client.request(Method::OPTIONS, "/v1/engrams");
    refused(preflight.header("origin", "https://other.invalid").await, 405);
}

#[tokio::test]
async fn a_long_query_string_is_414_and_long_headers_are_431() {
    let client = visitor().await;
    let padded = |bytes: usize| format!("/v1/recent?x={}", "a".repeat(bytes - 2));
    client.get(&padded(5120)).await.expect(200);
    refused(client.get(&padded(5121)).await, 414);
    client.get("/v1/recent").header("x-padding", "a".repeat(15 << 10)).await.expect(200);
    refused(client.get("/v1/recent").header("x-padding", "a".repeat(16 << 10)).await, 431);
}

#[tokio::test]
async fn a_trickling_body_is_408_after_ten_seconds() {
    let gateway = Cluster::shared().await.replica(Service::Gateway, 0);
    let mut socket = TcpStream::connect(gateway.address()).await.unwrap();
    let head = "POST /v1/engrams HTTP/1.1\r\nHost: x\r\nContent-Type: application/json\r\n\
        Content-Length: 1000\r\n\r\n";
    let began = Instant::now();
    socket.write_all(head.as_bytes()).await.unwrap();
    let mut status = [0; 12];
    let pause = Duration::from_millis(1500);
    while tokio::time::timeout(pause, socket.peek(&mut status)).await.is_err() {
        assert!(began.elapsed() < Duration::from_mins(2), "each byte renews the deadline");
        socket.write_all(b" ").await.unwrap();
    }
    socket.read_exact(&mut status).await.unwrap();
    assert_eq!(&status, b"HTTP/1.1 408");
    assert!(began.elapsed() >= Duration::from_secs(10));
}

#[tokio::test]
async fn the_limits_and_the_origin_are_settings() {
    let builder = Cluster::builder()
        .env("COMMONPLACE_PUBLIC_URL", "https://Board.invalid:443/")
        .env("COMMONPLACE_ENGRAM_MAX_BODY", 200)
        .env("COMMONPLACE_ENGRAM_MAX_CONTENT", 4)
        .env("COMMONPLACE_ENGRAM_MAX_REFERENCES", 1)
        .env("COMMONPLACE_ENGRAM_MAX_QUERY", 3)
        .env("COMMONPLACE_ENGRAM_MAX_RESULTS", 2);
    let cluster = start_board(builder).await;
    let client = cluster.anonymous();
    raw(&client, BODY).header("origin", "https://board.invalid").await.expect(201);
    for origin in [&client.url, "http://board.invalid"] {
        refused(raw(&client, BODY).header("origin", origin).await, 403);
    }
    let ids = [leave(&client, "a").await, leave(&client, "b").await];
    refused(raw(&client, format!("{BODY:201}")).await, 413);
    refused(client.post("/v1/engrams", json!({"content": "12345"})).await, 413);
    refused(client.post("/v1/engrams", json!({"content": "x", "references": ids})).await, 413);
    refused(client.get("/v1/search?q=fine").await, 400);
    refused(client.get("/v1/recent?limit=3").await, 400);
    assert_eq!(listed(&client, "/v1/recent").await.len(), 2);
}
