use commonplace_harness::{Cluster, Service, change, create, eventually};
use commonplace_proto::v1::{self, change::Operation, edit::Kind};
use futures_util::future::join_all;
use serde_json::json;

const KEY: &str = "idempotency-key";

#[tokio::test]
async fn a_repeat_of_any_write_gets_the_first_answer_and_commits_nothing() {
    let tenant = Cluster::shared().await.tenant().await;
    let first = tenant.write("old/a.md", "one").await.header("x-revision");
    tenant.write("old/a.md", "two").await;
    let head = tenant.revision().await;
    let import = "{\"bundle\":\"new\",\"path\":\"c.md\",\"content\":\"c\"}\n{\"commit\":true}\n";
    let hash = tenant.hash("old/a.md").await;
    let writes: [&dyn Fn() -> _; 7] = [
        &|| tenant.post("/v1/restore", json!({"revision": head, "expectedRevision": head})),
        &|| tenant.transact([create("old/b.md", "[gone](gone.md)")]),
        &|| tenant.put("/v1/source/new/b.md", "b").header("if-none-match", "*"),
        &|| tenant.delete("/v1/source/old/a.md").header("if-match", format!("\"{hash}\"")),
        &|| tenant.post("/v1/import", json!(null)).body(import),
        &|| tenant.delete("/v1/bundles/old"),
        &|| tenant.post("/v1/redact", json!({"bundle": "old", "path": "a.md"})),
    ];
    for (number, write) in writes.iter().enumerate() {
        let answer = write().header(KEY, number.to_string()).await.ok();
        let repeat = write().header(KEY, number.to_string()).await.expect(answer.status);
        assert_eq!(repeat.text(), answer.text());
        assert_eq!(repeat.headers.get("etag"), answer.headers.get("etag"));
        assert_eq!(repeat.header("x-revision"), answer.header("x-revision"));
        assert_eq!(tenant.revision().await, answer.header("x-revision"));
    }
    let history = tenant.history().await;
    assert_eq!((history.len(), &history[0]["revision"]), (9, &json!(first)));
}

#[tokio::test]
async fn a_key_belongs_to_one_request_of_one_tenant_for_a_day() {
    let cluster = Cluster::shared().await;
    let (tenant, other) = (cluster.tenant().await, cluster.tenant().await);
    tenant.transact([create("b/a.md", "a")]).header(KEY, "k").await.ok();
    tenant.transact([create("b/b.md", "b")]).header(KEY, "k").await.expect(422);
    other.transact([create("b/b.md", "b")]).header(KEY, "k").await.ok();

    let age = "UPDATE idempotency_keys SET created = now() - interval '25 hours' WHERE tenant = $1";
    sqlx::query(age).bind(&tenant.tenant).execute(&cluster.sql()).await.unwrap();
    tenant.transact([create("b/b.md", "b")]).header(KEY, "k").await.ok();
    tenant.transact([create("b/b.md", "b")]).header(KEY, "k").await.ok();
    assert_eq!(tenant.history().await.len(), 2);
}

#[tokio::test]
async fn repeats_that_arrive_together_commit_once() {
    let tenant = Cluster::shared().await.tenant().await;
    tenant.write("b/log.md", "").await;
    let append = || change("edit", "b/log.md", json!({"edits": [{"append": "line\n"}]}));
    let repeats =
        (0..16).map(async |_| tenant.transact([append()]).header(KEY, "k").await.ok().text());
    let answers = join_all(repeats).await;
    assert!(answers.iter().all(|answer| *answer == answers[0]));
    assert_eq!(tenant.read("b/log.md").await, "line\n");
}

#[tokio::test]
async fn a_commit_whose_reply_is_lost_is_in_doubt_until_it_is_retried_with_its_key() {
    let builder = Cluster::builder().only(&[Service::Commit, Service::Gateway]);
    let cluster = builder.proxied_service(Service::Commit).start().await;
    let (tenant, link) = (cluster.tenant().await, cluster.replica_proxy(Service::Commit, 0));
    tenant.write("b/log.md", "").await;
    let append = || {
        let append = change("edit", "b/log.md", json!({"edits": [{"append": "line\n"}]}));
        tenant.transact([append]).header(KEY, "k")
    };

    link.stall_replies();
    let sql = cluster.sql();
    let lose_reply = async {
        let head = || sqlx::query_scalar::<_, i64>("SELECT seq FROM tenants").fetch_one(&sql);
        eventually("the commit lands", async || head().await.unwrap() == 2).await;
        link.cut();
    };
    let (reply, ()) = tokio::join!(async { append().await }, lose_reply);
    assert_eq!(reply.expect(503).json()["code"], "INDETERMINATE_COMMIT");

    link.restore();
    eventually("the retry is answered", async || append().await.status == 200).await;
    assert_eq!(tenant.read("b/log.md").await, "line\n");
}

#[tokio::test]
async fn a_key_belongs_to_its_token() {
    let cluster = Cluster::shared().await;
    let first = cluster.tenant().await;
    let second = cluster.caller(&first.tenant, &["--scope", "write"]).await;
    let third = cluster.caller(&first.tenant, &["--scope", "write"]).await;
    first.write("b/log.md", "").await;
    let append = |text| change("edit", "b/log.md", json!({"edits": [{"append": text}]}));
    for _ in 0..2 {
        for (caller, text) in [(&first, "a\n"), (&second, "a\n"), (&third, "b\n")] {
            caller.transact([append(text)]).header(KEY, "step-1").await.ok();
        }
    }
    assert_eq!(first.read("b/log.md").await, "a\na\nb\n");
}

#[tokio::test]
async fn when_asked_to_only_an_immediate_repeat_whose_text_is_still_there_is_skipped() {
    let cluster = Cluster::shared().await;
    let tenant = cluster.tenant().await;
    let other = cluster.caller(&tenant.tenant, &["--scope", "write"]).await;
    tenant.write("b/log.md", "").await;
    let is_skipped = async |token: &str, text: &str| {
        let append = Kind::Append(v1::Append { text: format!("{text}\n"), section: None });
        let operation = Some(Operation::Edit(v1::Edits {
            create: false,
            edits: vec![v1::Edit { kind: Some(append) }],
        }));
        let changes = vec![v1::Change {
            bundle: "b".into(),
            path: "log.md".into(),
            operation,
            replaces: None,
        }];
        let request = v1::TransactRequest {
            changes,
            idempotency_key: rand::random::<u64>().to_string(),
            skip_repeat: true,
            ..Default::default()
        };
        let mut client = cluster.replica(Service::Commit, 0).commit_client(token);
        client.transact(request).await.unwrap().into_inner().repeated
    };
    let (me, someone) = (&tenant.token, &other.token);
    let mut skipped = Vec::new();
    for (token, text) in [(me, "a"), (me, "a"), (someone, "a"), (me, "a"), (me, "b"), (me, "a")] {
        skipped.push(is_skipped(token, text).await);
    }
    assert_eq!(skipped, [false, true, false, true, false, false]);
    assert_eq!(tenant.read("b/log.md").await, "a\na\nb\na\n");

    tenant.write("b/log.md", "").await;
    assert!(!is_skipped(me, "a").await);
    let age =
        "UPDATE idempotency_keys SET created = now() - interval '61 seconds' WHERE tenant = $1";
    sqlx::query(age).bind(&tenant.tenant).execute(&cluster.sql()).await.unwrap();
    assert!(!is_skipped(me, "a").await);
    join_all(["c", "c", "c"].map(|text| is_skipped(me, text))).await;
    assert_eq!(tenant.read("b/log.md").await, "a\na\nc\n");
}
