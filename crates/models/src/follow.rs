//! Brings a model up to its tenant's head.

use commonplace_runtime::{Cost, metrics::METRICS, offload, traced};
use commonplace_store::{LogPosition, PgConnection, load};
use commonplace_types::{Error, Result, RevisionId, TenantName};
use jiff::Timestamp;
use rayon::ThreadPool;

use crate::{
    model::{Model, prepare_updates},
    state::State,
};

/// What a load may take.
pub(crate) struct Allowance<'a> {
    /// A long load tells this what the model holds after each part, since its size gave only an estimate.
    pub(crate) reserve: &'a mut (dyn FnMut(u64) -> Result<()> + Send),
    /// The threads that a long load runs on, if not on all cores.
    pub(crate) threads: Option<&'a ThreadPool>,
}

/// Loads a model of the head as `connection` sees it, outside any cache.
pub async fn load_uncached<M: Model>(
    connection: &mut PgConnection,
    tenant: &TenantName,
) -> Result<(M, LogPosition)> {
    let mut state = State::default();
    let allowance = &mut Allowance { reserve: &mut |_| Ok(()), threads: None };
    let position = advance(&mut state, connection, tenant, allowance).await?;
    Ok((state.model, position))
}

/// Changes the model to be of the head, and gives that position for the caller to record. It fetches
/// what changed if the log still passes through the model's revision, and everything otherwise.
pub(crate) async fn advance<M: Model>(
    state: &mut State<M>,
    connection: &mut PgConnection,
    tenant: &TenantName,
    allowance: &mut Allowance<'_>,
) -> Result<LogPosition> {
    if let Some(held) = state.position.filter(|held| held.size.documents > 0) {
        let changes = apply_documents(state, connection, tenant, Some(held.revision), allowance);
        if let Some(head) = traced("postgres catch up", changes).await? {
            if head.revision != held.revision {
                let lag = Timestamp::now().duration_since(head.committed);
                METRICS.index_lag_seconds.observe(lag.as_secs_f64().max(0.0));
            }
            return Ok(head);
        }
    }
    state.clear();
    let head = traced("postgres load", apply_documents(state, connection, tenant, None, allowance))
        .await?;
    Ok(head.unwrap_or(LogPosition::ABSENT))
}

/// Applies the documents that changed after `since`, or all of them. Gives `None` if the log does not
/// pass through `since`, or the tenant does not exist.
async fn apply_documents<M: Model>(
    state: &mut State<M>,
    connection: &mut PgConnection,
    tenant: &TenantName,
    since: Option<RevisionId>,
    allowance: &mut Allowance<'_>,
) -> Result<Option<LogPosition>> {
    let mut documents = load::current(connection, tenant, since);
    let (mut head, mut prepared, mut cost) = (None, Vec::new(), Cost::default());
    while let Some(chunk) = documents.next_chunk().await? {
        if since.is_some() && !chunk.follows() {
            continue;
        }
        if chunk.without_text > 0 {
            return Err(Error::internal("a current document has no text: run `verify`"));
        }
        head = Some(chunk.head());
        let prepare = || prepare_updates::<M>(&chunk);
        prepared = if prepared.is_empty() {
            prepare()?
        } else {
            // Applying takes one core, so the others prepare the next chunk meanwhile.
            let model = state.begin_change();
            let both = || rayon::join(|| model.apply(prepared), prepare);
            let ((), next) = offload(cost, || match allowance.threads {
                Some(threads) => threads.install(both),
                None => both(),
            });
            (allowance.reserve)(model.heap_bytes())?;
            next?
        };
        cost = chunk.cost;
    }
    if !prepared.is_empty() {
        offload(cost, || state.begin_change().apply(prepared));
    }
    Ok(head)
}
