//! Gets a hybrid read its question's vector, and brings the tenant's vectors up to date for it.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Instant,
};

use commonplace_models::View;
use commonplace_passages::VectorIndex;
use commonplace_proto::v1::EmbedQueryRequest;
use commonplace_runtime::{Cost, log_cause};
use commonplace_store::{Head, PgPool, embedding::vectors};
use commonplace_types::{Result, RevisionId, TenantName, Token};
use tokio::task::yield_now;

use super::{EmbedService, Meaning, QueryVector, TenantVectors};
use crate::{model::SearchModel, reader::Reader};

/// Documents are cut this much at a time, since the tenant's commits wait meanwhile.
const CUT_AT_ONCE: Cost = Cost::text(1 << 20);
const KEYS_AT_ONCE: usize = 1024;
/// For estimating the memory of a tenant that has not been cut yet.
const TYPICAL_PASSAGE_BYTES: u64 = 500;

impl Reader {
    /// Prepares to answer `question` by meaning. It fails only if the tenant cannot be read at all.
    pub(crate) async fn meaning(
        &self,
        embed: &EmbedService,
        (head, token): (&Arc<Head>, Option<&Token>),
        at: Option<RevisionId>,
        question: &str,
    ) -> Result<Meaning> {
        if !embed.is_live() {
            return Ok(Meaning::unavailable());
        }
        let is_complete = self.models.read(head, at).await?.vectors.are_complete();
        let (tenant, await_edits) = (head.tenant.to_string(), !is_complete && at.is_none());
        let message = EmbedQueryRequest { tenant, text: question.into(), await_edits };
        let prepare = async {
            let query = embed.embed(token, &message).await?;
            let vectors = self.load_vectors(head, at, &query).await?;
            Ok(Meaning::Ready(query, vectors))
        };
        Ok(prepare.await.inspect_err(log_cause).unwrap_or_else(|_| Meaning::unavailable()))
    }

    /// The tenant's vectors for the model of `query`, with all that were stored before this call.
    async fn load_vectors(
        &self,
        head: &Arc<Head>,
        at: Option<RevisionId>,
        query: &QueryVector,
    ) -> Result<Arc<TenantVectors>> {
        let asked = Instant::now();
        let vectors = self.vectors_in(head, &self.models.read(head, at).await?, query)?;
        if vectors.is_complete() {
            return Ok(vectors);
        }
        let mut loaded = vectors.loaded.lock().await;
        if loaded.began <= Some(asked) {
            let began = Instant::now();
            self.cut_all(head, at, &vectors).await?;
            loaded.serial = fetch(&self.pool, &head.tenant, &vectors, loaded.serial).await?;
            loaded.began = Some(began);
            vectors.has_been_loaded.store(true, Relaxed);
        }
        drop(loaded);
        Ok(vectors)
    }

    fn vectors_in(
        &self,
        head: &Head,
        view: &View<SearchModel>,
        query: &QueryVector,
    ) -> Result<Arc<TenantVectors>> {
        if let Some(vectors) = view.vectors.get(query.model) {
            return Ok(vectors);
        }
        let index = VectorIndex::new(query.vector.as_bytes().len());
        let passages = head.size.documents + head.size.bytes / TYPICAL_PASSAGE_BYTES;
        self.models.reserve(&head.tenant, view, passages * index.passage_bytes() as u64)?;
        Ok(view.vectors.add(TenantVectors::new(query.model, index, view)))
    }

    /// Cuts the stale documents, a part at a time.
    async fn cut_all(
        &self,
        head: &Arc<Head>,
        at: Option<RevisionId>,
        vectors: &Arc<TenantVectors>,
    ) -> Result<()> {
        loop {
            let view = self.models.read(head, at).await?;
            if !view.vectors.contains(vectors) {
                return Ok(());
            }
            vectors.cut_stale(&head.tenant, &view, CUT_AT_ONCE);
            let fits = self.models.reserve(&head.tenant, &view, 0);
            fits.inspect_err(|_| view.vectors.remove(vectors.model))?;
            if !vectors.has_stale() {
                return Ok(());
            }
            drop(view);
            yield_now().await;
        }
    }
}

/// Reads the vectors that were stored after `serial`, and gives the serial to go on from.
///
/// A new passage's vector may be older than that, so each is also asked for by its key, once. If this
/// is cancelled or fails, the next call repeats what was left undone.
async fn fetch(
    pool: &PgPool,
    tenant: &TenantName,
    into: &TenantVectors,
    serial: i64,
) -> Result<i64> {
    let unasked = into.unasked.lock().clone();
    let mut latest = serial;
    if into.read().pending() > 0 {
        latest =
            vectors::stored_after(pool, tenant, into.model, serial, |it| into.insert(it)).await?;
    }
    // From serial 0, every vector has just been read.
    for keys in unasked.chunks(KEYS_AT_ONCE).filter(|_| serial > 0) {
        let lacking: Vec<_> = {
            let index = into.read();
            keys.iter().copied().filter(|&key| index.lacks(key)).collect()
        };
        if !lacking.is_empty() {
            into.insert(vectors::with_keys(pool, &lacking).await?);
        }
    }
    let mut all = into.unasked.lock();
    *all = all.split_off(unasked.len());
    Ok(latest)
}
