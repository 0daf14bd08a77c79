use commonplace_harness::{Cluster, Service, create};
use commonplace_proto::v1::{
    BatchTransactRequest, Change, Reason, TransactRequest, Write, change::Operation,
    transact_answer::Outcome,
};
use futures_util::future::join_all;
use tonic::Code;

fn creation(tenant: &str, path: &str) -> TransactRequest {
    let operation = Some(Operation::Write(Write { content: "Text.".into() }));
    let change = Change { bundle: "b".into(), path: path.into(), operation, replaces: None };
    TransactRequest { tenant: tenant.into(), changes: vec![change], ..Default::default() }
}

#[tokio::test]
async fn in_a_batch_each_transaction_commits_or_is_refused_alone() {
    let cluster = Cluster::shared().await;
    let (tenant, other) = (cluster.tenant().await, cluster.tenant().await);
    tenant.write("b/taken.md", "Here.").await;
    let mut client = cluster.replica(Service::Commit, 0).commit_client(&tenant.token);

    let requests = vec![
        creation("", "first.md"),
        creation("", "taken.md"),
        creation("", "../out.md"),
        creation(&other.tenant, "foreign.md"),
        creation("", "last.md"),
    ];
    let answers = client.batch_transact(BatchTransactRequest { requests }).await.unwrap();
    let outcomes = answers.into_inner().answers.into_iter().map(|it| match it.outcome.unwrap() {
        Outcome::Committed(done) => Ok(done.documents[0].path.clone()),
        Outcome::Failure(failure) => Err(failure.reason()),
    });
    let expected = [
        Ok("first.md".into()),
        Err(Reason::Conflict),
        Err(Reason::Invalid),
        Err(Reason::Forbidden),
        Ok("last.md".into()),
    ];
    assert_eq!(outcomes.collect::<Vec<_>>(), expected);

    let requests = vec![creation("", "more.md"); 257];
    let refusal = client.batch_transact(BatchTransactRequest { requests }).await.unwrap_err();
    assert_eq!(refusal.code(), Code::OutOfRange);
    assert_eq!((tenant.history().await.len(), other.history().await.len()), (3, 0));
}

#[tokio::test]
async fn transactions_sent_together_each_keep_their_own_token_and_answer() {
    let cluster = Cluster::shared().await;
    let tenants = [cluster.tenant().await, cluster.tenant().await];
    let write = async |number: usize| {
        let path = format!("{number}.md");
        let create = create(&format!("b/{path}"), "Text.");
        let answer = tenants[number % 2].transact([create]).await.ok().json();
        assert_eq!(answer["documents"][0]["path"], path);
    };
    join_all((0..60).map(write)).await;
    for (parity, tenant) in tenants.iter().enumerate() {
        assert_eq!(tenant.history().await.len(), 30);
        assert_eq!(tenant.read(&format!("b/{parity}.md")).await, "Text.");
    }
}
