//! The gRPC methods of the search service.

use std::sync::Arc;

use commonplace_proto::v1::{self, GetManifestResponse, search_service_server::SearchService};
use commonplace_runtime::grpc::{self, Reply, holding, reply};
use futures_util::stream::{self, BoxStream, StreamExt, TryStreamExt};
use prost::Message;
use tonic::{Request, Status};

use crate::{batch, read::Read, reader::Reader};

const MANIFEST_CHUNK_BYTES: usize = 256 << 10;

pub(crate) struct SearchApi(pub(crate) Arc<Reader>);

impl SearchApi {
    async fn read<R: Read<Answer: Message>>(&self, request: Request<R>) -> Reply<R::Answer> {
        let Self(reader) = self;
        let answer = async {
            let head = reader.admit(&request).await?;
            reader.responses.respond(&head.tenant, reader.answer(&head, &request).await?)
        };
        answer.await.map_err(grpc::status)
    }
}

/// Cuts a whole manifest into messages, of which the first has all the other fields.
fn in_chunks(mut first: GetManifestResponse) -> impl Iterator<Item = GetManifestResponse> {
    let mut rest = first.chunk.split_off(first.chunk.len().min(MANIFEST_CHUNK_BYTES));
    let later = std::iter::from_fn(move || {
        let chunk = rest.split_to(rest.len().min(MANIFEST_CHUNK_BYTES));
        (!chunk.is_empty()).then(|| GetManifestResponse { chunk, ..GetManifestResponse::default() })
    });
    [first].into_iter().chain(later)
}

#[tonic::async_trait]
impl SearchService for SearchApi {
    type GetManifestStream = BoxStream<'static, Result<GetManifestResponse, Status>>;

    async fn get_manifest(
        &self,
        request: Request<v1::GetManifestRequest>,
    ) -> Reply<Self::GetManifestStream> {
        let Self(reader) = self;
        reply(async {
            let head = reader.admit(&request).await?;
            let manifest = reader.manifest(&head, &request).await?;
            // The stream keeps the text alive, and shares it with all that were given the same bytes.
            let held = (
                reader.responses.reserve_shared(&head.tenant, &manifest.chunk)?,
                manifest.chunk.clone(),
            );
            let chunks = holding(held, stream::iter(in_chunks(manifest)).map(Ok));
            Ok(reader.authenticator.while_admitted(head, chunks).map_err(grpc::status).boxed())
        })
        .await
    }

    async fn get_snapshot(
        &self,
        request: Request<v1::GetSnapshotRequest>,
    ) -> Reply<v1::GetSnapshotResponse> {
        self.read(request).await
    }

    async fn get_concepts(
        &self,
        request: Request<v1::GetConceptsRequest>,
    ) -> Reply<v1::GetConceptsResponse> {
        self.read(request).await
    }

    async fn get_outlines(
        &self,
        request: Request<v1::GetOutlinesRequest>,
    ) -> Reply<v1::GetOutlinesResponse> {
        self.read(request).await
    }

    async fn search(&self, request: Request<v1::SearchRequest>) -> Reply<v1::SearchResponse> {
        self.read(request).await
    }

    async fn get_context(
        &self,
        request: Request<v1::GetContextRequest>,
    ) -> Reply<v1::GetContextResponse> {
        self.read(request).await
    }

    async fn grep(&self, request: Request<v1::GrepRequest>) -> Reply<v1::GrepResponse> {
        self.read(request).await
    }

    async fn batch(&self, request: Request<v1::BatchRequest>) -> Reply<v1::BatchResponse> {
        let (Self(reader), reads) = (self, &request.get_ref().reads);
        let answers = batch::answer(reader, reads).await.map_err(grpc::status)?;
        // A batch may be of many tenants, so it counts for its first token.
        let owner = reads.first().map_or("", |read| &read.token);
        reader.responses.respond(owner, v1::BatchResponse { answers }).map_err(grpc::status)
    }
}
