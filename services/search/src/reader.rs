//! Runs one read: admits it, finds its model, and keeps it off the serving threads if it is slow.

use std::sync::Arc;

use commonplace_models::TenantModels;
use commonplace_proto::{
    convert::{parse_revision, parse_tenant},
    v1::{GetManifestRequest, GetManifestResponse},
};
use commonplace_runtime::{
    Cost, PerKey, Turns, cores,
    grpc::{self, ResponseBudget},
    offload,
};
use commonplace_store::{Authenticator, Head, PgPool};
use commonplace_types::{Error, Result, Scope};
use tonic::Request;

use crate::{
    deltas::{Comparison, Deltas},
    effort::Effort,
    meaning::{EmbedService, Meaning},
    model::SearchModel,
    read::{Read, ReadContext},
};

/// One tenant may have half of these, running or waiting to.
const MAX_SLOW_READS: usize = 1024;

/// Answers reads from this process's models.
pub(crate) struct Reader {
    pub(crate) authenticator: Authenticator,
    pub(crate) models: Arc<TenantModels<SearchModel>>,
    pub(crate) pool: PgPool,
    pub(crate) embed: Option<EmbedService>,
    pub(crate) responses: Arc<ResponseBudget>,
    /// The tenants that are being loaded for no request.
    pub(crate) warming: PerKey<()>,
    deltas: Arc<Deltas>,
    slow_reads: Turns,
}

impl Reader {
    pub(crate) fn new(
        pool: PgPool,
        models: Arc<TenantModels<SearchModel>>,
        embed: Option<EmbedService>,
    ) -> Arc<Self> {
        let responses = Arc::new(ResponseBudget::default());
        Arc::new(Reader {
            authenticator: Authenticator::new(&pool),
            deltas: Deltas::new(pool.clone(), Arc::clone(&models), Arc::clone(&responses)),
            models,
            pool,
            embed,
            responses,
            warming: PerKey::default(),
            // Allow more slow reads than cores, so that one long read cannot block all the others.
            slow_reads: Turns::new("slow reads", 2 * cores().max(2), MAX_SLOW_READS),
        })
    }

    /// Checks the token and the request.
    pub(crate) async fn admit<R: Read>(&self, request: &Request<R>) -> Result<Arc<Head>> {
        let (token, (tenant, _)) = (grpc::token(request), request.get_ref().target());
        let head =
            self.authenticator.admit(token.as_ref(), parse_tenant(tenant)?, Scope::Read).await?;
        request.get_ref().check().map_err(at_head(&head))?;
        Ok(head)
    }

    /// Answers a request that was admitted with `head`.
    pub(crate) async fn answer<R: Read>(
        &self,
        head: &Arc<Head>,
        request: &Request<R>,
    ) -> Result<R::Answer> {
        let read = request.get_ref();
        let at = parse_revision("at", read.target().1).map_err(at_head(head))?;
        let mut meaning = Meaning::Unused;
        if let Some((embed, question)) = self.embed.as_ref().zip(read.hybrid_question()) {
            let token = grpc::token(request);
            let prepared = self.meaning(embed, (head, token.as_ref()), at, question).await;
            meaning = prepared.map_err(at_head(head))?;
        }
        let view = self.models.read(head, at).await.map_err(at_head(head))?;
        if let Some(answer) =
            ReadContext::of(&head.tenant, &view, &meaning).attempt(read, &mut Effort::quick())?
        {
            return Ok(answer);
        }
        // A view holds up its tenant's updates, so it is not kept while this read queues.
        drop(view);
        let _turn = self.slow_reads.take(&head.tenant).await?;
        let view = self.models.read(head, at).await.map_err(at_head(head))?;
        let context = ReadContext::of(&head.tenant, &view, &meaning);
        let answer = offload(Cost::UNBOUNDED, || context.attempt(read, &mut Effort::unlimited()))?;
        answer.ok_or_else(|| Error::internal("a read ran out of unlimited effort"))
    }

    /// The manifest, or its difference from that of the revision `since`, in one message.
    pub(crate) async fn manifest(
        &self,
        head: &Arc<Head>,
        call: &Request<GetManifestRequest>,
    ) -> Result<GetManifestResponse> {
        let request = call.get_ref();
        let Some(since) = parse_revision("since", &request.since).map_err(at_head(head))? else {
            return self.answer(head, call).await;
        };
        let at = parse_revision("at", &request.at).map_err(at_head(head))?;
        let asked = Comparison { since, at, bundle: request.bundle.clone() };
        self.deltas.get(head, asked).await.map_err(at_head(head))
    }
}

/// Names the head in a refusal that was made before any model was read.
pub(crate) fn at_head(head: &Head) -> impl FnOnce(Error) -> Error {
    |error| error.at_revision(head.revision)
}
