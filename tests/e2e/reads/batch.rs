use commonplace_harness::{Service, eventually_some};
use commonplace_proto::v1::{
    BatchRead, BatchRequest, GetConceptsRequest, Reason, batch_answer::Outcome, batch_read::Request,
};

use super::*;

#[tokio::test]
async fn in_a_batch_each_read_has_its_own_token_and_fails_or_is_deferred_alone() {
    let first = tenant_with(&[("a/x.md", "First."), ("a/large.md", &" ".repeat(1 << 20))]).await;
    let second = tenant_with(&[("a/x.md", "Second.")]).await;
    let revision = first.get("/v1/snapshot").await.header("x-revision");
    let read = |token: &str, tenant: &str, at: &str, id: &str| {
        let get = GetConceptsRequest {
            tenant: tenant.into(),
            at: at.into(),
            ids: vec![id.into()],
            ..Default::default()
        };
        BatchRead {
            token: token.into(),
            request: Some(Request::Concepts(get)),
            ..Default::default()
        }
    };
    let reads = vec![
        read(&first.token, "", "", "x"),
        read(&second.token, "", "", "x"),
        read("wrong", &first.tenant, "", "x"),
        read(&second.token, &first.tenant, "", "x"),
        BatchRead { token: first.token.clone(), request: None, ..Default::default() },
        read(&first.token, "", "", "large"),
        read(&first.token, "", &revision, "x"),
    ];
    let mut search = Cluster::shared().await.replica(Service::Search, 0).search_client("");
    let describe = |outcome| match outcome {
        Some(Outcome::Concepts(answer)) => answer.slices[0].text.clone(),
        Some(Outcome::Failure(failure)) => {
            format!("{:?}", Reason::try_from(failure.reason).unwrap())
        }
        Some(Outcome::Deferred(_)) => "deferred".into(),
        other => panic!("{other:?}"),
    };
    let outcomes = eventually_some("both tenants are loaded", async || {
        let answers =
            search.batch(BatchRequest { reads: reads.clone() }).await.unwrap().into_inner().answers;
        let outcomes: Vec<String> =
            answers.into_iter().map(|answer| describe(answer.outcome)).collect();
        outcomes[..2].iter().all(|outcome| outcome != "deferred").then_some(outcomes)
    });
    let expected =
        ["First.", "Second.", "Unauthenticated", "Forbidden", "Invalid", "deferred", "deferred"];
    assert_eq!(outcomes.await, expected);

    let refusal =
        search.batch(BatchRequest { reads: vec![reads[0].clone(); 257] }).await.unwrap_err();
    assert_eq!(refusal.code(), tonic::Code::OutOfRange);
}
