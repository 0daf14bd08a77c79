//! No part of a server's URL is skipped in silence, and no refusal shows a password.

use commonplace_harness::{Cluster, Dependency, Port, Service};

/// `ADDRESS` in `url` stands for a closed port.
async fn assert_refused(service: Service, dependency: Dependency, url: &str, cause: &str) {
    let (replica, closed) = (Cluster::shared().await.extra(service), Port::claim().unwrap());
    replica.set_env(dependency.variable(), url.replace("ADDRESS", &closed.address().to_string()));
    replica.spawn();
    assert_eq!(replica.exited().await.code(), Some(1), "{url}");
    let log = replica.log();
    assert!(log.contains(cause) && !log.contains("hunter"), "{url}: {log}");
}

#[tokio::test]
async fn a_postgres_url_with_a_part_that_would_do_nothing_is_refused() {
    for (url, cause) in [
        ("postgres://me:hunter@ADDRESS/db?sslmod=verify-full", "`sslmod`. It takes sslmode"),
        ("postgres://me:hunter@ADDRESS/db?SSLMODE=require", "`SSLMODE`"),
        ("postgres://me:hunter@ADDRESS/db?ssl=true", "`ssl`"),
        ("postgres://me:hunter@ADDRESS/db?sslmode=verify_full", "must be disable"),
        ("postgres://me@ADDRESS/db?sslmode=require?password=hunter", "must be disable"),
        ("postgres://me:hunter@ADDRESS/db?sslmode=require&sslmode=disable", "twice"),
        ("postgres://me:hunter@ADDRESS/db#sslmode=require", "after #"),
        ("postgres://me:hunter@ADDRESS/db?sslrootcert=ca.pem", "needs sslmode=verify-full"),
        ("postgres://me:hunter@ADDRESS/db?channel_binding=require", "only as prefer"),
        ("postgres://me:hunter@ADDRESS/db?target_session_attrs=standby", "only as read-write"),
        ("postgress://me:hunter@ADDRESS/db", "must begin with postgres://"),
        ("postgres://me:?hunter=2@ADDRESS/db", "in place 1"),
        ("postgres://me@ADDRESS/db?password=a&hunter", "in place 2"),
    ] {
        assert_refused(Service::Engram, Dependency::Postgres, url, cause).await;
    }
}

#[tokio::test]
async fn commands_check_the_url_and_libpqs_variables_too() {
    let cluster = Cluster::shared().await;
    let list = |query| {
        let url = format!("{}{query}", cluster.url_of(Dependency::Postgres));
        cluster.cli(&["tenant", "list"]).env(Dependency::Postgres.variable(), url)
    };
    list("?sslmode=prefer&target_session_attrs=read-write&application_name=mine").await.ok();
    assert!(list("?sslmod=verify-full").await.failed().contains("`sslmod`"));
    for (variable, value) in
        [("PGSSLMODE", "verifyfull"), ("PGCHANNELBINDING", "require"), ("PGREQUIRESSL", "1")]
    {
        assert!(list("").env(variable, value).await.failed().contains(variable));
    }
}

#[tokio::test]
async fn a_redis_url_with_a_part_that_would_do_nothing_is_refused() {
    for (url, cause) in [
        ("redis://:hunter@ADDRESS?ssl=true", "`ssl`"),
        ("redis://ADDRESS?password=hunter", "`password`"),
        ("redis://hunter@ADDRESS", "a user but no password"),
        ("rediss://:hunter@ADDRESS#insecure", "after #"),
    ] {
        assert_refused(Service::Gateway, Dependency::Redis, url, cause).await;
    }
}

#[tokio::test]
async fn a_nats_url_with_a_part_that_would_do_nothing_is_refused() {
    for (url, cause) in [
        ("nats://hunter@ADDRESS?tls=true", "`tls`"),
        ("nats://hunter@ADDRESS/subject", "no path"),
        ("wss://hunter@ADDRESS", "must begin with nats://"),
        ("nats://:hunter@ADDRESS", "no user"),
        ("tls://hunter@ADDRESS,nats://ADDRESS", "mixes"),
        ("nats://ADDRESS,nats://me:hunter@ADDRESS", "different logins"),
    ] {
        for service in [Service::Commit, Service::Search] {
            assert_refused(service, Dependency::Nats, url, cause).await;
        }
    }
}
