//! The gRPC method of the embed service.

use std::sync::Arc;

use commonplace_proto::{
    convert::parse_tenant,
    v1::{EmbedQueryRequest, EmbedQueryResponse, embed_service_server::EmbedService},
};
use commonplace_runtime::{
    Capacity, PerKey,
    grpc::{self, Reply, reply},
};
use commonplace_store::Authenticator;
use commonplace_types::{Error, Result, Scope};
use tonic::Request;

use crate::{model::Embedder, scheduler::Scheduler};

const MAX_QUERY_BYTES: usize = 8 << 10;
/// The model's threads take questions in order, so these bound how long one can wait.
const MAX_QUERIES: usize = 256;
const MAX_QUERIES_PER_TENANT: usize = 64;

/// Embeds questions.
pub(crate) struct Queries {
    authenticator: Authenticator,
    embedder: Arc<Embedder>,
    scheduler: Arc<Scheduler>,
    in_flight: Capacity,
    /// By tenant, so that one tenant's flood leaves room for the others.
    in_flight_by_tenant: PerKey<Capacity>,
}

impl Queries {
    pub(crate) fn new(
        authenticator: Authenticator,
        embedder: Arc<Embedder>,
        scheduler: Arc<Scheduler>,
    ) -> Self {
        let in_flight = Capacity::new("questions", MAX_QUERIES);
        Self {
            authenticator,
            embedder,
            scheduler,
            in_flight,
            in_flight_by_tenant: PerKey::default(),
        }
    }

    async fn embed(&self, request: Request<EmbedQueryRequest>) -> Result<EmbedQueryResponse> {
        let token = grpc::token(&request);
        let EmbedQueryRequest { tenant, text, await_edits } = request.into_inner();
        let head =
            self.authenticator.admit(token.as_ref(), parse_tenant(&tenant)?, Scope::Read).await?;
        if text.len() > MAX_QUERY_BYTES {
            return Err(Error::too_large("text may be at most 8 KiB").in_field("text"));
        }
        let of_tenant = self.in_flight_by_tenant.get_or_make(&head.tenant, || {
            Capacity::new("questions", MAX_QUERIES_PER_TENANT).into()
        });
        let _reservations = (of_tenant.reserve(1)?, self.in_flight.reserve(1)?);

        let edits = async {
            if await_edits {
                self.scheduler.await_edits(&head).await;
            }
        };
        let (embedding, ()) = tokio::join!(self.embedder.query(&text), edits);
        let embedding = embedding?;
        Ok(EmbedQueryResponse {
            model: self.embedder.id.0,
            vector: embedding.vector.as_bytes().to_vec().into(),
            unrelated_cosine: self.embedder.unrelated_cosine,
            familiarity: embedding.familiarity,
        })
    }
}

#[tonic::async_trait]
impl EmbedService for Queries {
    async fn embed_query(&self, request: Request<EmbedQueryRequest>) -> Reply<EmbedQueryResponse> {
        reply(self.embed(request)).await
    }
}
