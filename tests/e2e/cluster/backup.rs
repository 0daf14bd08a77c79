use commonplace_harness::{Cluster, Dependency, Feed, change, create, eventually};
use serde_json::json;

use super::Sides;

async fn dump(cluster: &Cluster) {
    let arguments = ["--format=custom", "--file=backup", cluster.url_of(Dependency::Postgres)];
    cluster.postgres_tool("pg_dump", &arguments).dir(cluster.dir()).await.ok();
}

/// As the manual says, it is run again if it meets a service's statement in a deadlock.
async fn restore(cluster: &Cluster) {
    let database = cluster.url_of(Dependency::Postgres);
    let arguments =
        ["--clean", "--if-exists", "--single-transaction", "--dbname", database, "backup"];
    eventually("the restore is made", async || {
        let ran = cluster.postgres_tool("pg_restore", &arguments).dir(cluster.dir()).await;
        assert!(ran.code == Some(0) || ran.stderr.contains("deadlock"), "{}", ran.stderr);
        ran.code == Some(0)
    })
    .await;
}

#[tokio::test]
async fn a_backup_is_restored_into_an_empty_database() {
    let cluster = Cluster::builder().start().await;
    let tenant = cluster.tenant().await;
    tenant.write("b/saved.md", "saved").await;
    dump(&cluster).await;
    let empty = async || {
        sqlx::raw_sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
            .execute(&cluster.sql())
            .await
            .is_ok()
    };
    eventually("the database is emptied", empty).await;
    restore(&cluster).await;
    cluster.cli(&["verify"]).await.ok();
    eventually("it answers", async || tenant.get("/v1/source/b/saved.md").await.body == "saved")
        .await;
}

#[tokio::test]
async fn after_a_restore_under_running_services_nothing_of_the_lost_history_is_served_or_built_on()
{
    let sides = Sides::start().await;
    let cluster = &sides.cluster;
    // No event may tell the first side that anything happened.
    cluster.server(Dependency::Nats).kill().await;
    let (same, behind, ahead) = (sides.tenant().await, sides.tenant().await, sides.tenant().await);
    let tenants = [(&behind, 0), (&same, 1), (&ahead, 2)];
    for (tenant, _) in tenants {
        tenant[1].write("b/saved.md", "saved").await;
    }
    dump(cluster).await;

    let mut lost = Vec::new();
    for ([first, _], _) in tenants {
        let revision = first.write("b/lost.md", "lost").await.header("x-revision");
        assert_eq!(first.hits("lost").await, ["lost"]);
        lost.push((
            revision,
            first.hash("b/lost.md").await,
            Feed::open(first.get("/v1/watch")).await,
        ));
    }
    restore(cluster).await;

    // The counter is now below, at and above the one that the first side remembers.
    for (([first, second], commits), (revision, hash, feed)) in tenants.into_iter().zip(lost) {
        eventually("the side answers", async || second.get("/v1/source").await.status == 200).await;
        for number in 0..commits {
            second.transact([create(&format!("b/new-{number}.md"), "new")]).await.ok();
        }
        let on_lost = change("write", "b/lost.md", json!({"content": "x", "replaces": hash}));
        first.transact([on_lost]).await.expect(409);
        assert!(first.hits("lost").await.is_empty());
        assert_eq!(first.hits("new").await.len(), commits);
        first.get(&format!("/v1/manifest?at={revision}")).await.expect(409);
        assert_eq!(feed.unwrap().next().await, None);

        let answer = first.transact([create("b/lost.md", "again")]).await.ok().json();
        assert_eq!(answer["concepts"], commits + 2);
        assert_eq!(answer["snapshot"], second.get("/v1/snapshot").await.json()["snapshot"]);
    }
    assert_eq!(cluster.cli(&["verify"]).await.ok().matches(": ok").count(), 3);
}
