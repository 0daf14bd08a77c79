//! TLS on every connection that a deployment has.

use std::fs;

use commonplace_harness::{
    Authority, Client, Cluster, Dependency, Identity, Port, Replica, Server, Service, eventually,
};
use commonplace_proto::v1::{GetSnapshotRequest, search_service_client::SearchServiceClient};
use serde_json::json;
use sqlx::{AssertSqlSafe, PgPool};
use tonic::transport::{self, ClientTlsConfig, Endpoint};

const HOST: &str = "127.0.0.1";

fn https(replica: &Replica) -> String {
    format!("https://{}", replica.address())
}

async fn start_with(cluster: &Cluster, service: Service, settings: &[(&str, &str)]) -> Replica {
    let replica = cluster.extra(service);
    for (name, value) in settings {
        replica.set_env(name, value);
    }
    replica.start().await;
    replica
}

#[tokio::test]
async fn the_gateway_serves_tls_and_then_nothing_in_clear_text() {
    let (cluster, authority) = (Cluster::shared().await, Authority::default());
    let Identity { certificate, key } = authority.issue(HOST);
    let settings = [("COMMONPLACE_TLS_CERT", &*certificate), ("COMMONPLACE_TLS_KEY", &key)];
    let gateway = start_with(cluster, Service::Gateway, &settings).await;

    let root = reqwest::Certificate::from_pem(&fs::read(&authority.certificate).unwrap()).unwrap();
    let tenant = cluster.tenant().await;
    let client = Client::configured(https(&gateway), |client| client.tls_certs_only([root]));
    eventually("it is ready", async || client.get("/readyz").await.status == 200).await;
    client.with_token(&tenant.token).write("notes/a.md", "Over TLS").await;
    assert!(tenant.at(gateway.url()).get("/v1/manifest").attempt().await.is_err());
}

#[tokio::test]
async fn clear_text_beyond_loopback_needs_a_proxy_that_ends_tls() {
    let gateway = Cluster::shared().await.extra(Service::Gateway);
    // The port is taken, so a gateway that passes the check ends too, and never listens.
    let taken = std::net::TcpListener::bind(gateway.address()).unwrap();
    gateway
        .set_env("COMMONPLACE_LISTEN", format!("0.0.0.0:{}", taken.local_addr().unwrap().port()));
    for (behind_proxy, cause) in [(false, "--behind-tls-proxy"), (true, "cannot listen")] {
        gateway.set_env("COMMONPLACE_BEHIND_TLS_PROXY", behind_proxy);
        gateway.spawn();
        assert_eq!(gateway.exited().await.code(), Some(1));
        assert!(gateway.log().contains(cause), "{}", gateway.log());
    }
}

#[tokio::test]
async fn under_mutual_tls_services_serve_only_clients_of_their_authority() {
    let (cluster, authority) = (Cluster::shared().await, Authority::default());
    let (server, client) = (authority.issue(HOST), authority.issue("gateway"));
    let mutual = [
        ("COMMONPLACE_TLS_CERT", &*server.certificate),
        ("COMMONPLACE_TLS_KEY", &server.key),
        ("COMMONPLACE_TLS_CLIENT_CA", &authority.certificate),
    ];
    let (commit, search, engram) = tokio::join!(
        start_with(cluster, Service::Commit, &mutual),
        start_with(cluster, Service::Search, &mutual),
        start_with(cluster, Service::Engram, &mutual),
    );
    let upstream = [
        ("COMMONPLACE_COMMIT_URL", &*https(&commit)),
        ("COMMONPLACE_SEARCH_URL", &https(&search)),
        ("COMMONPLACE_ENGRAM_URL", &https(&engram)),
        ("COMMONPLACE_UPSTREAM_CA", &authority.certificate),
        ("COMMONPLACE_UPSTREAM_CERT", &client.certificate),
        ("COMMONPLACE_UPSTREAM_KEY", &client.key),
    ];
    let gateway = start_with(cluster, Service::Gateway, &upstream).await;
    let tenant = cluster.tenant().await.at(gateway.url());
    for path in ["/v1/source", "/v1/snapshot", "/v1/recent"] {
        eventually(path, async || tenant.get(path).await.status == 200).await;
    }

    let is_served = async |identity: Option<&Identity>| {
        let root = transport::Certificate::from_pem(fs::read(&authority.certificate).unwrap());
        let mut tls = ClientTlsConfig::new().ca_certificate(root);
        if let Some(Identity { certificate, key }) = identity {
            let (certificate, key) = (fs::read(certificate).unwrap(), fs::read(key).unwrap());
            tls = tls.identity(transport::Identity::from_pem(certificate, key));
        }
        let endpoint = Endpoint::from_shared(https(&search)).unwrap().tls_config(tls).unwrap();
        let mut request = tonic::Request::new(GetSnapshotRequest::default());
        let bearer = format!("Bearer {}", tenant.token).parse().unwrap();
        request.metadata_mut().insert("authorization", bearer);
        SearchServiceClient::new(endpoint.connect_lazy()).get_snapshot(request).await.is_ok()
    };
    assert!(is_served(Some(&client)).await);
    assert!(!is_served(None).await);
    let other = Authority::default();
    assert!(!is_served(Some(&other.issue("gateway"))).await);
    let clear =
        search.search_client(&tenant.token).get_snapshot(GetSnapshotRequest::default()).await;
    assert!(clear.is_err());
}

/// Postgres writes the files itself, as it reads no key that another account owns.
async fn give_postgres(sql: &PgPool, identity: &Identity) {
    for (name, path) in [("server.crt", &identity.certificate), ("server.key", &identity.key)] {
        let lines = "SELECT string_to_table($pem$PEM$pem$, E'\\n')";
        let lines = lines.replace("PEM", &fs::read_to_string(path).unwrap());
        let write = format!("COPY ({lines}) TO PROGRAM 'umask 077; cat > {name}'");
        sqlx::query(AssertSqlSafe(write)).execute(sql).await.unwrap();
    }
    let only_tls =
        "COPY (SELECT 'hostssl all all all scram-sha-256') TO PROGRAM 'cat > pg_hba.conf'";
    for statement in ["ALTER SYSTEM SET ssl = on", only_tls] {
        sqlx::query(statement).execute(sql).await.unwrap();
    }
}

#[tokio::test]
async fn postgres_redis_and_nats_are_reached_over_verified_tls_with_their_passwords() {
    let cluster = Cluster::builder().only(&[]).own_postgres().start().await;
    let (authority, other) = (Authority::default(), Authority::default());
    let identity = authority.issue(HOST);
    let Identity { certificate, key } = &identity;
    let words = |line: String| line.split(' ').map(str::to_owned).collect();

    let token = cluster.tenant().await.token;
    give_postgres(&cluster.sql(), &identity).await;
    cluster.server(Dependency::Postgres).restart().await;
    let database_url = |authority: &Authority| {
        let (url, root) = (cluster.url_of(Dependency::Postgres), &authority.certificate);
        format!("{url}?sslmode=verify-full&sslrootcert={root}")
    };

    let redis_port = Port::claim().unwrap();
    let arguments = format!(
        "--port 0 --tls-port {} --tls-cert-file {certificate} --tls-key-file {key} --tls-auth-clients no",
        redis_port.address().port()
    );
    let redis = Server::launch(Dependency::Redis, words(arguments)).await;
    let redis_url =
        redis.url().replace(&redis.address().to_string(), &redis_port.address().to_string());
    let redis_url = redis_url.replace("redis://", "rediss://");
    let nats = Server::launch(
        Dependency::Nats,
        words(format!("--tls --tlscert {certificate} --tlskey {key}")),
    )
    .await;

    let settings = [
        ("COMMONPLACE_DATABASE_URL", &*database_url(&authority)),
        ("COMMONPLACE_NATS_URL", &nats.url().replace("nats://", "tls://")),
        ("COMMONPLACE_NATS_CA", &authority.certificate),
    ];
    let (commit, search, engram) = tokio::join!(
        start_with(&cluster, Service::Commit, &settings),
        start_with(&cluster, Service::Search, &settings),
        start_with(&cluster, Service::Engram, &settings),
    );
    let settings = [
        ("COMMONPLACE_COMMIT_URL", &*commit.url()),
        ("COMMONPLACE_SEARCH_URL", &search.url()),
        ("COMMONPLACE_ENGRAM_URL", &engram.url()),
        ("COMMONPLACE_REDIS_URL", &redis_url),
        ("SSL_CERT_FILE", &authority.certificate),
    ];
    let gateway = start_with(&cluster, Service::Gateway, &settings).await;
    let tenant = Client::new(gateway.url()).with_token(token);
    let reaches = async |replica: &Replica, dependency| {
        replica.metric("commonplace_dependency_up", &[dependency]).await == 1.0
    };
    eventually("everything is connected", async || {
        tenant.get("/v1/recent").await.status == 200
            && tenant.get("/v1/snapshot").await.status == 200
            && tenant.get("/v1/source").await.status == 200
            && reaches(&gateway, "redis").await
            && reaches(&commit, "nats").await
            && reaches(&search, "nats").await
    })
    .await;
    tenant.write("notes/a.md", "Sealed all the way").await;
    assert!(
        tenant.post("/v1/search", json!({"q": "sealed"})).await.ok().text().contains("a\tnotes")
    );

    let distrustful = cluster.cli(&["migrate", "--database-url", &database_url(&other)]);
    assert!(distrustful.await.failed().contains("certificate"));
    gateway.set_env("SSL_CERT_FILE", &other.certificate);
    gateway.restart().await;
    search.set_env("COMMONPLACE_NATS_CA", &other.certificate);
    search.restart().await;
    eventually("both servers have seen a handshake fail", async || {
        tenant.get("/v1/recent").await;
        redis.log().contains("Error accepting a client")
            && nats.log().contains("TLS handshake error")
    })
    .await;
    assert!(!reaches(&gateway, "redis").await && !reaches(&search, "nats").await);
}
