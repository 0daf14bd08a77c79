//! The database's address leads to a server that is not the primary.

use commonplace_harness::{Client, Cluster, Dependency, Replica, Service, eventually};
use serde_json::json;
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tonic_health::pb::{
    HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient,
};

const BACKENDS: [Service; 3] = [Service::Commit, Service::Search, Service::Engram];

async fn is_serving(replica: &Replica) -> bool {
    let answer = HealthClient::new(replica.grpc("")).check(HealthCheckRequest::default()).await;
    answer.unwrap().get_ref().status() == ServingStatus::Serving
}

/// Waits until every service's metric, health and readiness say whether there is a primary.
async fn all_report(cluster: &Cluster, has_primary: bool) {
    for service in BACKENDS {
        let replica = cluster.replica(service, 0);
        let metric = || replica.metric("commonplace_dependency_up", &["postgres"]);
        eventually("the metric is true", async || (metric().await == 1.0) == has_primary).await;
        eventually("health is true", async || is_serving(replica).await == has_primary).await;
    }
    let is_ready = async || cluster.anonymous().get("/readyz").await.status == 200;
    eventually("readiness is true", async || is_ready().await == has_primary).await;
}

async fn execute(url: &str, statement: &str) {
    let mut connection = PgConnection::connect(url).await.unwrap();
    sqlx::query(AssertSqlSafe(statement)).execute(&mut connection).await.unwrap();
}

async fn post(client: &Client, content: &str) -> String {
    let reply = client.post("/v1/engrams", json!({"content": content})).await.expect(201);
    reply.json()["id"].as_str().unwrap().into()
}

#[tokio::test]
async fn a_standby_serves_nothing_and_service_resumes_at_the_primary() {
    let cluster = Cluster::builder().own_postgres().proxied(Dependency::Postgres).start().await;
    let (primary, proxy) =
        (cluster.server(Dependency::Postgres), cluster.proxy(Dependency::Postgres));
    let tenant = cluster.tenant().await;
    tenant.write("notes/kiln.md", "Old").await;
    let id = post(&tenant, "regretted").await;
    let standby = primary.stale_standby().await;
    tenant.write("notes/kiln.md", "New").await;
    cluster.cli(&["moderate", &id, "tombstoned", "--reason", "privacy"]).await.ok();

    proxy.redirect(standby.address());
    proxy.cut();
    proxy.restore();
    all_report(&cluster, false).await;
    let engram = format!("/v1/engrams/{id}");
    let reads = [&engram, "/v1/recent", "/v1/search?q=regretted", "/v1/source/notes/kiln.md"];
    let write = tenant.post("/v1/engrams", json!({"content": "lost"}));
    let requests = reads.into_iter().chain(["/v1/manifest"]).map(|path| tenant.get(path));
    let requests = requests.chain([write]).map(IntoFuture::into_future);
    for reply in futures_util::future::join_all(requests).await {
        reply.expect(503);
    }

    let url = cluster.url_of(Dependency::Postgres);
    let url = url.replace(&primary.address().to_string(), &standby.address().to_string());
    let moderate = ["moderate", &id, "visible", "--reason", "other"];
    for command in [&["migrate"][..], &["tenant", "list"], &["verify"], &moderate] {
        let refusal =
            cluster.cli(command).env(Dependency::Postgres.variable(), &url).await.failed();
        assert!(refusal.contains("standby"), "{command:?}: {refusal}");
    }

    // A replica that starts now has the metric too, so that the alert can fire.
    let late = cluster.extra(Service::Engram);
    late.spawn();
    eventually("it says why it waits", async || late.log().contains("standby")).await;
    assert!(late.metrics().await.contains("commonplace_dependency_up{dependency=\"postgres\"} 0"));

    // The standby stays up, and no connection is cut.
    proxy.redirect(primary.address());
    all_report(&cluster, true).await;
    assert_eq!(tenant.read("notes/kiln.md").await, "New");
    assert!(!tenant.get(&engram).await.text().contains("regretted"));
    tenant.write("notes/kiln.md", "Newer").await;
    post(&tenant, "after").await;
}

#[tokio::test]
async fn open_connections_leave_a_primary_that_is_made_read_only() {
    let cluster = Cluster::builder().own_postgres().proxied(Dependency::Postgres).start().await;
    let (old, tenant) = (cluster.server(Dependency::Postgres), cluster.tenant().await);
    tenant.write("notes/kiln.md", "Old").await;
    let id = post(&tenant, "regretted").await;
    let engram = format!("/v1/engrams/{id}");
    for path in [&engram, "/v1/recent", "/v1/search?q=regretted", "/v1/manifest"] {
        tenant.get(path).await.ok();
    }

    let new = old.stale_standby().await;
    execute(new.url(), "SELECT pg_promote()").await;
    cluster.proxy(Dependency::Postgres).redirect(new.address());
    execute(old.url(), "ALTER SYSTEM SET default_transaction_read_only = on").await;
    execute(old.url(), "SELECT pg_reload_conf()").await;

    let url = cluster.url_of(Dependency::Postgres);
    let url = url.replace(&old.address().to_string(), &new.address().to_string());
    let remove = cluster.cli(&["moderate", &id, "tombstoned", "--reason", "privacy"]);
    remove.env(Dependency::Postgres.variable(), url).await.ok();
    let traces = [(&*engram, "regretted"), ("/v1/recent", &id), ("/v1/search?q=regretted", &id)];
    for (path, trace) in traces {
        let is_gone = async || {
            let reply = tenant.get(path).await;
            reply.status < 500 && !reply.text().contains(trace)
        };
        eventually(path, is_gone).await;
    }
    let create = || tenant.put("/v1/source/notes/new.md", "Glaze").header("if-none-match", "*");
    eventually("writes resume", async || create().await.status < 300).await;
    eventually("search follows", async || tenant.hits("glaze").await == ["new"]).await;
    let write = || tenant.post("/v1/engrams", json!({"content": "after"}));
    eventually("engram writes resume", async || write().await.status == 201).await;
}

#[tokio::test]
async fn an_open_health_watch_hears_of_the_shutdown_and_does_not_hold_it_up() {
    let replica = Cluster::shared().await.extra(Service::Engram);
    replica.start().await;
    let watch = HealthClient::new(replica.grpc("")).watch(HealthCheckRequest::default()).await;
    let mut watch = watch.unwrap().into_inner();
    assert_eq!(watch.message().await.unwrap().unwrap().status(), ServingStatus::Serving);

    replica.stop().await;
    assert_eq!(watch.message().await.unwrap().unwrap().status(), ServingStatus::NotServing);
    assert!(!replica.log().contains("still in flight"), "{}", replica.log());
}
