//! Reads of the past, made by undoing the log's later changes on the present.

use std::sync::Arc;

use commonplace_runtime::{Cost, detached, offload};
use commonplace_store::{Head, LogPosition, history};
use commonplace_types::{Result, RevisionId};

use crate::{
    cache::{Key, PastKey},
    guard::ModelGuard,
    model::Model,
    rewind::Rewind,
    state::View,
    tenant_models::TenantModels,
};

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
        let _admitted = self.past_reads.share_of(&head.tenant).reserve(1)?;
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
        let _turn = self.rewinding.take(&head.tenant).await?;
        guard.reserve(head.size)?;
        let (mut model, present) = copy(self.present(&head).await?);
        let mut connection = commonplace_store::acquire(&self.resources.pool).await?;
        let rewind =
            Rewind::<M>::fetch(&mut connection, &head.tenant, present.revision, at).await?;
        drop(connection);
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
}

/// Takes the view, so that it is released as soon as the copy is made.
fn copy<M: Model>(view: View<M>) -> (M, LogPosition) {
    (offload(Cost::text(view.heap_bytes() as usize), || M::clone(&view)), view.position)
}
