//! Costs follow their jobs, and one tenant leaves room for the others.

use commonplace_harness::{Client, Cluster, Scratch, Service, change, create, eventually};
use commonplace_proto::v1::{WatchRequest, WatchResponse};
use futures_util::future::join_all;
use serde_json::{Value, json};
use tonic::{Code, Streaming};

fn append(document: &str, text: &str) -> Value {
    change("edit", document, json!({"edits": [{"append": text}]}))
}

#[tokio::test]
async fn one_tenant_gets_half_of_the_places_for_watchers_and_each_of_them_every_commit() {
    let cluster = Cluster::builder().only(&[Service::Commit, Service::Gateway]).start().await;
    let (tenant, other) = (cluster.tenant().await, cluster.tenant().await);
    let client = |caller: &Client| cluster.replica(Service::Commit, 0).commit_client(&caller.token);
    let (mut own, mut feeds) = (client(&tenant), Vec::new());
    for _ in 0..64 {
        let watch = |_| {
            let mut own = own.clone();
            async move { own.watch(WatchRequest::default()).await.unwrap().into_inner() }
        };
        feeds.extend(join_all((0..64).map(watch)).await);
    }
    assert_eq!(
        own.watch(WatchRequest::default()).await.unwrap_err().code(),
        Code::ResourceExhausted
    );
    client(&other).watch(WatchRequest::default()).await.unwrap();

    let mut revisions = Vec::new();
    for text in ["one", "two", "three"] {
        revisions.push(tenant.write("b/a.md", text).await.header("x-revision"));
    }
    let read = async |mut feed: Streaming<WatchResponse>| {
        let mut seen = Vec::new();
        while seen.len() < revisions.len() {
            seen.extend(feed.message().await.unwrap().unwrap().commit.map(|it| it.revision));
        }
        assert_eq!(seen, revisions);
    };
    join_all(feeds.into_iter().map(read)).await;
}

#[tokio::test]
async fn a_manifest_delta_that_is_held_up_holds_up_no_other_read_and_misses_no_change() {
    let cluster = Cluster::builder().start().await;
    let tenant = cluster.tenant().await;
    let since = tenant.write("b/a.md", "Old.").await.header("x-revision");
    tenant.write("b/a.md", "New.").await;
    assert_eq!(tenant.hits("new").await, ["a"]);
    let delta = || tenant.get(&format!("/v1/manifest?since={since}"));

    // Only a read of the past needs this table.
    let mut obstacle = cluster.sql().begin().await.unwrap();
    sqlx::query("LOCK erasures").execute(&mut *obstacle).await.unwrap();
    let meanwhile = async {
        cluster.await_lock_wait().await;
        tenant.transact([create("b/later.md", "Later.")]).await.ok();
        assert_eq!(tenant.hits("later").await, ["later"]);
        obstacle.rollback().await.unwrap();
    };
    let held_up = tokio::join!(delta(), meanwhile).0.ok().text();
    assert!(held_up.contains("New.") && !held_up.contains("Later."), "{held_up}");
    let polls = join_all((0..200).map(|_| delta().into_future())).await;
    assert!(polls.into_iter().all(|poll| poll.ok().text().contains("\nlater\t")));
}

#[tokio::test]
async fn one_tenants_reads_of_the_log_leave_connections_for_the_others() {
    let cluster = Cluster::builder().start().await;
    let (tenant, other) = (cluster.tenant().await, cluster.tenant().await);
    let past = tenant.write("b/a.md", "kiln").await.header("x-revision");
    let mut obstacle = cluster.sql().begin().await.unwrap();
    sqlx::query("LOCK erasures").execute(&mut *obstacle).await.unwrap();
    let stuck = (0..50).map(|_| tenant.get(&format!("/v1/source/b/a.md?at={past}")).into_future());
    let meanwhile = async {
        cluster.await_lock_wait().await;
        for text in ["one", "two", "three"] {
            other.write("b/a.md", text).await;
            assert_eq!(other.read("b/a.md").await, text);
        }
        obstacle.rollback().await.unwrap();
    };
    assert!(
        tokio::join!(join_all(stuck), meanwhile).0.into_iter().all(|it| it.ok().text() == "kiln")
    );
}

#[tokio::test]
async fn small_answers_stay_small_however_many_bundles_there_are() {
    let cluster = Cluster::shared().await;
    let tenant = cluster.tenant().await;
    let first =
        tenant.transact((0..1000).map(|it| create(&format!("user-{it:04}/note-{it}.md"), "Hi.")));
    let first = first.await.ok().header("x-revision");
    let receipt = tenant
        .transact([create("user-last/kiln.md", "---\ntype: Note\n---\nKiln.")])
        .await
        .ok()
        .json();
    let entry = &tenant.history().await[1];
    for listed in [&receipt, entry] {
        assert_eq!(
            (listed["bundles"].as_array().unwrap().len(), &listed["moreBundles"]),
            (50, &json!(951))
        );
    }
    for request in [
        tenant.post("/v1/search", json!({"q": "kiln"})),
        tenant.get("/v1/manifest?bundle=user-last"),
        tenant.get(&format!("/v1/manifest?since={first}")),
    ] {
        let table = request.await.ok().text();
        assert!(table.len() < 1000 && table.contains("\n# more bundles: 951\n"), "{table}");
        assert!(table.contains("\nkiln\tuser-last\t"), "{table}");
    }
    let stored = sqlx::query_scalar::<_, i32>(
        "SELECT max(cardinality(bundles)) FROM first_bundles WHERE tenant = $1",
    );
    assert_eq!(stored.bind(&tenant.tenant).fetch_one(&cluster.sql()).await.unwrap(), 50);

    assert!(tenant.get("/v1/manifest").await.ok().text().contains(" user-0999 user-last\nid\t"));
    let all = tenant.post("/v1/sync", json!({})).await.ok().json();
    assert_eq!((all["bundles"].as_array().unwrap().len(), all.get("moreBundles")), (1001, None));
    tenant.remove("user-last/kiln.md").await;
    assert_eq!(tenant.history().await[2]["moreBundles"], 950);
}

#[tokio::test]
async fn a_document_with_too_much_markup_is_refused_however_it_comes() {
    let tenant = Cluster::shared().await.tenant().await;
    let dense = "#\n".repeat(500_001);
    tenant.write("b/short.md", "Short.").await;
    let file = json!({"bundle": "b", "path": "dense.md", "content": dense});
    let import =
        tenant.post("/v1/import", json!(null)).body(format!("{file}\n{{\"commit\":true}}\n"));
    assert!(
        import
            .await
            .expect(413)
            .text()
            .contains("b/dense.md: a document may hold at most 1,000,000")
    );
    for change in [create("b/dense.md", &dense), append("b/short.md", &dense)] {
        assert!(
            tenant.transact([change]).await.expect(413).text().contains("characters of markup")
        );
    }
    assert_eq!(tenant.history().await.len(), 1);

    let folder = Scratch::default();
    for (name, text) in [("dense.md", dense.as_str()), ("plain.md", "Plain.")] {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let refusal = tenant.cli(&["import", "--bundle", "c"]).arg(folder.path()).await.failed();
    assert!(refusal.contains("dense.md") && refusal.contains("characters of markup"), "{refusal}");
    assert_eq!(tenant.read("c/plain.md").await, "Plain.");
}

#[tokio::test]
async fn a_move_rewrites_more_than_a_transaction_may_write() {
    let tenant = Cluster::shared().await.tenant().await;
    tenant.write("b/hub.md", "# Hub").await;
    let padding = " ".repeat(1 << 20);
    for number in 0..20 {
        tenant.write(&format!("b/{number}.md"), &format!("[Hub](hub.md) {number}{padding}")).await;
    }
    let to = json!({"to": {"bundle": "b", "path": "centre.md"}, "replaces": tenant.hash("b/hub.md").await});
    let moved = tenant.transact([change("move", "b/hub.md", to)]).await.ok().json();
    assert_eq!(moved["documents"].as_array().unwrap().len(), 22);
    assert!(tenant.read("b/19.md").await == format!("[Hub](centre.md) 19{padding}"));
}

#[tokio::test]
async fn many_edits_of_a_long_document_are_committed_a_few_at_a_time_and_all_land() {
    let cluster = Cluster::builder().only(&[Service::Commit, Service::Gateway]).start().await;
    let tenant = cluster.tenant().await;
    tenant.write("b/log.md", &format!("{}\n", " ".repeat(6 << 20))).await;
    let appends = (0..20)
        .map(|it| tenant.transact([append("b/log.md", &format!("- line {it}\n"))]).into_future());
    join_all(appends).await.into_iter().for_each(|reply| _ = reply.ok());
    assert_eq!(tenant.read("b/log.md").await.matches("- line").count(), 20);
    let most =
        "SELECT max(count) FROM (SELECT count(*) FROM revisions GROUP BY xmin::text) by_statement";
    assert!(sqlx::query_scalar::<_, i64>(most).fetch_one(&cluster.sql()).await.unwrap() <= 10);
    cluster.cli(&["verify"]).await.ok();
}

#[tokio::test]
async fn a_full_disk_is_told_to_the_writer_logged_and_counted() {
    let cluster = Cluster::builder().start().await;
    let (tenant, commit) = (cluster.tenant().await, cluster.replica(Service::Commit, 0));
    tenant.write("b/a.md", "kiln").await;
    let fill = "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS
                    $$ BEGIN RAISE disk_full USING MESSAGE = 'No space left on device'; END $$;
                CREATE TRIGGER no_room BEFORE INSERT ON revisions EXECUTE FUNCTION no_room()";
    sqlx::raw_sql(fill).execute(&cluster.sql()).await.unwrap();

    let write = || tenant.transact([create("b/b.md", "wheel")]);
    assert!(write().await.expect(503).text().contains("the database's disk is full"));
    assert_eq!(commit.metric("commonplace_disk_full_errors_total", &[]).await, 1.0);
    eventually("it is logged", async || commit.log().contains("the disk is full")).await;
    assert_eq!(tenant.hits("kiln").await, ["a"]);
    sqlx::raw_sql("DROP TRIGGER no_room ON revisions").execute(&cluster.sql()).await.unwrap();
    write().await.ok();
}
