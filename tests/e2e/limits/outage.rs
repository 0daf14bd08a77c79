//! The limits while Redis is away, and the way to a Redis with TLS.

use std::path::Path;

use commonplace_harness::{Cli, Port, Scratch, Server};

use super::*;

/// How many of six writes from a new source get through, with a limit of one.
async fn writes_allowed(clients: &[Client; 2]) -> u64 {
    let source = format!("2001:db8:{:x}:{:x}::", rand::random::<u16>(), rand::random::<u16>());
    admitted((0..6).map(|n| write(&clients[n % 2], &source))).await
}

#[tokio::test]
async fn with_redis_killed_or_frozen_each_gateway_limits_by_itself_until_it_is_back() {
    let builder = two_gateways().env("COMMONPLACE_REDIS_TIMEOUT_MS", 1000);
    let cluster = start_board(builder.env("COMMONPLACE_RATE_WRITE", 1)).await;
    let (clients, server) = (gateways(&cluster), cluster.server(Dependency::Redis));
    let shared =
        async || eventually("they share", async || writes_allowed(&clients).await == 1).await;
    let alone = async || {
        assert_eq!(writes_allowed(&clients).await, 2);
        // From here on no request waits for Redis: none joins a batch.
        let gateway = cluster.replica(Service::Gateway, 0);
        let batched = || gateway.metric("commonplace_batch_size_sum", &["batch=\"rate_limits\""]);
        sees(gateway, "redis", false).await;
        let before = batched().await;
        for _ in 0..5 {
            assert_eq!(writes_allowed(&clients).await, 2);
        }
        assert!(batched().await - before < 3.0);
    };

    shared().await;
    server.freeze();
    alone().await;
    server.thaw();
    shared().await;

    write(&clients[0], "192.0.2.1").await.expect(201);
    server.kill().await;
    write(&clients[0], "192.0.2.1").await.expect(429);
    let gateway = cluster.replica(Service::Gateway, 1);
    gateway.restart().await;
    sees(gateway, "engram", true).await;
    alone().await;
    server.start().await;
    shared().await;
}

#[tokio::test]
async fn redis_is_reached_over_tls_with_a_password_and_only_under_a_trusted_certificate() {
    let (scratch, port) = (Scratch::default(), Port::claim().unwrap());
    let file = |name: &str| scratch.path().join(name).display().to_string();
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=redis \
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE -keyout key -out cert";
    let request: Vec<&str> = request.split_whitespace().collect();
    Cli::of(Path::new("openssl"), &request).dir(scratch.path()).await.ok();
    Cli::of(Path::new("chmod"), &["-R", "a+rX", "."]).dir(scratch.path()).await.ok();
    let settings = [
        ("--tls-port", port.address().port().to_string()),
        ("--tls-cert-file", file("cert")),
        ("--tls-key-file", file("key")),
        ("--tls-auth-clients", "no".into()),
    ];
    let settings = settings.into_iter().flat_map(|(name, value)| [name.into(), value]).collect();
    let server = Server::launch(Dependency::Redis, settings).await;
    let url = server.url().replace(&server.address().to_string(), &port.address().to_string());

    let gateway = Cluster::shared().await.extra(Service::Gateway);
    gateway.set_env("COMMONPLACE_REDIS_URL", url.replace("redis://", "rediss://"));
    gateway.set_env("COMMONPLACE_REDIS_TIMEOUT_MS", 60_000);
    gateway.start().await;
    eventually("it distrusts Redis", async || gateway.log().contains("certificate")).await;
    gateway.set_env("COMMONPLACE_REDIS_CA", file("cert"));
    gateway.restart().await;
    sees(&gateway, "redis", true).await;
}
