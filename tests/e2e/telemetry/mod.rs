//! Traces, metrics and logs: what they must hold, and what they must not.

mod collector;
mod export;

use std::net::IpAddr;

use collector::Collector;
use commonplace_harness::{
    Builder, Client, Cluster, Dependency, Reply, Service, eventually, eventually_some,
};
use opentelemetry_proto::tonic::trace::v1::Span;
use serde_json::{Value, json};

const DASHBOARD: &str = include_str!("../../../deploy/telemetry/dashboard.json");
const ALERTS: &str = include_str!("../../../deploy/telemetry/alerts.yaml");
const PROMETHEUS: &str = include_str!("../../../deploy/telemetry/prometheus.yaml");

async fn traced_cluster(builder: Builder, collector: &Collector) -> Cluster {
    let builder = builder
        .env("COMMONPLACE_OTLP_ENDPOINT", &collector.url)
        .env("OTEL_BSP_SCHEDULE_DELAY", 50)
        .env("COMMONPLACE_LOG", "trace")
        .env("COMMONPLACE_TRUSTED_PROXIES", "127.0.0.77/32")
        .proxied(Dependency::Postgres);
    let cluster = builder.start().await;
    for service in [Service::Commit, Service::Search] {
        let replica = cluster.replica(service, 0);
        let connected =
            async || replica.metric("commonplace_dependency_up", &["nats"]).await == 1.0;
        eventually("NATS is connected", connected).await;
    }
    cluster
}

/// The spans of one request that have arrived, each with its service.
fn trace_of(collector: &Collector, request_id: &str) -> Option<Vec<(String, Span)>> {
    let mut spans = collector.spans();
    let (_, root) = spans.iter().find(|(service, span)| {
        service == "commonplace-gateway" && format!("{span:?}").contains(request_id)
    })?;
    let trace_id = root.trace_id.clone();
    spans.retain(|(_, span)| span.trace_id == trace_id);
    Some(spans)
}

/// The services on the way from `step` up to the root of `trace`, if all those spans have arrived.
fn callers<'a>(trace: &'a [(String, Span)], mut step: &'a (String, Span)) -> Option<Vec<String>> {
    let mut chain = vec![step.0.clone()];
    while !step.1.parent_span_id.is_empty() {
        step = trace.iter().find(|(_, span)| span.span_id == step.1.parent_span_id)?;
        chain.push(step.0.clone());
    }
    chain.dedup();
    Some(chain)
}

#[tokio::test]
async fn one_trace_follows_a_write_through_grpc_and_sql_and_across_nats() {
    let collector = Collector::start();
    let cluster = traced_cluster(Cluster::builder(), &collector).await;
    let tenant = cluster.tenant().await;
    tenant.write("notes/first.md", "First").await;
    // Only a replica that holds the tenant acts on its events.
    tenant.post("/v1/search", json!({"q": "first"})).await.ok();

    let reply =
        tenant.put("/v1/source/notes/second.md", "Second").header("if-none-match", "*").await;
    let request_id = reply.ok().header("x-request-id");

    // Each process's callers, from the query of the search replica that heard of the commit.
    let chain = eventually_some("the trace has arrived", async || {
        let trace = trace_of(&collector, &request_id)?;
        let query_of = |name: &str| {
            trace
                .iter()
                .find(|(service, span)| service == name && span.name.starts_with("postgres"))
        };
        query_of("commonplace-commit")?;
        let query = query_of("commonplace-search")?;
        Some((callers(&trace, query)?, hex::encode(&query.1.trace_id)))
    });
    let (chain, trace_id) = chain.await;
    assert_eq!(chain, ["commonplace-search", "commonplace-commit", "commonplace-gateway"]);

    for service in [Service::Gateway, Service::Commit] {
        let log = cluster.replica(service, 0).log();
        let mut lines = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let is_its = |line: Value| line["request_id"] == request_id && line["trace_id"] == trace_id;
        assert!(lines.any(is_its), "{log}");
    }
}

#[tokio::test]
async fn a_sampled_request_goes_in_a_batch_like_any_other() {
    let collector = Collector::start();
    let cluster = traced_cluster(Cluster::builder(), &collector).await;
    let tenant = cluster.tenant().await;
    let write = tenant.write("notes/first.md", "First").await;
    let read = tenant.post("/v1/search", json!({"q": "first"})).await.ok();
    for (reply, method) in [(write, "CommitService/BatchTransact"), (read, "SearchService/Batch")] {
        let request_id = reply.header("x-request-id");
        let is_traced = async || {
            let trace = trace_of(&collector, &request_id).unwrap_or_default();
            trace.iter().any(|(_, span)| span.name.ends_with(method))
        };
        eventually(method, is_traced).await;
    }
}

/// Asks by meaning until the answer is hybrid, and no passage lacks its vector.
async fn hybrid_read(tenant: &Client) -> Reply {
    eventually_some("every passage is embedded", async || {
        let reply = tenant.post("/v1/context", json!({"q": "can I get my money back"})).await.ok();
        let is_complete =
            reply.header("x-search-mode") == "hybrid" && reply.header("x-pending-passages") == "0";
        is_complete.then_some(reply)
    })
    .await
}

#[tokio::test]
async fn one_trace_follows_a_hybrid_read_through_search_to_the_embed_service() {
    let collector = Collector::start();
    let cluster = traced_cluster(Cluster::builder().with_embed(), &collector).await;
    let tenant = cluster.tenant().await;
    tenant.write("ops/refunds.md", "Refund the whole fare.").await;
    let request_id = hybrid_read(&tenant).await.header("x-request-id");

    let chain = eventually_some("the trace has arrived", async || {
        let trace = trace_of(&collector, &request_id)?;
        let call = trace.iter().find(|(service, span)| {
            service == "commonplace-embed" && span.name.ends_with("EmbedService/EmbedQuery")
        })?;
        callers(&trace, call)
    });
    assert_eq!(chain.await, ["commonplace-embed", "commonplace-search", "commonplace-gateway"]);
}

/// Sends `word` as content, name, query, header and bad input, on the routes of both APIs.
async fn mention_everywhere(caller: &Client, word: &str) {
    let change = json!({"operation": "write", "bundle": word, "path": format!("{word}.md"), "content": word});
    let requests = [
        caller.post("/v1/transact", json!({"changes": [change], "message": word})),
        caller.post("/v1/transact", json!({"changes": [change]})),
        caller.post("/v1/transact", json!({"changes": word})),
        caller.put(&format!("/v1/source/b/{word}.md"), format!("---\n[{word}\n---\n[[{word}x]]")).header("if-none-match", "*"),
        caller.get(&format!("/v1/source/{word}/{word}.md")),
        caller.get(&format!("/v1/manifest?bundle={word}&at={word}")),
        caller.get(&format!("/v1/history?before={word}")),
        caller.post("/v1/search", json!({"q": word})),
        caller.post("/v1/search", json!({"q": word, "mode": "hybrid"})),
        caller.post("/v1/context", json!({"q": word})),
        caller.post("/v1/get", json!({"ids": [word], "find": word})),
        caller.post("/v1/engrams", json!({"content": word})).header("idempotency-key", word.repeat(3)),
        caller.post("/v1/engrams", json!({"content": word, "parent": word})),
        caller.get(&format!("/v1/search?q={word}")),
        caller.get(&format!("/v1/engrams/{word}")),
        caller.get(&format!("/search?q={word}")),
        caller.get(&format!("/{word}")),
        caller.request(word.parse().unwrap(), "/v1/manifest"),
        caller.with_token(word).get("/v1/manifest"),
        caller
            .post("/mcp", json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "search", "arguments": {"query": word}}}))
            .header("accept", "application/json, text/event-stream"),
    ];
    let sent = requests.map(|request| {
        request
            .header("x-forwarded-for", "203.0.113.99")
            .header("user-agent", word)
            .header("x-request-id", word)
    });
    futures_util::future::join_all(sent.map(IntoFuture::into_future)).await;
}

#[tokio::test]
async fn no_token_content_query_or_address_reaches_logs_spans_or_metrics() {
    let collector = Collector::start();
    let cluster = traced_cluster(Cluster::builder().with_embed(), &collector).await;
    let tenant = cluster.tenant().await;
    let source = IpAddr::from([127, 0, 0, 77]);
    let caller = Client::configured(&tenant.url, |client| client.local_address(source));
    let caller = caller.with_token(&tenant.token);

    mention_everywhere(&caller, "xylophone").await;
    assert!(caller.get("/v1/source").await.text().contains("xylophone"));
    hybrid_read(&caller).await;
    cluster.proxy(Dependency::Postgres).cut();
    mention_everywhere(&caller, "xylophones").await;

    let mut emitted = String::new();
    for service in Service::ALL.into_iter().rev() {
        let replica = cluster.replica(service, 0);
        emitted += &replica.metrics().await;
        // It exports its last spans as it stops.
        replica.stop().await;
        emitted += &replica.log();
        let name = format!("commonplace-{}", service.name());
        assert!(collector.spans().iter().any(|(service, _)| *service == name), "no span of {name}");
    }
    assert!(emitted.contains("dependency failed") && emitted.contains("\"served\""));
    emitted += &collector.dump();

    let password = |dependency| cluster.url_of(dependency).split([':', '@']).nth(2).unwrap();
    let private = ["xylophone", "127.0.0.77", "203.0.113.99", &tenant.token, cluster.engram_key()];
    for secret in private.into_iter().chain(Dependency::ALL.map(password)) {
        let leak =
            emitted.lines().find(|line| line.to_lowercase().contains(&secret.to_lowercase()));
        assert!(leak.is_none(), "{secret} is in {:.2000}", leak.unwrap());
    }
}

#[tokio::test]
async fn every_metric_and_label_that_the_dashboard_and_the_alerts_name_exists() {
    let cluster = Cluster::builder().with_embed().env("COMMONPLACE_RATE_WRITE", 1).start().await;
    let tenant = cluster.tenant().await;
    for path in ["notes/a.md", "notes/b.md"] {
        tenant.write(path, "Text").await;
        tenant.get("/v1/manifest").await.ok();
        tenant.post("/v1/engrams", json!({"content": "The second is refused"})).await;
    }
    hybrid_read(&tenant).await;
    let mut exposed = String::new();
    for service in Service::ALL {
        exposed += &cluster.replica(service, 0).metrics().await;
    }
    tenant.get("/metrics").await.expect(404);

    let dashboard: Value = serde_json::from_str(DASHBOARD).unwrap();
    let panels = dashboard["panels"].as_array().unwrap();
    let queries = panels.iter().map(|panel| panel["targets"][0]["expr"].as_str().unwrap());
    let queries: Vec<_> = queries.chain(ALERTS.split("- alert:").skip(1)).collect();
    assert!(queries.len() > 20);
    let words = |text: &str| -> Vec<String> {
        text.split(|c: char| !c.is_alphanumeric() && c != '_').map(str::to_owned).collect()
    };
    for query in queries {
        let groups = query.split("by (").skip(1).map(|rest| rest.split_once(')').unwrap().0);
        // Prometheus adds `service`.
        let labels: Vec<_> =
            groups.flat_map(words).filter(|it| !it.is_empty() && it != "service").collect();
        for name in words(query).iter().filter(|word| word.starts_with("commonplace_")) {
            let mut series =
                exposed.lines().filter(|line| line.split(['{', ' ']).next() == Some(name));
            let has_labels =
                |line: &str| labels.iter().all(|label| line.contains(&format!("{label}=\"")));
            assert!(series.any(has_labels), "no {name} with {labels:?}");
        }
    }
    for dependency in Dependency::ALL.map(Dependency::name).into_iter().chain(["embed"]) {
        let series = format!("commonplace_dependency_up{{dependency=\"{dependency}\"}}");
        assert!(exposed.contains(&series), "no {series}");
    }
    assert!(exposed.contains("commonplace_embedded_texts_total{lane=\"queries\"}"));
    let scraped = PROMETHEUS.lines().find(|line| line.contains("names:")).unwrap();
    for service in Service::ALL {
        assert!(words(scraped).contains(&service.name().into()), "{service:?} is not scraped");
    }
}

#[tokio::test]
async fn idle_services_report_that_postgres_is_away() {
    let cluster = Cluster::builder().with_embed().own_postgres().start().await;
    let all_report = async |expected| {
        for service in [Service::Commit, Service::Search, Service::Embed, Service::Engram] {
            let replica = cluster.replica(service, 0);
            let gauge = || replica.metric("commonplace_dependency_up", &["postgres"]);
            eventually(service.name(), async || gauge().await == expected).await;
        }
    };
    all_report(1.0).await;
    cluster.server(Dependency::Postgres).kill().await;
    all_report(0.0).await;
}
