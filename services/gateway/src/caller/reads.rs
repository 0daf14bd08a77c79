//! Calls to the search service.

use std::time::Duration;

use commonplace_proto::v1::{
    BatchRead, Filter, GetConceptsRequest, GetConceptsResponse, GetContextRequest,
    GetContextResponse, GetManifestRequest, GetManifestResponse, GetOutlinesRequest,
    GetOutlinesResponse, GetSnapshotRequest, GetSnapshotResponse, GrepRequest, GrepResponse,
    Retrieval, SearchMode, SearchRequest, SearchResponse, batch_answer::Outcome,
    batch_read::Request as Read, search_service_client::SearchServiceClient,
};
use commonplace_types::{Error, Result};
use commonplace_upstream::{Effect, StartedStream, request};
use tonic::{Request, Response, Status, transport::Channel};

use super::identity::Caller;

/// Long enough to load the largest tenant on a cold replica.
const DEADLINE: Duration = Duration::from_secs(120);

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
        // The service would only hand a hybrid search back.
        let batched =
            (message.mode() != SearchMode::Hybrid).then_some((Read::Search as _, answer as _));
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
    async fn read<M: Clone, T, F: Future<Output = Result<Response<T>, Status>>>(
        &self,
        message: M,
        batched: Option<Batched<M, T>>,
        alone: impl Fn(SearchServiceClient<Channel>, Request<M>) -> F,
    ) -> Result<T> {
        let (pool, token) = (&self.gateway().search, self.token());
        let spread = self.gateway().options.upstream.replicas_per_tenant.get();
        let (message, alone) = (&message, &alone);
        let outcome =
            pool.call(self.affinity(pool, spread).await?, Effect::Read, |replica| async move {
                if let Some((wrap, unwrap)) = batched {
                    let read = BatchRead {
                        token: token.secret().into(),
                        request: Some(wrap(message.clone())),
                    };
                    if let Some(outcome) = replica.client.batched(read).await? {
                        return unwrap(outcome)
                            .ok_or_else(|| Error::internal("a mismatched answer"));
                    }
                }
                // Boxed, so that the futures of batched reads stay small.
                let call = |client| alone(client, request(message.clone(), Some(token), DEADLINE));
                Box::pin(replica.client.alone(token, call)).await
            });
        self.note_outcome(outcome.await)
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
