//! Reads of the past, made by undoing the log's later changes on the present.

use std::sync::Arc;

use commonplace_runtime::{Cost, detached, offload};
use commonplace_store::{Head, LogPosition, history};
use commonplace_types::{Result, RevisionId, TenantName};
use jiff::Timestamp;

use crate::{
    cache::{Key, PastKey},
    guard::ModelGuard,
    model::Model,
    rewind::Rewind,
    state::View,
    tenant_models::TenantModels,
};

/// A comparison across up to this many changes undoes them on the present model, and not on a copy.
const FEW_CHANGES: usize = 256;

impl<M: Model> TenantModels<M> {
    /// The tenant at the revision `at`, or else [now](Self::present).
    pub async fn read(
        self: &Arc<Self>,
        head: &Arc<Head>,
        at: Option<RevisionId>,
    ) -> Result<View<M>> {
        match at {
            Some(at) => self.past(head, at).await,
            None => self.present(head).await,
        }
    }

    async fn past(self: &Arc<Self>, head: &Arc<Head>, at: RevisionId) -> Result<View<M>> {
        let _admitted = self.past_reads.reserve(1)?;
        let time = history::require_revision(&self.resources.pool, &head.tenant, at).await?;
        let present = self.present(head).await?;
        if present.revision() == at {
            return Ok(View { time, ..present });
        }
        let past = Some(PastKey { revision: at, redaction: present.position.redaction });
        drop(present);

        let key = Key { tenant: head.tenant.clone(), past };
        let shared = self.resources.cache.get(&key);
        loop {
            let state = Arc::clone(&shared).read_owned().await;
            if let Some(position) = state.position {
                return Ok(View { state, position, time, past });
            }
            drop(state);
            let guard = self.lock_state(&key, &shared).await;
            if guard.position().is_none() {
                detached(Arc::clone(self).build_past(guard, Arc::clone(head), at)).await?;
            }
        }
    }

    /// Fills the empty model of `guard` with a copy of the present, rewound to `at`.
    async fn build_past(
        self: Arc<Self>,
        mut guard: ModelGuard<M>,
        head: Arc<Head>,
        at: RevisionId,
    ) -> Result<()> {
        let _permit = self.rewinding.acquire().await;
        guard.reserve(head.size)?;
        let (mut model, present) = copy(self.present(&head).await?);
        let rewind = self.rewind(&head.tenant, present.revision, at).await?;
        offload(rewind.cost, || model.apply(rewind.updates));
        *guard.begin_change() = model;
        guard.state.redacted = rewind.redacted;
        guard.finish_change(LogPosition {
            revision: at,
            committed: rewind.earlier_time,
            ..present
        });
        Ok(())
    }

    /// Calls `compare` with the model that [`Self::read`] gives for `at`, the time of that model,
    /// and the way from there back to `since`. It must leave the model as it found it.
    ///
    /// When little has changed since, the cost does not depend on the tenant's size.
    pub async fn compare<T>(
        self: &Arc<Self>,
        head: &Arc<Head>,
        at: Option<RevisionId>,
        since: RevisionId,
        compare: impl FnOnce(&mut M, Timestamp, Rewind<M>) -> T,
    ) -> Result<T> {
        let _admitted = self.past_reads.reserve(1)?;
        let (pool, tenant) = (&self.resources.pool, &head.tenant);
        let later = self.read(head, at).await?.revision();
        if at.is_none() && !history::has_more_changes(pool, tenant, since, FEW_CHANGES).await? {
            let mut rewind = self.rewind(tenant, later, since).await?;
            let mut guard = self.lock(tenant).await;
            if let Some(position) = guard.position() {
                if position.revision != later {
                    rewind = self.rewind(tenant, position.revision, since).await?;
                }
                let answer =
                    offload(rewind.cost, || compare(guard.begin_change(), head.now, rewind));
                guard.finish_change(position);
                return Ok(answer);
            }
        }
        // This would keep the tenant's other readers waiting for too long, so it works on a copy.
        let _permit = self.comparing.acquire().await;
        let view = self.read(head, at).await?;
        let time = view.time();
        let (mut model, position) = copy(view);
        let rewind = self.rewind(tenant, position.revision, since).await?;
        Ok(offload(Cost::UNBOUNDED, move || compare(&mut model, time, rewind)))
    }

    async fn rewind(
        &self,
        tenant: &TenantName,
        later: RevisionId,
        earlier: RevisionId,
    ) -> Result<Rewind<M>> {
        let mut connection = commonplace_store::acquire(&self.resources.pool).await?;
        Rewind::fetch(&mut connection, tenant, later, earlier).await
    }
}

/// Takes the view, so that it is released as soon as the copy is made.
fn copy<M: Model>(view: View<M>) -> (M, LogPosition) {
    (offload(Cost::text(view.heap_bytes() as usize), || M::clone(&view)), view.position)
}
