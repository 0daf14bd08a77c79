//! Calls to the search service.

use std::{sync::Arc, time::Duration};

use commonplace_proto::v1::{
    BatchRead, Deferred, Filter, GetConceptsRequest, GetConceptsResponse, GetContextRequest,
    GetContextResponse, GetManifestRequest, GetManifestResponse, GetOutlinesRequest,
    GetOutlinesResponse, GetSnapshotRequest, GetSnapshotResponse, GrepRequest, GrepResponse,
    IfCold, Retrieval, SearchMode, SearchRequest, SearchResponse, batch_answer::Outcome,
    batch_read::Request as Read, search_service_client::SearchServiceClient,
};
use commonplace_types::{Error, Reason, Result};
use commonplace_upstream::{Effect, Replica, StartedStream, request};
use tonic::{Request, Response, Status, transport::Channel};

use super::identity::Caller;
use crate::upstream::SearchClient;

/// Long enough to load the largest tenant on a cold replica.
const DEADLINE: Duration = Duration::from_mins(2);
/// How many replicas are asked whether they hold a tenant, before a read waits for its load.
const MAX_REPLICAS_ASKED: usize = 8;

/// How a read goes into a batch, and how its answer comes out.
type Batched<M, T> = (fn(M) -> Read, fn(Outcome) -> Option<T>);

impl Caller {
    pub(crate) async fn manifest(
        &self,
        message: GetManifestRequest,
    ) -> Result<StartedStream<GetManifestResponse>> {
        let answer = |outcome| match outcome {
            Outcome::Manifest(answer) => Some(StartedStream::whole(answer)),
            _ => None,
        };
        self.read(message, Some((Read::Manifest, answer)), async |mut search, request| {
            StartedStream::by(search.get_manifest(request)).await
        })
        .await
    }

    /// Checks the token at the search service, which works while the commit service is away.
    pub(crate) async fn check_token_for_reads(&self) -> Result<()> {
        self.snapshot(GetSnapshotRequest { tenant: self.tenant(), ..Default::default() })
            .await
            .map(drop)
    }

    pub(crate) async fn snapshot(
        &self,
        message: GetSnapshotRequest,
    ) -> Result<GetSnapshotResponse> {
        let answer = |outcome| match outcome {
            Outcome::Snapshot(answer) => Some(answer),
            _ => None,
        };
        self.read(message, Some((Read::Snapshot, answer)), async |mut search, request| {
            search.get_snapshot(request).await
        })
        .await
    }

    pub(crate) async fn concepts(
        &self,
        message: GetConceptsRequest,
    ) -> Result<GetConceptsResponse> {
        let answer = |outcome| match outcome {
            Outcome::Concepts(answer) => Some(answer),
            _ => None,
        };
        self.read(message, Some((Read::Concepts, answer)), async |mut search, request| {
            search.get_concepts(request).await
        })
        .await
    }

    pub(crate) async fn search(&self, message: SearchRequest) -> Result<SearchResponse> {
        let answer = |outcome| match outcome {
            Outcome::Search(answer) => Some(answer),
            _ => None,
        };
        // The only replica would just hand a hybrid search back. One of several may say that it is cold.
        let is_batched = message.mode() != SearchMode::Hybrid || self.gateway().search.has_choice();
        let batched = is_batched.then_some((Read::Search as _, answer as _));
        let is_new = needs_this_release(message.filter.as_ref());
        let found = self
            .read(message, batched, async |mut search, request| search.search(request).await)
            .await?;
        check_release(is_new, found.retrieval).map(|()| found)
    }

    pub(crate) async fn context(&self, message: GetContextRequest) -> Result<GetContextResponse> {
        let answer = |outcome| match outcome {
            Outcome::Context(answer) => Some(answer),
            _ => None,
        };
        let is_new = needs_this_release(message.filter.as_ref());
        let found =
            self.read(message, Some((Read::Context, answer)), async |mut search, request| {
                search.get_context(request).await
            });
        let found = found.await?;
        check_release(is_new, found.retrieval).map(|()| found)
    }

    pub(crate) async fn grep(&self, message: GrepRequest) -> Result<GrepResponse> {
        self.read(message, None, async |mut search, request| search.grep(request).await).await
    }

    pub(crate) async fn outlines(
        &self,
        message: GetOutlinesRequest,
    ) -> Result<GetOutlinesResponse> {
        self.read(message, None, async |mut search, request| search.get_outlines(request).await)
            .await
    }

    /// Makes a read as part of a batch if that is possible, and otherwise with the call `alone`.
    ///
    /// While the replica that it prefers loads the tenant, it goes to any that holds the tenant already.
    async fn read<M: Clone, T, F: Future<Output = Result<Response<T>, Status>>>(
        &self,
        message: M,
        batched: Option<Batched<M, T>>,
        alone: impl Fn(SearchServiceClient<Channel>, Request<M>) -> F,
    ) -> Result<T> {
        let pool = &self.gateway().search;
        let spread = self.gateway().options.upstream.replicas_per_tenant.get();
        let affinity = self.affinity(pool, spread).await?;
        let (message, alone) = (&message, &alone);
        let attempt =
            |if_cold| move |replica| self.read_on(replica, if_cold, message, batched, alone);
        let read = async {
            let if_cold = if pool.has_choice() { IfCold::Load } else { IfCold::Unspecified };
            if let Some(answer) = pool.call(affinity, Effect::Read, attempt(if_cold)).await? {
                return Ok(answer);
            }
            for replica in pool.serving(affinity, MAX_REPLICAS_ASKED) {
                match Box::pin(attempt(IfCold::Skip)(replica)).await {
                    Ok(Some(answer)) => return Ok(answer),
                    Err(error) if error.reason() != Reason::Unavailable => return Err(error),
                    Ok(None) | Err(_) => {}
                }
            }
            let waited =
                Box::pin(pool.call(affinity, Effect::Read, attempt(IfCold::Unspecified))).await?;
            waited.ok_or_else(|| Error::internal("a replica did not wait for its load"))
        };
        self.note_outcome(read.await)
    }

    /// `None` if `replica` is cold, and `if_cold` lets it say so.
    async fn read_on<M: Clone, T, F: Future<Output = Result<Response<T>, Status>>>(
        &self,
        replica: Arc<Replica<SearchClient>>,
        if_cold: IfCold,
        message: &M,
        batched: Option<Batched<M, T>>,
        alone: &impl Fn(SearchServiceClient<Channel>, Request<M>) -> F,
    ) -> Result<Option<T>> {
        let token = self.token();
        // For a read that cannot go into a batch, a snapshot shows whether the replica is cold.
        let probe =
            || Read::Snapshot(GetSnapshotRequest { tenant: self.tenant(), ..Default::default() });
        let first = batched.map(|(wrap, _)| wrap(message.clone()));
        if let request @ Some(_) = first.or_else(|| (if_cold != IfCold::Unspecified).then(probe)) {
            let read = BatchRead { token: token.secret().into(), request, if_cold: if_cold.into() };
            match (replica.client.batched(read).await?, batched) {
                (Outcome::Deferred(Deferred { is_cold: true }), _) => return Ok(None),
                (Outcome::Deferred(_), _) | (_, None) => {}
                (outcome, Some((_, unwrap))) => {
                    return unwrap(outcome)
                        .map(Some)
                        .ok_or_else(|| Error::internal("a mismatched answer"));
                }
            }
        }
        // Boxed, so that the futures of batched reads stay small.
        let call = |client| alone(client, request(message.clone(), Some(token), DEADLINE));
        Box::pin(replica.client.alone(token, call)).await.map(Some)
    }
}

/// Whether `filter` has parts that a search replica of 0.1.0 would ignore.
fn needs_this_release(filter: Option<&Filter>) -> bool {
    filter.is_some_and(|it| {
        !it.fields.is_empty() || [&it.since, &it.until, &it.author].iter().any(|it| it.is_some())
    })
}

/// Refuses an answer that may have ignored part of its filter. Only 0.1.0 gives none with `retrieval`.
fn check_release(needs_this_release: bool, retrieval: Option<Retrieval>) -> Result<()> {
    if needs_this_release && retrieval.is_none() {
        return Err(Error::unavailable("a search replica is of 0.1.0"));
    }
    Ok(())
}
