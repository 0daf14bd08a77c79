//! Connections: their bounds, their patience and their end.

use commonplace_harness::{Proxy, Replica, Service, Signal, eventually};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use super::*;

async fn gateway_with(name: &str, value: impl ToString) -> Replica {
    let gateway = Cluster::shared().await.extra(Service::Gateway);
    gateway.set_env(name, value);
    gateway.start().await;
    gateway
}

/// Sends the head of a request whose body of `length` bytes is yet to come.
async fn announce(caller: &Client, line: &str, length: usize) -> TcpStream {
    let mut stream = TcpStream::connect(caller.url.trim_start_matches("http://")).await.unwrap();
    let head = format!(
        "{line} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {}\r\nIf-None-Match: *\r\n\
         Content-Length: {length}\r\nConnection: close\r\n\r\n",
        caller.token
    );
    stream.write_all(head.as_bytes()).await.unwrap();
    stream
}

async fn rest_of(mut stream: TcpStream) -> String {
    let mut answer = String::new();
    stream.read_to_string(&mut answer).await.unwrap();
    answer
}

#[tokio::test]
async fn a_large_body_is_refused_before_a_byte_of_it_is_sent() {
    let owner = tenant().await;
    let (reader, stranger) = (colleague(&owner, &[]).await, owner.with_token("not-a-token"));
    for (caller, line, length, status, naming) in [
        (&stranger, "POST /v1/transact", 100 << 20, 401, "token"),
        (&stranger, "POST /v1/get", 1 << 20, 401, "token"),
        (&stranger, "POST /mcp", 1 << 20, 401, "token"),
        (&reader, "POST /v1/import", 100 << 20, 403, "scope"),
        (&reader, "PUT /v1/source/a/a.md", 1 << 20, 403, "scope"),
        (&owner, "POST /v1/transact", (128 << 20) + 1, 413, "128 MiB"),
    ] {
        let answer = rest_of(announce(caller, line, length).await).await;
        assert!(
            answer.starts_with(&format!("HTTP/1.1 {status}")) && answer.contains(naming),
            "{answer}"
        );
    }
}

#[tokio::test]
async fn a_client_that_sends_all_of_a_refused_body_still_gets_the_refusal() {
    let mut stream = announce(&tenant().await, "PUT /v1/source/a/a.md", 17 << 20).await;
    stream.write_all(&vec![b'x'; 17 << 20]).await.unwrap();
    assert!(rest_of(stream).await.starts_with("HTTP/1.1 413"));
}

#[tokio::test]
async fn an_answer_says_so_when_an_unread_body_costs_the_connection() {
    let caller = tenant().await;
    let unread = caller.put("/v1/source/a/a.md", vec![b'x'; 1 << 20]).await.expect(428);
    assert_eq!(unread.header("connection"), "close");
    let read = caller.post("/v1/search", json!({"q": ""})).await.expect(400);
    assert!(!read.headers.contains_key("connection"));
}

#[tokio::test]
async fn a_body_that_is_cut_short_commits_nothing() {
    let caller = tenant().await;
    let mut stream = announce(&caller, "PUT /v1/source/a/a.md", 100).await;
    stream.write_all(b"only the start").await.unwrap();
    stream.shutdown().await.unwrap();
    assert!(!rest_of(stream).await.starts_with("HTTP/1.1 2"));
    assert!(caller.history().await.is_empty());
}

#[tokio::test]
async fn a_head_that_never_ends_loses_its_connection() {
    let gateway = Cluster::shared().await.replica(Service::Gateway, 0);
    let mut stream = TcpStream::connect(gateway.address()).await.unwrap();
    stream.write_all(b"GET /healthz HTTP/1.1\r\nX-Slow: ").await.unwrap();
    let closed = tokio::time::timeout(std::time::Duration::from_mins(1), rest_of(stream));
    assert_eq!(closed.await.unwrap(), "");
}

#[tokio::test]
async fn connections_past_the_limit_get_503_but_health_checks_pass() {
    let gateway = gateway_with("COMMONPLACE_MAX_CONNECTIONS", 1).await;
    let (first, token) = (tenant().await.at(gateway.url()), tenant().await.token);
    eventually("the first is let in", async || first.get("/v1/snapshot").await.status == 200).await;
    let second = Client::new(gateway.url()).with_token(token);
    assert_eq!(second.get("/v1/snapshot").await.expect(503).header("retry-after"), "1");
    second.get("/healthz").await.ok();
    drop(first);
    eventually("the second is let in", async || second.get("/v1/snapshot").await.status == 200)
        .await;
}

#[tokio::test]
async fn a_token_gets_half_of_the_bytes_in_flight_and_gives_them_back() {
    let gateway = gateway_with("COMMONPLACE_MAX_BYTES_IN_FLIGHT", "2MiB").await;
    let caller = tenant().await.at(gateway.url());
    let put = |name, bytes| caller.put(name, " ".repeat(bytes)).header("if-none-match", "*");
    assert_refused(put("/v1/source/a/over.md", 2 << 20).await, 503, "bytes in flight");
    for name in ["/v1/source/a/a.md", "/v1/source/a/b.md", "/v1/source/a/c.md"] {
        put(name, 700 << 10).await.expect(204);
    }
    assert_refused(
        caller.post("/v1/get", json!({"ids": ["a", "b", "c"]})).await,
        503,
        "bytes in flight",
    );
    for id in ["a", "b", "c"] {
        caller.post("/v1/get", json!({"ids": [id]})).await.ok();
    }
}

#[tokio::test]
async fn sigterm_fails_readiness_then_finishes_requests_and_ends_feeds() {
    let gateway = gateway_with("COMMONPLACE_DRAIN_SECONDS", 3).await;
    let caller = tenant().await.at(gateway.url());
    eventually("it is ready", async || caller.get("/readyz").await.status == 200).await;
    let feed = caller.get("/v1/watch").stream().await;
    let mut upload = announce(&caller, "PUT /v1/source/a/a.md", 3).await;

    gateway.signal(Signal::TERM);
    eventually("readiness fails", async || caller.get("/readyz").await.status == 503).await;
    assert_eq!(caller.get("/v1/snapshot").await.ok().header("connection"), "close");
    assert!(feed.text().await.unwrap().starts_with("id: "));
    upload.write_all(b"abc").await.unwrap();
    assert!(rest_of(upload).await.starts_with("HTTP/1.1 204"));
    assert!(gateway.exited().await.success());
}

#[tokio::test]
async fn an_export_that_fails_midway_does_not_look_complete() {
    let commit = Proxy::to(Cluster::shared().await.replica(Service::Commit, 0).address());
    let owner = tenant().await;
    // More than all the buffers on the way can hold.
    for batch in 0..2 {
        let text = |index| format!("```\n{batch} {index}{}", " ".repeat(1_000_000));
        let change = |index| create(&format!("bulk/{batch}-{index}.md"), &text(index));
        owner.transact((0..16).map(change)).await.ok();
    }
    let gateway =
        gateway_with("COMMONPLACE_COMMIT_URL", format!("http://{}", commit.address())).await;
    let export = owner.at(gateway.url()).get("/v1/export").stream().await;
    assert_eq!(export.status(), 200);
    commit.cut();
    assert!(export.bytes().await.is_err());
}

#[tokio::test]
async fn a_gateway_refuses_an_authority_that_no_service_would_be_checked_against() {
    let urls = ["--commit-url", "http://127.0.0.1:1", "--search-url", "http://127.0.0.1:1"];
    let rest = ["--listen", "127.0.0.1:0", "--engrams", "off", "--upstream-ca", "ca.pem"];
    let gateway =
        commonplace_harness::Cli::new(&[&["serve", "gateway"][..], &urls, &rest].concat());
    assert!(gateway.await.failed().contains("no service's URL is https://"));
}
