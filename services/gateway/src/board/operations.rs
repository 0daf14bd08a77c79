//! What anyone can do on the board, over any protocol. Each operation spends the public budget.

use commonplace_api::engrams::{Engram, EngramPage, NewEngram, PageQuery};
use commonplace_proto::v1::{
    CreateEngramRequest, ListBacklinksRequest, ListRecentRequest, SearchEngramsRequest,
};
use commonplace_runtime::Reservation;

use super::convert;
use crate::{
    gateway::Gateway,
    http::Refusal,
    limits::{Public, Source},
    upstream::{Affinity, Effect, EngramClient, Pool},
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

    /// Publishes `draft`, which is awaited only once the write has been paid for.
    pub(crate) async fn post(
        &self,
        draft: impl Future<Output = Result<NewEngram, Refusal>>,
        idempotency_key: Option<String>,
    ) -> Result<Engram, Refusal> {
        self.spend(Public::Write).await?;
        let NewEngram { content, references, parent } = draft.await?;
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
        let _reservation = self.reserve_for(&page)?;
        let request = &ListRecentRequest { paging: Some(convert::paging(page)) };
        let call = self.service.call(Affinity::Any, Effect::Read, |replica| async move {
            let client = &replica.client;
            client
                .read(request.clone(), |mut rpc, it| async move { rpc.list_recent(it).await })
                .await
        });
        Ok(convert::page(call.await?.page))
    }

    pub(crate) async fn search(&self, q: &str, page: PageQuery) -> Result<EngramPage, Refusal> {
        self.spend(Public::Search).await?;
        let _reservation = self.reserve_for(&page)?;
        let request =
            &SearchEngramsRequest { q: q.to_owned(), paging: Some(convert::paging(page)) };
        let call = self.service.call(Affinity::Any, Effect::Read, |replica| async move {
            let client = &replica.client;
            client
                .read(request.clone(), |mut rpc, it| async move { rpc.search_engrams(it).await })
                .await
        });
        Ok(convert::page(call.await?.page))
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
        let _reservation = self.reserve_for(&page)?;
        let request =
            &ListBacklinksRequest { id: id.to_owned(), paging: Some(convert::paging(page)) };
        let call = self.service.call(Affinity::Any, Effect::Read, |replica| async move {
            let client = &replica.client;
            client
                .read(request.clone(), |mut rpc, it| async move { rpc.list_backlinks(it).await })
                .await
        });
        Ok(convert::page(call.await?.page))
    }

    /// Bounds the lists that are being fetched, by the most text that each could bring.
    fn reserve_for(&self, page: &PageQuery) -> Result<Reservation, Refusal> {
        let items = page.include.as_ref().map_or(0, |_| page.limit.unwrap_or(20).min(100));
        Ok(self.gateway.public_bytes.reserve(items as usize * USUAL_MAX_CONTENT)?)
    }

    async fn spend(&self, kind: Public) -> Result<(), Refusal> {
        self.gateway.limiter.admit_public(self.source, kind).await
    }
}
