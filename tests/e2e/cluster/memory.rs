use commonplace_harness::{
    Client, Cluster, Replica, Service, change, create, eventually, eventually_some,
};
use commonplace_proto::v1::{
    GetConceptsRequest, GetSnapshotRequest, ListDocumentsRequest, ReadDocumentRequest,
};
use futures_util::{StreamExt, stream};
use serde_json::json;
use tonic::{Code, Request, Status, Streaming, client::Grpc};
use tonic_prost::ProstCodec;

/// Holds about 50 of the smallest tenants.
const BUDGET: usize = 400 << 10;

async fn cluster() -> Cluster {
    let builder = Cluster::builder().only(&[Service::Commit, Service::Search, Service::Gateway]);
    builder.env_for(Service::Search, "COMMONPLACE_MEMORY_BUDGET", BUDGET).start().await
}

async fn assert_within_budget(replica: &Replica) {
    assert!(replica.metric("commonplace_tenant_memory_bytes", &[]).await <= BUDGET as f64);
    assert!(replica.metric("commonplace_tenants_resident", &[]).await <= 70.0);
    assert!(replica.metric("commonplace_evictions_total", &[]).await > 0.0);
}

#[tokio::test]
async fn a_thousand_tenants_are_served_rightly_from_a_budget_that_holds_fifty() {
    let cluster = cluster().await;
    let commit = cluster.replica(Service::Commit, 0);
    commit.set_env("COMMONPLACE_MEMORY_BUDGET", BUDGET);
    commit.restart().await;
    let operator = cluster.operator().await;
    let write = async |n| {
        let changes = json!({"changes": [create("b/a.md", &format!("Tenant{n}x."))]});
        operator.post(&format!("/v1/t{n}/transact"), changes).await.ok();
    };
    stream::iter(0..1000).for_each_concurrent(8, write).await;
    let read = async |n| {
        let table = operator.post(&format!("/v1/t{n}/search"), json!({"q": "a"})).await.ok().text();
        assert!(table.contains(&format!("\tTenant{n}x.\t")), "{table}");
    };
    stream::iter(0..1000).for_each_concurrent(8, read).await;
    assert_within_budget(commit).await;
    assert_within_budget(cluster.replica(Service::Search, 0)).await;
}

#[tokio::test]
async fn a_tenant_that_cannot_fit_is_refused_alone() {
    let cluster = cluster().await;
    let (small, large) = (cluster.tenant().await, cluster.tenant().await);
    small.write("b/a.md", "kiln").await;
    large.write("b/a.md", &"wheel ".repeat(BUDGET / 4)).await;
    assert!(large.get("/v1/manifest").await.expect(503).headers.contains_key("retry-after"));
    assert_eq!(small.hits("kiln").await, ["a"]);
    large.write("b/a.md", "wheel").await;
    assert_eq!(large.hits("wheel").await, ["a"]);
}

#[tokio::test]
async fn a_write_that_would_make_a_tenant_too_large_to_load_is_refused() {
    let cluster = cluster().await;
    let (tenant, commit) = (cluster.tenant().await, cluster.replica(Service::Commit, 0));
    commit.set_env("COMMONPLACE_MEMORY_BUDGET", BUDGET);
    commit.restart().await;
    let links: String = (0..5000).map(|number| format!("[[{number}]] ")).collect();
    let write = eventually_some("it serves", async || {
        Some(tenant.transact([create("b/links.md", &links)]).await).filter(|it| it.status != 503)
    });
    assert!(write.await.expect(413).text().contains("--memory-budget"));
    tenant.write("b/a.md", &" ".repeat(100_000)).await;

    // This one is shorter than what it replaces.
    let replace = json!({"content": links, "replaces": tenant.hash("b/a.md").await});
    tenant.transact([change("write", "b/a.md", replace)]).await.expect(413);

    let files: String = (0..10_000)
        .map(|it| {
            format!("{}\n", json!({"bundle": "b", "path": format!("{it}.md"), "content": "x"}))
        })
        .collect();
    tenant.post("/v1/import", json!(null)).body(files + "{\"commit\":true}\n").await.expect(413);
    tenant.write("b/b.md", "[[kiln]] fits").await;
}

#[tokio::test]
async fn many_reads_of_the_past_stay_within_the_budget_and_leave_the_present_in_memory() {
    let cluster = cluster().await;
    let (tenant, search) = (cluster.tenant().await, cluster.replica(Service::Search, 0));
    let mut revisions = Vec::new();
    for number in 0..120 {
        revisions.push((
            number,
            tenant.write("b/a.md", &format!("v{number}")).await.header("x-revision"),
        ));
    }
    let body = async |tenant: &Client, query: &str| {
        tenant.post(&format!("/v1/get{query}"), json!({"ids": ["a"]})).await.ok().json()["a"]["text"].take()
    };
    body(&tenant, "").await;
    let loads = search.metric("commonplace_catch_ups_total", &[]).await;
    let read = async |(number, revision)| {
        assert_eq!(body(&tenant, &format!("?at={revision}")).await, format!("v{number}"));
        assert_eq!(body(&tenant, "").await, "v119");
    };
    stream::iter(revisions).for_each_concurrent(8, read).await;
    assert_within_budget(search).await;
    assert_eq!(search.metric("commonplace_catch_ups_total", &[]).await, loads);
}

#[tokio::test]
async fn a_deleted_tenant_leaves_every_replicas_memory_whichever_way_it_was_deleted() {
    let cluster = cluster().await;
    let tenants = [cluster.tenant().await, cluster.tenant().await, cluster.tenant().await];
    for tenant in &tenants {
        tenant.write("b/a.md", "kiln").await;
        assert_eq!(tenant.hits("kiln").await, ["a"]);
    }
    let resident = async || {
        let count = async |service| {
            cluster.replica(service, 0).metric("commonplace_tenants_resident", &[]).await
        };
        [count(Service::Commit).await, count(Service::Search).await]
    };
    assert_eq!(resident().await, [3.0; 2]);
    cluster.operator().await.delete(&format!("/v1/admin/tenants/{}", tenants[0].tenant)).await.ok();
    cluster.cli(&["tenant", "delete", &tenants[1].tenant, "--yes"]).await.ok();
    eventually("only the third is in memory", async || resident().await == [1.0; 2]).await;
}

/// Makes a unary call as if it were a stream, so that its answer can be left unread.
async fn leave_unread(
    replica: &Replica,
    token: &str,
    method: &str,
    message: impl prost::Message + 'static,
) -> Result<Streaming<()>, Status> {
    let mut client = Grpc::new(replica.grpc(token));
    client.ready().await.unwrap();
    let path = format!("/commonplace.v1.{method}").parse().unwrap();
    let answer = client.server_streaming(Request::new(message), path, ProstCodec::default());
    Ok(answer.await?.into_inner())
}

#[tokio::test]
async fn large_answers_that_grpc_clients_do_not_read_hold_bounded_memory() {
    let services = [Service::Commit, Service::Search, Service::Gateway];
    let cluster = Cluster::builder().only(&services).start().await;
    let tenant = cluster.tenant().await;
    tenant.write("b/large.md", &" ".repeat(15 << 20)).await;
    tenant.write("b/small.md", "kiln").await;
    let other = cluster.tenant().await;
    other.write("b/large.md", &" ".repeat(15 << 20)).await;
    let get = async |caller: &Client, id: &str| {
        let message = GetConceptsRequest { ids: vec![id.into()], ..Default::default() };
        let replica = cluster.replica(Service::Search, 0);
        leave_unread(replica, &caller.token, "SearchService/GetConcepts", message).await
    };
    let commit = cluster.replica(Service::Commit, 0);
    let source = async |caller: &Client, id: &str| {
        let (bundle, path) = ("b".into(), format!("{id}.md"));
        let message = ReadDocumentRequest { bundle, path, ..Default::default() };
        leave_unread(commit, &caller.token, "CommitService/ReadDocument", message).await
    };
    assert_unread_answers_are_bounded([&tenant, &other], 128 / 15, get).await;
    assert_unread_answers_are_bounded([&tenant, &other], 128 / 15, source).await;

    // A stream counts for two of its messages.
    let export = async |caller: &Client, id: &str| {
        let message = ListDocumentsRequest { include_content: id == "large", ..Default::default() };
        leave_unread(commit, &caller.token, "CommitService/ListDocuments", message).await
    };
    tenant.write("b/second.md", &"\t".repeat(15 << 20)).await;
    tenant.write("b/third.md", &"\t".repeat(14 << 20)).await;
    assert_unread_answers_are_bounded([&tenant, &other], 128 / 30, export).await;
}

/// One tenant gets `count` large answers, which is half of the budget.
async fn assert_unread_answers_are_bounded(
    [tenant, other]: [&Client; 2],
    count: usize,
    read: impl AsyncFn(&Client, &str) -> Result<Streaming<()>, Status>,
) {
    let mut unread = Vec::new();
    while unread.len() < count {
        // The answers of the last check may still be on their way out.
        unread.push(
            eventually_some("there is room", async || read(tenant, "large").await.ok()).await,
        );
    }
    assert_eq!(read(tenant, "large").await.unwrap_err().code(), Code::ResourceExhausted);
    read(tenant, "small").await.unwrap();
    read(other, "large").await.unwrap();
    unread.pop();
    eventually("the memory is free again", async || read(tenant, "large").await.is_ok()).await;
}

#[tokio::test]
async fn a_tenant_that_turns_out_larger_than_its_estimate_is_refused_and_freed() {
    let cluster = cluster().await;
    let (tenant, search) = (cluster.tenant().await, cluster.replica(Service::Search, 0));
    search.stop().await;
    // No word comes twice, so the index is many times the text.
    for part in 0..3 {
        let words: String = (0..250_000).map(|number| format!("w{part}x{number:05x} ")).collect();
        tenant.write(&format!("b/{part}.md"), &words).await;
    }
    search.set_env("COMMONPLACE_MEMORY_BUDGET", "12MiB");
    search.start().await;
    let snapshot = async || {
        search.search_client(&tenant.token).get_snapshot(GetSnapshotRequest::default()).await
    };
    for _ in 0..2 {
        assert_eq!(snapshot().await.unwrap_err().code(), Code::ResourceExhausted);
        assert!(search.metric("commonplace_tenant_memory_bytes", &[]).await < 1e6);
    }
}
