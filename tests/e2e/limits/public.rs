//! The budgets of the public.

use std::time::Duration;

use reqwest::Method;

use super::*;

#[tokio::test]
async fn a_source_gets_ten_writes_over_all_gateways_and_restarts_and_then_a_true_retry_after() {
    let cluster = start_board(two_gateways().default_limits()).await;
    let (clients, began) = (gateways(&cluster), Instant::now());
    let burst = || admitted((0..30).map(|n| write(&clients[n % 2], "192.0.2.1")));
    let mut count = burst().await;
    for gateway in cluster.replicas(Service::Gateway) {
        gateway.restart().await;
        sees(gateway, "engram", true).await;
    }
    count += burst().await;
    assert_allowance(count, 10, began);

    let refusal = loop {
        let reply = write(&clients[0], "192.0.2.1").await;
        if reply.status != 201 {
            break reply;
        }
        count += 1;
    };
    let wait: u64 = refusal.header("retry-after").parse().unwrap();
    assert!(refused(refusal, 429).contains("writes from this address"));
    let due = Duration::from_secs((count - 9) * 6);
    assert!(wait <= 6 && began.elapsed() + Duration::from_secs(wait) >= due);
    tokio::time::sleep(Duration::from_secs(wait)).await;
    write(&clients[1], "192.0.2.1").await.expect(201);
}

#[tokio::test]
async fn a_flood_spends_no_global_budget_and_does_not_reach_redis() {
    let builder = two_gateways().env("COMMONPLACE_RATE_WRITE", 1);
    let cluster = start_board(builder.env("COMMONPLACE_RATE_GLOBAL_WRITE", 3)).await;
    let (clients, began) = (gateways(&cluster), Instant::now());
    let flood = || admitted((0..60).map(|n| write(&clients[n % 2], "192.0.2.1")));
    assert_allowance(flood().await, 1, began);

    let scripts = calls_of(&cluster, "evalsha");
    for client in clients.iter().cycle().take(100) {
        write(client, "192.0.2.1").await;
    }
    assert!(calls_of(&cluster, "evalsha") - scripts < 10);
    let (_, other) = tokio::join!(flood(), write(&clients[0], "192.0.2.2").into_future());
    other.expect(201);
}

#[tokio::test]
async fn a_global_ceiling_binds_all_sources_and_its_refusal_costs_the_source_nothing() {
    let builder = two_gateways()
        .env("COMMONPLACE_RATE_GLOBAL_WRITE", 3)
        .env("COMMONPLACE_RATE_GLOBAL_SEARCH", 2)
        .env("COMMONPLACE_RATE_GLOBAL_ALL", 9);
    let cluster = start_board(builder).await;
    let (clients, began) = (gateways(&cluster), Instant::now());
    let crowd = || (0..20).map(|n| (&clients[n % 2], format!("192.0.2.{n}")));
    let get =
        |path| crowd().map(move |(to, source)| to.get(path).header("x-forwarded-for", source));

    let writes = admitted(crowd().map(|(client, source)| write(client, &source))).await;
    assert_allowance(writes, 3, began);
    let searches = admitted(get("/v1/search?q=x")).await;
    assert_allowance(searches, 2, began);
    assert_allowance(writes + searches + admitted(get("/docs/api")).await, 9, began);
    let spenders: Vec<String> = redis(&cluster, &["KEYS", "*:rate_write:*"]);
    assert!(spenders.len() as u64 <= writes);
}

#[tokio::test]
async fn each_kind_of_request_has_its_own_default_allowance_which_head_and_pages_share() {
    let cluster = start_board(two_gateways().default_limits()).await;
    let clients = gateways(&cluster);
    let id = "01ARZ3NDEKTSV4RRFFQ69G5FAV";
    let reads = [
        format!("/v1/engrams/{id}"),
        format!("/v1/engrams/{id}/backlinks"),
        format!("/engrams/{id}"),
    ];
    let kinds: [(u64, &[&str]); 4] = [
        (30, &["/v1/search?q=x", "/search?q=x"]),
        (120, &["/v1/recent", "/recent"]),
        (300, &[&reads[0], &reads[1], &reads[2]]),
        (
            600,
            &[
                "/",
                "/docs/api",
                "/docs/concepts",
                "/safety",
                "/llms.txt",
                "/robots.txt",
                "/openapi.json",
            ],
        ),
    ];
    for (per_minute, paths) in kinds {
        let request = |n: usize| {
            let method = if n.is_multiple_of(5) { Method::GET } else { Method::HEAD };
            clients[n % 2].request(method, paths[n % paths.len()])
        };
        let (began, mut count) = (Instant::now(), 0);
        for _ in 0..per_minute / 30 * 3 / 2 + 1 {
            count += admitted((0..30).map(request)).await;
        }
        assert_allowance(count, per_minute, began);
    }
    for path in ["/healthz", "/readyz"] {
        assert_ne!(clients[0].get(path).await.status, 429);
    }
}

#[tokio::test]
async fn a_source_is_an_ipv4_address_or_an_ipv6_network_as_the_last_proxy_saw_it() {
    let builder = two_gateways().env("COMMONPLACE_RATE_WRITE", 1).env("COMMONPLACE_LOG", "debug");
    let cluster = start_board(builder).await;
    let [a, b] = gateways(&cluster);
    for (first, same) in [
        ("2001:db8:0:1::1", "2001:db8:0:1:ffff::2"),
        ("2001:db8:0:2::1", "2001:db8:0:2::1"),
        ("192.0.2.1", "::ffff:192.0.2.1"),
        ("192.0.2.2", "198.51.100.7, 192.0.2.2, 127.0.0.9"),
    ] {
        write(&a, first).await.expect(201);
        write(&b, same).await.expect(429);
    }

    let keys: Vec<String> = redis(&cluster, &["KEYS", "*"]);
    assert_eq!(keys.iter().filter(|key| key.contains(":rate_write:")).count(), 4);
    let logs = [Service::Gateway, Service::Engram].map(|service| cluster.replica(service, 0).log());
    let kept = keys.concat() + &logs.concat();
    assert!(kept.contains("/v1/engrams"));
    for private in ["192.0.2", "2001:db8", "c0000201", "glaze"] {
        assert!(!kept.contains(private), "{private}");
    }
}

#[tokio::test]
async fn a_forwarded_address_from_a_stranger_changes_nothing() {
    let builder = two_gateways().default_limits().env("COMMONPLACE_TRUSTED_PROXIES", "10.0.0.0/8");
    let cluster = start_board(builder).await;
    let (clients, began) = (gateways(&cluster), Instant::now());
    let forged = (0..40).map(|n| write(&clients[n % 2], &format!("192.0.2.{n}, 10.0.0.1")));
    assert_allowance(admitted(forged).await, 10, began);
}

#[tokio::test]
async fn a_gateway_without_a_key_never_sends_a_hash_of_an_address_to_redis() {
    let cluster = Cluster::builder().only(&[]).start().await;
    let gateway = cluster.extra(Service::Gateway);
    gateway.set_env("COMMONPLACE_ENGRAMS", "off");
    for key in [Some(""), None] {
        gateway.retain_env(|name| name != "COMMONPLACE_ENGRAM_KEY");
        key.inspect(|key| gateway.set_env("COMMONPLACE_ENGRAM_KEY", key));
        gateway.spawn();
        assert_eq!(gateway.exited().await.code(), Some(1));
    }
    assert_eq!(gateway.log().matches("--redis-url needs --engram-key").count(), 2);
    assert_eq!(redis::<u64>(&cluster, &["DBSIZE"]), 0);

    // Without Redis nothing leaves the process, so it needs no key.
    gateway.retain_env(|name| name != Dependency::Redis.variable());
    gateway.start().await;
}
