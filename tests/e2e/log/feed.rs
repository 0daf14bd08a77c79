use commonplace_harness::{Cluster, Feed, Service, create};
use commonplace_proto::v1::WatchRequest;
use serde_json::json;

#[tokio::test]
async fn the_feed_gives_each_commit_with_its_paths_and_resumes_by_id() {
    let tenant = Cluster::shared().await.tenant().await;
    tenant.write("b/before.md", "x").await;
    let mut feed = Feed::open(tenant.get("/v1/watch")).await.unwrap();
    let first = tenant.transact([create("b/z.md", "z"), create("b/a.md", "a")]).await.ok().json();
    tenant.remove("b/z.md").await;

    let event = feed.next().await.unwrap();
    assert_eq!((&event["revision"], &event["changes"]), (&first["revision"], &first["documents"]));
    let resume = tenant.get("/v1/watch?after=start").header("last-event-id", &feed.last_id);
    let event = Feed::open(resume).await.unwrap().next().await.unwrap();
    assert_eq!(event["changes"], json!([{"bundle": "b", "path": "z.md", "hash": null}]));
    assert_eq!(event, feed.next().await.unwrap());
}

#[tokio::test]
async fn a_watcher_that_does_not_read_misses_nothing_and_holds_up_no_one() {
    let cluster = Cluster::shared().await;
    let tenant = cluster.tenant().await;
    let mut client = cluster.replica(Service::Commit, 0).commit_client(&tenant.token);
    let mut stream = client.watch(WatchRequest::default()).await.unwrap().into_inner();
    // More than the windows of HTTP/2 hold, so the service has to stop reading the log.
    let folder = "f".repeat(900);
    for commit in 0..8 {
        let documents = (0..500).map(|n| create(&format!("b/{folder}/{commit}-{n}.md"), ""));
        tenant.transact(documents).await.ok();
    }
    assert_eq!(stream.message().await.unwrap().unwrap().cursor, "start");
    for revision in tenant.history().await {
        let mut event = stream.message().await.unwrap().unwrap();
        while event.commit.is_none() {
            event = stream.message().await.unwrap().unwrap();
        }
        assert_eq!(revision["revision"], event.cursor);
        assert_eq!((event.changes.len(), event.change_count), (500, 500));
    }
}

#[tokio::test]
async fn a_revoked_tokens_stream_ends_without_the_next_commit() {
    let cluster = Cluster::shared().await;
    let tenant = cluster.tenant().await;
    let watcher = cluster.caller(&tenant.tenant, &["--name", "watcher"]).await;
    let mut feed = Feed::open(watcher.get("/v1/watch")).await.unwrap();
    tenant.write("b/a.md", "a").await;
    assert!(feed.next().await.is_some());

    cluster.cli(&["token", "revoke", "--tenant", &tenant.tenant, "--name", "watcher"]).await.ok();
    tenant.write("b/b.md", "b").await;
    assert_eq!(feed.next().await, None);
    watcher.get("/v1/watch").await.expect(401);
}
