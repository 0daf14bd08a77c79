//! A Postgres whose defaults are not the usual ones.

use commonplace_harness::{Cluster, Dependency, Service, create};
use commonplace_postgres::DatabaseOptions;
use futures_util::future::join_all;
use serde_json::json;
use sqlx::AssertSqlSafe;

/// Sets defaults for the sessions that begin on the cluster's database from now on.
async fn set_defaults(cluster: &Cluster, settings: &[&str]) {
    let (_, name) = cluster.url_of(Dependency::Postgres).rsplit_once('/').unwrap();
    let statements = settings.iter().map(|it| format!("ALTER DATABASE {name} SET {it};"));
    let statements = AssertSqlSafe(statements.collect::<String>());
    sqlx::raw_sql(statements).execute(&cluster.sql()).await.unwrap();
}

#[tokio::test]
async fn concurrent_writes_succeed_whatever_the_databases_defaults() {
    let builder = Cluster::builder().replicas(Service::Engram, 2);
    let cluster = builder.replicas(Service::Commit, 2).start().await;
    let defaults = [
        "default_transaction_isolation = 'repeatable read'",
        "client_encoding = LATIN1",
        "bytea_output = escape",
        "standard_conforming_strings = off",
        "array_nulls = off",
        "statement_timeout = 1",
        "lock_timeout = 1",
        "idle_session_timeout = 50",
    ];
    set_defaults(&cluster, &defaults).await;
    for service in [Service::Commit, Service::Search, Service::Engram] {
        for replica in cluster.replicas(service) {
            replica.restart().await;
        }
    }
    cluster.cli(&["migrate"]).await.ok();
    let tenant = cluster.tenant().await;

    let writer = async |writer| {
        for n in 0..25 {
            tenant.post("/v1/engrams", json!({"content": "печь \\ 窯"})).await.expect(201);
            tenant.transact([create(&format!("b/{writer}-{n}.md"), "печь")]).await.ok();
        }
    };
    join_all((0..8).map(writer)).await;
    assert_eq!(tenant.read("b/7-24.md").await, "печь");
    let posted = tenant.post("/v1/engrams", json!({"content": "глазурь"})).await.expect(201).json();
    let id = posted["id"].as_str().unwrap();
    assert!(tenant.get("/v1/search?q=глазурь").await.ok().text().contains(id));
    assert_eq!(tenant.get(&format!("/v1/engrams/{id}")).await.ok().json()["content"], "глазурь");
    cluster.cli(&["verify"]).await.ok();
}

#[tokio::test]
async fn commits_are_synchronous_and_a_stronger_setting_is_kept() {
    let cluster = Cluster::builder().only(&[]).start().await;
    let database_url = cluster.url_of(Dependency::Postgres).to_owned();
    let options = DatabaseOptions { database_url, database_connections: 2 };
    for (default, expected) in [("off", "on"), ("remote_apply", "remote_apply")] {
        set_defaults(&cluster, &[&format!("synchronous_commit = {default}")]).await;
        let pool = options.pool(&[]).unwrap();
        let found = sqlx::query_scalar::<_, String>("SHOW synchronous_commit").fetch_one(&pool);
        assert_eq!(found.await.unwrap(), expected);
    }
}

#[tokio::test]
async fn migrate_refuses_a_database_that_is_not_utf8() {
    let cluster = Cluster::shared().await;
    for encoding in ["LATIN1", "SQL_ASCII"] {
        let name = format!("encoded_{:x}", rand::random::<u64>());
        let create =
            format!("CREATE DATABASE {name} TEMPLATE template0 ENCODING '{encoding}' LOCALE 'C'");
        sqlx::query(AssertSqlSafe(create)).execute(&cluster.sql()).await.unwrap();
        let url = format!("{}?dbname={name}", cluster.url_of(Dependency::Postgres));
        let migrate = cluster.cli(&["migrate"]).env(Dependency::Postgres.variable(), url);
        let refusal = migrate.await.failed();
        assert!(refusal.contains(encoding) && refusal.contains("needs UTF-8"), "{refusal}");
    }
}
