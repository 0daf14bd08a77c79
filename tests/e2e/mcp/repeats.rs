//! A write that is sent again lands once, and one in doubt is told as such.

use commonplace_harness::{Service, change, eventually};

use super::*;

fn append(text: &str) -> Value {
    json!({"bundle": "studio", "path": "kiln.md", "edits": [{"append": text}]})
}

async fn count(studio: &Client, text: &str) -> usize {
    studio.read("studio/kiln.md").await.matches(text).count()
}

#[tokio::test]
async fn a_resent_append_lands_once_and_the_model_is_told() {
    let studio = studio().await;
    let in_transaction = change("edit", "studio/kiln.md", append("Cool."));
    let calls = [
        ("edit", append("Vent."), "Vent."),
        ("transact", json!({"changes": [in_transaction]}), "Cool."),
    ];
    for (tool, arguments, text) in calls {
        let first = call(&studio, tool, arguments.clone()).await.unwrap();
        let second = call(&studio, tool, arguments).await.unwrap();
        assert!(!first.contains("already done"));
        assert_mentions(&second, &["already done", "as replaces"]);
        assert_mentions(&second, &Vec::from_iter(first.lines()));
        assert_eq!(count(&studio, text).await, 1);
    }
}

#[tokio::test]
async fn the_same_append_lands_again_with_a_hash_another_token_or_another_key() {
    let studio = studio().await;
    call(&studio, "edit", append("Vent.")).await.unwrap();
    let mut guarded = append("Vent.");
    guarded["replaces"] = studio.hash("studio/kiln.md").await.into();
    call(&studio, "edit", guarded).await.unwrap();
    call(&studio, "edit", append("Vent.")).await.unwrap();
    let other = Cluster::shared().await.caller(&studio.tenant, &["--scope", "write"]).await;
    call(&other, "edit", append("Vent.")).await.unwrap();
    assert_eq!(count(&studio, "Vent.").await, 4);

    let params = json!({"name": "edit", "arguments": append("Cool.")});
    for (key, expected) in [("k", 1), ("k", 1), ("l", 2)] {
        let request = rpc(&studio, "/mcp", "tools/call", params.clone());
        request.header("idempotency-key", key).await.ok();
        assert_eq!(count(&studio, "Cool.").await, expected);
    }
}

#[tokio::test]
async fn a_resent_engram_is_published_once_for_each_token() {
    let cluster = Cluster::shared().await;
    let (poster, other) = (cluster.tenant().await, cluster.tenant().await);
    let post = async |caller, arguments| call(caller, "engram_post", arguments).await.unwrap();
    let draft = json!({"content": "Wedge before you throw."});
    let first = post(&poster, draft.clone()).await;
    let id = first.strip_prefix("published engram ").unwrap();
    assert_eq!(post(&poster, draft.clone()).await, first);
    assert_ne!(post(&other, draft.clone()).await, first);
    assert_ne!(post(&poster, json!({"content": draft["content"], "parent": id})).await, first);

    cluster.cli(&["moderate", id, "quarantined", "--reason", "spam"]).await.ok();
    assert_mentions(&post(&poster, draft).await, &["not published", id]);
}

#[tokio::test]
async fn an_append_whose_outcome_is_unknown_is_told_so_and_can_be_sent_again() {
    let cluster = Cluster::builder().proxied_service(Service::Commit).start().await;
    let (studio, link) = (cluster.tenant().await, cluster.replica_proxy(Service::Commit, 0));
    studio.write("studio/kiln.md", KILN).await;

    // The lock holds the commit back until the replies to the gateway have been stopped.
    let sql = cluster.sql();
    let mut lock = sql.begin().await.unwrap();
    sqlx::query("SELECT FROM tenants FOR UPDATE").execute(&mut *lock).await.unwrap();
    let holds = async |query| sqlx::query_scalar::<_, bool>(query).fetch_one(&sql).await.unwrap();
    let lose_reply = async {
        let waits = "SELECT count(*) > 0 FROM pg_stat_activity \
            WHERE datname = current_database() AND wait_event_type = 'Lock'";
        eventually("the commit waits", async || holds(waits).await).await;
        link.stall_replies();
        lock.rollback().await.unwrap();
        eventually("it lands", async || holds("SELECT seq = 2 FROM tenants").await).await;
        link.cut();
    };
    let (told, ()) = tokio::join!(call(&studio, "edit", append("Vent.")), lose_reply);
    let told = told.unwrap_err();
    assert_mentions(&told, &["may or may not have landed", "Call read", "as replaces"]);
    assert!(!told.contains("Nothing changed"), "{told}");

    link.restore();
    let resend = async || call(&studio, "edit", append("Vent.")).await.is_ok();
    eventually("the repeat is answered", resend).await;
    assert_eq!(count(&studio, "Vent.").await, 1);
}
