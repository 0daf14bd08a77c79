use commonplace_harness::{Cluster, Dependency, Feed, change, create, eventually};
use serde_json::json;

use super::Sides;

async fn run(cluster: &Cluster, tool: &str, arguments: &[&str]) {
    let arguments = [arguments, &["--dbname", cluster.url_of(Dependency::Postgres)]].concat();
    cluster.postgres_tool(tool, &arguments).dir(cluster.dir()).await.ok();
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
    run(cluster, "pg_dump", &["--format=custom", "--file=backup"]).await;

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
    run(cluster, "pg_restore", &["--clean", "--single-transaction", "backup"]).await;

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
