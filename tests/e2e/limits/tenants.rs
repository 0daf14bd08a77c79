//! The quota of a token, and the limit on failed authentication.

use super::*;

const SNAPSHOT: &str = "/v1/snapshot";

#[tokio::test]
async fn a_token_has_one_quota_over_all_gateways_apart_from_other_tokens_and_the_public() {
    let builder = two_gateways().env("COMMONPLACE_RATE_TOKEN", 4);
    let cluster = builder.env("COMMONPLACE_RATE_GLOBAL_ALL", 2).start().await;
    let (clients, began) = (gateways(&cluster), Instant::now());
    let spend = async |token: &str| {
        admitted((0..12).map(|n| clients[n % 2].with_token(token).get(SNAPSHOT))).await
    };
    let tenant = cluster.tenant().await;
    assert_allowance(spend(&tenant.token).await, 4, began);
    let ping = json!({"jsonrpc": "2.0", "id": 1, "method": "ping"});
    let (other, accept) = (cluster.tenant().await, "application/json, text/event-stream");
    let pings = (0..12).map(|_| other.post("/mcp", ping.clone()).header("accept", accept));
    assert_allowance(admitted(pings).await, 4, began);
    assert_allowance(admitted((0..9).map(|_| tenant.get("/v1/recent"))).await, 2, began);
    assert_allowance(spend(&cluster.tenant().await.token).await, 4, began);
    clients[0].get("/healthz").await.expect(200);
    clients[0].get("/readyz").await.expect(200);
}

#[tokio::test]
async fn a_generous_quota_never_waits_for_redis_and_is_reported_afterwards() {
    let cluster = two_gateways().default_limits().start().await;
    let (tenant, server) = (cluster.tenant().await, cluster.server(Dependency::Redis));
    sees(cluster.replica(Service::Gateway, 0), "redis", true).await;
    server.freeze();
    let began = Instant::now();
    assert_eq!(admitted((0..20).map(|_| tenant.get(SNAPSHOT))).await, 20);
    assert!(began.elapsed().as_secs() < 60, "it waited out the timeout");
    server.thaw();
    eventually("Redis hears of it", async || calls_of(&cluster, "set") > 0).await;
}

#[tokio::test]
async fn failed_authentication_is_limited_per_source_and_locks_out_no_known_token() {
    let cluster = two_gateways().env("COMMONPLACE_RATE_FAILED_AUTH", 2).start().await;
    let (tenant, [a, b]) = (cluster.tenant().await, gateways(&cluster));
    let status = async |client: &Client, token: &str, source: &str| {
        client.with_token(token).get(SNAPSHOT).header("x-forwarded-for", source).await.status
    };
    assert_eq!(status(&a, &tenant.token, "192.0.2.1").await, 200);
    for (guess, expected) in [("guess", 401), ("", 401), ("another", 429), ("", 429)] {
        assert_eq!(status(&a, guess, "192.0.2.1").await, expected);
    }
    let mcp = a.with_token("guess").post("/mcp", json!({}));
    mcp.header("x-forwarded-for", "192.0.2.1").await.expect(429);
    assert_eq!(status(&a, "guess", "192.0.2.2").await, 401);
    assert_eq!(status(&a, &tenant.token, "192.0.2.1").await, 200);

    // The other gateway learns both: who failed, and which token is valid.
    let learnt = async || {
        let keys: Vec<String> = redis(&cluster, &["KEYS", "*:rate_failed_auth:*"]);
        keys.len() == 2 && calls_of(&cluster, "setex") > 0
    };
    eventually("Redis has heard", learnt).await;
    eventually("it locks out", async || status(&b, "guess", "192.0.2.1").await == 429).await;
    assert_eq!(status(&b, &tenant.token, "192.0.2.1").await, 200);
    write(&b, "192.0.2.1").await.expect(201);
}
