use commonplace_harness::{Cluster, Service};
use commonplace_proto::v1::{self, batch_answer::Outcome, batch_read, import_request::Step};
use tonic::Code;

/// The status of every call that names `tenant`, made with `token`.
async fn statuses(cluster: &Cluster, token: &str, tenant: &str) -> Vec<Option<Code>> {
    let mut commit = cluster.replica(Service::Commit, 0).commit_client(token);
    let mut admin = cluster.replica(Service::Commit, 0).admin_client(token);
    let mut search = cluster.replica(Service::Search, 0).search_client(token);
    macro_rules! calls {
        ($($client:ident . $call:ident ($request:ident)),* $(,)?) => {
            vec![$({
                #[allow(clippy::needless_update, reason = "some requests have no other field")]
                let request = v1::$request { tenant: tenant.into(), ..Default::default() };
                $client.$call(request).await.err().map(|status| status.code())
            }),*]
        };
    }
    let mut statuses = calls![
        commit.authenticate(AuthenticateRequest),
        commit.transact(TransactRequest),
        commit.delete_bundle(DeleteBundleRequest),
        commit.restore(RestoreRequest),
        commit.redact(RedactRequest),
        commit.list_imported(ListImportedRequest),
        commit.sync(SyncRequest),
        commit.list_documents(ListDocumentsRequest),
        commit.read_document(ReadDocumentRequest),
        commit.list_history(ListHistoryRequest),
        commit.diff(DiffRequest),
        commit.watch(WatchRequest),
        admin.delete_tenant(DeleteTenantRequest),
        admin.create_token(CreateTokenRequest),
        admin.list_tokens(ListTokensRequest),
        admin.revoke_token(RevokeTokenRequest),
        search.get_manifest(GetManifestRequest),
        search.get_snapshot(GetSnapshotRequest),
        search.get_concepts(GetConceptsRequest),
        search.get_outlines(GetOutlinesRequest),
        search.search(SearchRequest),
        search.get_context(GetContextRequest),
    ];
    let start = Step::Start(v1::ImportStart { tenant: tenant.into(), ..Default::default() });
    let steps = futures_util::stream::iter([v1::ImportRequest { step: Some(start) }]);
    statuses.push(commit.import(steps).await.err().map(|status| status.code()));
    let tenants = admin.list_tenants(v1::ListTenantsRequest::default()).await;
    statuses.push(tenants.err().map(|status| status.code()));
    statuses
}

#[tokio::test]
async fn no_grpc_call_reaches_another_tenant_or_does_without_a_token() {
    let cluster = Cluster::shared().await;
    let (owner, stranger) = (cluster.tenant().await, cluster.tenant().await);
    owner.write("b/a.md", "private").await;
    for tenant in [&owner.tenant, "nobody"] {
        for (token, code) in [
            (stranger.token.as_str(), Code::PermissionDenied),
            ("cp_guess", Code::Unauthenticated),
            ("", Code::Unauthenticated),
        ] {
            assert_eq!(statuses(cluster, token, tenant).await, [Some(code); 24]);
        }
    }
}

#[tokio::test]
async fn each_read_of_a_batch_is_judged_by_its_own_token() {
    let cluster = Cluster::shared().await;
    let (owner, stranger) = (cluster.tenant().await, cluster.tenant().await);
    let revision = owner.write("b/a.md", "private").await.header("x-revision");
    owner.get("/v1/snapshot").await.ok();
    let read = |token: &str| {
        let request = v1::GetSnapshotRequest { tenant: owner.tenant.clone(), at: String::new() };
        v1::BatchRead { token: token.into(), request: Some(batch_read::Request::Snapshot(request)) }
    };
    let reads = vec![read(&stranger.token), read(&owner.token), read("")];
    let mut search = cluster.replica(Service::Search, 0).search_client(&owner.token);
    let answers = search.batch(v1::BatchRequest { reads }).await.unwrap().into_inner().answers;
    let outcomes = answers.into_iter().map(|answer| match answer.outcome.unwrap() {
        Outcome::Snapshot(snapshot) => Ok(snapshot.revision),
        Outcome::Failure(failure) => Err((failure.reason(), failure.revision)),
        other => panic!("{other:?}"),
    });
    let refused = |reason| Err((reason, String::new()));
    let expected =
        [refused(v1::Reason::Forbidden), Ok(revision), refused(v1::Reason::Unauthenticated)];
    assert_eq!(outcomes.collect::<Vec<_>>(), expected);
}
