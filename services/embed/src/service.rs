//! The gRPC method of the embed service.

use std::sync::Arc;

use commonplace_proto::{
    convert::parse_tenant,
    v1::{EmbedQueryRequest, EmbedQueryResponse, embed_service_server::EmbedService},
};
use commonplace_runtime::{
    Capacity,
    grpc::{self, Reply, reply},
};
use commonplace_store::Authenticator;
use commonplace_types::{Error, Result, Scope, Token, TokenHash};
use futures_util::FutureExt;
use quick_cache::sync::Cache;
use tonic::Request;

use crate::{model::Embedder, scheduler::Scheduler};

const MAX_QUERY_BYTES: usize = 8 << 10;
/// The model's threads take questions in order, so these bound how long one can wait.
const MAX_QUERIES: usize = 256;
const REMEMBERED_TOKENS: usize = 4096;

/// Embeds questions.
pub(crate) struct Queries {
    authenticator: Authenticator,
    embedder: Arc<Embedder>,
    scheduler: Arc<Scheduler>,
    /// The tokens whose last check succeeded.
    valid_tokens: Cache<Option<TokenHash>, ()>,
    in_flight: Capacity,
    /// Those whose tenant is known, so that one tenant's flood leaves room for the others.
    admitted: Capacity,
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
            valid_tokens: Cache::new(REMEMBERED_TOKENS),
            in_flight,
            admitted: Capacity::new("questions", MAX_QUERIES),
        }
    }

    async fn embed(&self, request: Request<EmbedQueryRequest>) -> Result<EmbedQueryResponse> {
        let token = grpc::token(&request);
        let EmbedQueryRequest { tenant, text, await_edits } = request.into_inner();
        if text.len() > MAX_QUERY_BYTES {
            return Err(Error::too_large("text may be at most 8 KiB").in_field("text"));
        }
        let admitted =
            self.authenticator.admit(token.as_ref(), parse_tenant(&tenant)?, Scope::Read).shared();
        let _reservation = self.in_flight.reserve(1)?;
        let hash = token.as_ref().map(Token::hash);
        let embedding = async {
            // The model starts at once for a token that was valid last time. The answer still needs the check.
            if !self.valid_tokens.contains_key(&hash) {
                admitted.clone().await?;
            }
            self.embedder.query(&text).await
        };
        let checks = async {
            let head =
                admitted.clone().await.inspect_err(|_| _ = self.valid_tokens.remove(&hash))?;
            self.valid_tokens.insert(hash, ());
            let reservation = self.admitted.share_of(&head.tenant).reserve(1)?;
            if await_edits {
                self.scheduler.await_edits(&head).await;
            }
            Ok(reservation)
        };
        let (embedding, _held) = tokio::try_join!(embedding, checks)?;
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
