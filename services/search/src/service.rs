//! The gRPC calls: admits each, finds its model, and keeps slow reads off the async threads.

use std::num::NonZero;
use std::sync::Arc;
use std::thread::available_parallelism;

use commonplace_models::{Authenticator, Head, TenantModels};
use commonplace_proto::v1::search_service_server::SearchService;
use commonplace_proto::v1::{
    BatchRequest, BatchResponse, GetConceptsRequest, GetConceptsResponse, GetContextRequest,
    GetContextResponse, GetManifestRequest, GetManifestResponse, GetOutlinesRequest,
    GetOutlinesResponse, GetSnapshotRequest, GetSnapshotResponse, Scope, SearchRequest,
    SearchResponse,
};
use commonplace_runtime::grpc::bearer;
use commonplace_runtime::{Capacity, Error, ResponseBudget, Result};
use futures_util::stream::{self, BoxStream, StreamExt, TryStreamExt};
use tokio::sync::Semaphore;
use tokio::task::block_in_place;
use tonic::{Request, Response, Status};

use crate::SearchModel;
use crate::effort::Effort;
use crate::read::{Read, ReadContext, manifest};

const MAX_SLOW_READS: usize = 512;
const MANIFEST_CHUNK_BYTES: usize = 256 << 10;

type Reply<T> = Result<Response<T>, Status>;

/// Answers reads from this process's replicas.
pub(crate) struct SearchApi {
    pub(crate) authenticator: Authenticator,
    pub(crate) models: Arc<TenantModels<SearchModel>>,
    /// Slow reads that are running or waiting to.
    slow_reads: Capacity,
    /// One for each slow read that may run at once.
    turns: Semaphore,
    responses: ResponseBudget,
}

impl SearchApi {
    pub(crate) fn new(
        authenticator: Authenticator,
        models: Arc<TenantModels<SearchModel>>,
    ) -> Self {
        // More than the cores, so that one very slow read is not the whole queue's.
        let turns = Semaphore::new(2 * available_parallelism().map_or(1, NonZero::get));
        let slow_reads = Capacity::new("slow reads", MAX_SLOW_READS);
        SearchApi { authenticator, models, slow_reads, turns, responses: ResponseBudget::default() }
    }

    async fn admit<R: Read>(&self, request: &Request<R>) -> Result<Arc<Head>> {
        let (tenant, _) = request.get_ref().target();
        let head = self.authenticator.admit(bearer(request), tenant, Scope::Read).await?;
        request.get_ref().check().map_err(at_head(&head))?;
        Ok(head)
    }

    async fn read<R: Read>(&self, request: &Request<R>) -> Result<R::Answer> {
        self.answer(&self.admit(request).await?, request.get_ref()).await
    }

    async fn answer<R: Read>(&self, head: &Arc<Head>, read: &R) -> Result<R::Answer> {
        let (_, at) = read.target();
        let view = self.models.read(head, at).await.map_err(at_head(head))?;
        if let Some(answer) =
            ReadContext::of(&head.tenant, &view).attempt(read, &mut Effort::quick())?
        {
            return Ok(answer);
        }
        // The tenant's updates wait for a view, so none is held in the queue.
        drop(view);
        let _place = self.slow_reads.reserve(1)?;
        let _turn = self.turns.acquire().await;
        let view = self.models.read(head, at).await.map_err(at_head(head))?;
        let answer = block_in_place(|| {
            ReadContext::of(&head.tenant, &view).attempt(read, &mut Effort::unlimited())
        })?;
        answer.ok_or_else(|| Error::internal("a read ran out of unlimited effort"))
    }

    async fn delta(
        &self,
        head: &Arc<Head>,
        asked: &GetManifestRequest,
    ) -> Result<GetManifestResponse> {
        let compared = self.models.compare(head, &asked.at, &asked.since, |model, now, rewind| {
            manifest::delta(asked, &head.tenant, model, now, rewind)
        });
        compared.await.map_err(at_head(head))?
    }
}

/// Names the head in a refusal that was made before any model was read.
pub(crate) fn at_head(head: &Head) -> impl FnOnce(Error) -> Error {
    |error| error.at_revision(head.revision.to_string())
}

#[tonic::async_trait]
impl SearchService for SearchApi {
    type GetManifestStream = BoxStream<'static, Result<GetManifestResponse, Status>>;

    async fn get_manifest(
        &self,
        request: Request<GetManifestRequest>,
    ) -> Reply<Self::GetManifestStream> {
        let (head, asked) = (self.admit(&request).await?, request.get_ref());
        let mut first = if asked.since.is_empty() {
            self.answer(&head, asked).await?
        } else {
            self.delta(&head, asked).await?
        };
        let mut rest = first.chunk.split_off(first.chunk.len().min(MANIFEST_CHUNK_BYTES));
        let later = std::iter::from_fn(move || {
            let chunk = rest.split_to(rest.len().min(MANIFEST_CHUNK_BYTES));
            (!chunk.is_empty())
                .then(|| GetManifestResponse { chunk, ..GetManifestResponse::default() })
        });
        let chunks = stream::iter([first].into_iter().chain(later)).map(Ok);
        Ok(Response::new(
            self.authenticator.while_admitted(head, chunks).map_err(Status::from).boxed(),
        ))
    }

    async fn get_snapshot(
        &self,
        request: Request<GetSnapshotRequest>,
    ) -> Reply<GetSnapshotResponse> {
        Ok(self.responses.send(self.read(&request).await?)?)
    }

    async fn get_concepts(
        &self,
        request: Request<GetConceptsRequest>,
    ) -> Reply<GetConceptsResponse> {
        Ok(self.responses.send(self.read(&request).await?)?)
    }

    async fn get_outlines(
        &self,
        request: Request<GetOutlinesRequest>,
    ) -> Reply<GetOutlinesResponse> {
        Ok(self.responses.send(self.read(&request).await?)?)
    }

    async fn search(&self, request: Request<SearchRequest>) -> Reply<SearchResponse> {
        Ok(self.responses.send(self.read(&request).await?)?)
    }

    async fn get_context(&self, request: Request<GetContextRequest>) -> Reply<GetContextResponse> {
        Ok(self.responses.send(self.read(&request).await?)?)
    }

    async fn batch(&self, request: Request<BatchRequest>) -> Reply<BatchResponse> {
        let answers = crate::batch::answer(self, &request.get_ref().reads).await?;
        Ok(self.responses.send(BatchResponse { answers })?)
    }
}
