//! Postgres, Redis and NATS: the private ones that `up` and these tests run, and the way to any.

mod defaults;
mod failover;
mod urls;

use commonplace_harness::{Cluster, Dependency};
use sqlx::{Connection, PgConnection};

#[tokio::test]
async fn postgres_syncs_and_keeps_commits_through_a_kill() {
    let cluster = Cluster::builder().only(&[]).own_postgres().start().await;
    let sql = cluster.sql();
    sqlx::query("CREATE TABLE kept AS SELECT 7 AS n").execute(&sql).await.unwrap();

    let postgres = cluster.server(Dependency::Postgres);
    postgres.freeze();
    postgres.kill().await;
    postgres.start().await;

    let kept = sqlx::query_as("SELECT n, current_setting('fsync') FROM kept").fetch_one(&sql);
    assert_eq!(kept.await.ok(), Some((7, "on".to_owned())));
}

#[tokio::test]
async fn every_server_wants_its_password() {
    let cluster = Cluster::builder().only(&[]).start().await;
    let guessed = |dependency| cluster.url_of(dependency).replace('@', "0@");

    assert!(PgConnection::connect(cluster.url_of(Dependency::Postgres)).await.is_ok());
    assert!(PgConnection::connect(&guessed(Dependency::Postgres)).await.is_err());

    let redis = |url: &str| redis::Client::open(url).unwrap().get_connection();
    assert!(redis(cluster.url_of(Dependency::Redis)).is_ok());
    assert!(redis(&guessed(Dependency::Redis)).is_err());

    let nats = async_nats::connect(cluster.server(Dependency::Nats).address().to_string()).await;
    assert_eq!(nats.unwrap_err().kind(), async_nats::ConnectErrorKind::AuthorizationViolation);
}
