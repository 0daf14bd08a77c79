//! What can be done on the board, each with its checks.

use std::sync::Arc;

use commonplace_postgres::DedicatedConnection;
use commonplace_proto::v1::{CreateEngramRequest, Engram, EngramPage, Paging};
use commonplace_runtime::{Batcher, Capacity, Cost, offload};
use commonplace_types::{Error, Result};
use sqlx::PgPool;

use crate::{
    id::Id,
    lists::{self, Newest, PageRequest},
    new_engram::NewEngram,
    options::Limits,
    read::Reads,
    search,
    words::Words,
    write::{Writes, Written},
};

/// The most searches that may run or wait for a connection.
const MAX_SEARCHES: usize = 256;

pub(crate) struct Board {
    limits: Limits,
    pool: PgPool,
    writes: Arc<Batcher<Writes>>,
    reads: Arc<Batcher<Reads>>,
    newest: Arc<Batcher<Newest>>,
    searches: Capacity,
}

impl Board {
    pub(crate) fn new(reading: PgPool, writing: PgPool, limits: Limits) -> Self {
        Self {
            limits,
            writes: Batcher::new(Writes(writing)),
            reads: Batcher::new(Reads(DedicatedConnection::beside(&reading))),
            newest: Batcher::new(Newest(DedicatedConnection::beside(&reading))),
            searches: Capacity::new("searches", MAX_SEARCHES),
            pool: reading,
        }
    }

    /// Queues the write before it returns, so that writes made together share a batch.
    pub(crate) fn create(
        &self,
        request: CreateEngramRequest,
    ) -> impl Future<Output = Result<Engram>> {
        let draft =
            offload(Cost::text(request.content.len()), || NewEngram::new(request, &self.limits));
        let written = draft.map(|draft| self.writes.submit(draft));
        async move {
            match written?.await? {
                Written::Added(engram) => Ok(engram),
                Written::Earlier(id) => self.reads.submit(id).await,
            }
        }
    }

    /// Queues the read before it returns, like [`Self::create`].
    pub(crate) fn get(&self, id: &str) -> impl Future<Output = Result<Engram>> + use<> {
        let read = Id::parse("id", id).map(|id| self.reads.submit(id));
        async move { read?.await }
    }

    pub(crate) async fn recent(&self, paging: Option<Paging>) -> Result<EngramPage> {
        let wanted = PageRequest::new(paging, &self.limits)?;
        if wanted.below == Id::MAX {
            return self.newest.submit(wanted).await;
        }
        lists::recent(&self.pool, wanted).await
    }

    pub(crate) async fn backlinks(&self, id: &str, paging: Option<Paging>) -> Result<EngramPage> {
        lists::backlinks(&self.pool, Id::parse("id", id)?, PageRequest::new(paging, &self.limits)?)
            .await
    }

    pub(crate) async fn search(&self, q: &str, paging: Option<Paging>) -> Result<EngramPage> {
        let most = self.limits.engram_max_query;
        if q.is_empty() || q.len() > most {
            return Err(Error::invalid_field("q", format_args!("must have 1 to {most} bytes")));
        }
        let wanted = PageRequest::new(paging, &self.limits)?;
        let _held = self.searches.reserve(1)?;
        Ok(wanted.page(&search::find(&self.pool, &Words::of(q), wanted).await?))
    }
}
