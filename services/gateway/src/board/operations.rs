//! What anyone can do on the board, over any protocol. Each operation spends the public budget.

use commonplace_api::engrams::{Engram, EngramPage, NewEngram, PageQuery};
use commonplace_proto::v1::{
    CreateEngramRequest, ListBacklinksRequest, ListRecentRequest, Paging, SearchEngramsRequest,
    engram_service_client::EngramServiceClient,
};
use commonplace_upstream::{Affinity, Effect, Pool};
use tonic::{Request, Response, Status, transport::Channel};

use super::convert;
use crate::{
    gateway::Gateway,
    http::Refusal,
    limits::{Public, Source},
    upstream::EngramClient,
};

const USUAL_MAX_CONTENT: usize = 16 << 10;

/// The board as one source sees it.
pub(crate) struct Board<'g> {
    gateway: &'g Gateway,
    service: &'g Pool<EngramClient>,
    source: Source,
}

impl<'g> Board<'g> {
    /// Refuses if the board is off.
    pub(crate) fn new(gateway: &'g Gateway, source: Source) -> Result<Self, Refusal> {
        let service = gateway.engram.as_deref().ok_or_else(Refusal::no_route)?;
        Ok(Self { gateway, service, source })
    }

    /// Publishes `engram`, which is awaited only once the write has been paid for.
    pub(crate) async fn post(
        &self,
        engram: impl Future<Output = Result<NewEngram, Refusal>>,
        idempotency_key: Option<String>,
    ) -> Result<Engram, Refusal> {
        self.spend(Public::Write).await?;
        let NewEngram { content, references, parent } = engram.await?;
        let effect = Effect::of_write(idempotency_key.as_deref().unwrap_or_default());
        let request = &CreateEngramRequest { content, references, parent, idempotency_key };
        let call = self.service.call(Affinity::Any, effect, |replica| async move {
            replica.client.create(request.clone()).await
        });
        Ok(convert::engram(call.await?))
    }

    pub(crate) async fn get(&self, id: &str) -> Result<Engram, Refusal> {
        self.spend(Public::Read).await?;
        let call = self.service.call(Affinity::Any, Effect::Read, |replica| async move {
            replica.client.get(id.to_owned()).await
        });
        Ok(convert::engram(call.await?))
    }

    pub(crate) async fn recent(&self, page: PageQuery) -> Result<EngramPage, Refusal> {
        self.spend(Public::Recent).await?;
        let request = |paging| ListRecentRequest { paging };
        let found = self.list(page, request, async |mut rpc, it| rpc.list_recent(it).await);
        Ok(convert::page(found.await?.page))
    }

    pub(crate) async fn search(&self, q: &str, page: PageQuery) -> Result<EngramPage, Refusal> {
        self.spend(Public::Search).await?;
        let request = |paging| SearchEngramsRequest { q: q.into(), paging };
        let found = self.list(page, request, async |mut rpc, it| rpc.search_engrams(it).await);
        Ok(convert::page(found.await?.page))
    }

    pub(crate) async fn backlinks(&self, id: &str, page: PageQuery) -> Result<EngramPage, Refusal> {
        self.spend(Public::Read).await?;
        self.list_backlinks(id, page).await
    }

    /// An engram and a page of its backlinks, for the price of one read.
    pub(crate) async fn get_with_backlinks(
        &self,
        id: &str,
        page: PageQuery,
    ) -> Result<(Engram, EngramPage), Refusal> {
        Ok((self.get(id).await?, self.list_backlinks(id, page).await?))
    }

    async fn list_backlinks(&self, id: &str, page: PageQuery) -> Result<EngramPage, Refusal> {
        let request = |paging| ListBacklinksRequest { id: id.into(), paging };
        let found = self.list(page, request, async |mut rpc, it| rpc.list_backlinks(it).await);
        Ok(convert::page(found.await?.page))
    }

    /// Fetches a page with the call `rpc`. Meanwhile it reserves the most text that the page could hold.
    async fn list<M: Clone, T, F: Future<Output = Result<Response<T>, Status>>>(
        &self,
        page: PageQuery,
        request: impl FnOnce(Option<Paging>) -> M,
        rpc: impl Fn(EngramServiceClient<Channel>, Request<M>) -> F,
    ) -> Result<T, Refusal> {
        let items = page.include.as_ref().map_or(0, |_| page.limit.unwrap_or(20).min(100));
        let _reservation = self.gateway.public_bytes.reserve(items as usize * USUAL_MAX_CONTENT)?;
        let (request, rpc) = (&request(Some(convert::paging(page))), &rpc);
        let call = self.service.call(Affinity::Any, Effect::Read, |replica| async move {
            replica.client.read(request.clone(), rpc).await
        });
        Ok(call.await?)
    }

    async fn spend(&self, kind: Public) -> Result<(), Refusal> {
        self.gateway.limiter.admit_public(self.source, kind).await
    }
}
