//! Reads of the past, made by undoing the log's later changes on the present.

use std::sync::Arc;

use commonplace_postgres::Query;
use commonplace_runtime::{Error, Result, detached, offload, time::from_micros};
use futures_util::StreamExt;
use jiff::Timestamp;
use sqlx::{PgConnection, PgExecutor};

use crate::{
    Head, LogPosition, Model, ModelGuard, RevisionId, TenantModels, Update, View,
    cache::{Key, PastKey},
    rows::{Documents, QUICK},
};

/// Up to this many changes are undone on the present model itself, and redone at once.
const FEW_CHANGES: i64 = 256;

const EARLIER_VERSIONS: &str =
    "SELECT address, before, text_at($1, before, $2) FROM net_changes($1, $2, $3)";

/// When `revision` was committed. It is a conflict if the tenant's history does not hold it.
pub async fn find_revision(
    database: impl PgExecutor<'_>,
    tenant: &str,
    revision: RevisionId,
) -> Result<Timestamp> {
    let created = sqlx::query_scalar(
        "SELECT (extract(epoch FROM created) * 1000000)::bigint
         FROM revisions WHERE tenant = $1 AND seq = $2 AND id = $3",
    );
    let created = created.bind(tenant).bind(revision.seq()).bind(revision.as_bytes());
    let created = created.fetch_optional(database).within("postgres revision", QUICK).await?;
    created.map(from_micros).ok_or_else(|| {
        Error::conflict("the revision is not in this tenant's history: read the history again")
    })
}

/// The updates that lead from a later revision back to an earlier one.
pub struct Rewind<E> {
    pub updates: Vec<Update<E>>,
    /// The revision that they start from.
    pub later: RevisionId,
    /// When the earlier revision was committed.
    pub then: Timestamp,
    /// Documents that are removed, not put back, because their earlier text was erased.
    pub redacted: usize,
    /// The cost of applying them, in bytes of text.
    pub cost: usize,
}

impl<E> Rewind<E> {
    /// Reads the way from `later` back to `earlier`.
    pub async fn fetch<M: Model<Prepared = E>>(
        connection: &mut PgConnection,
        tenant: &str,
        later: RevisionId,
        earlier: RevisionId,
    ) -> Result<Self> {
        find_revision(&mut *connection, tenant, earlier).await?;
        if earlier.seq() > later.seq() {
            return Err(Error::invalid("since must not be a later revision than at"));
        }
        let (mut updates, mut redacted, mut cost) = (Vec::new(), 0, 0);
        let query =
            sqlx::query(EARLIER_VERSIONS).bind(tenant).bind(earlier.seq()).bind(later.seq());
        let mut documents = Documents(query.fetch(&mut *connection).fuse().boxed());
        while let Some(chunk) = documents.next_chunk().await? {
            updates.extend(chunk.updates::<M>()?);
            redacted += chunk.redacted();
            cost += chunk.cost;
        }
        drop(documents);
        // If both ends are still there, no prune or restore took away what lay between.
        find_revision(&mut *connection, tenant, later).await?;
        let then = find_revision(connection, tenant, earlier).await?;
        Ok(Self { updates, later, then, redacted, cost })
    }
}

impl<M: Model> TenantModels<M> {
    pub(crate) async fn past(
        self: &Arc<Self>,
        head: &Arc<Head>,
        at: RevisionId,
    ) -> Result<View<M>> {
        let _admitted = self.past_reads.reserve(1)?;
        let time = find_revision(&self.pool, &head.tenant, at).await?;
        let present = self.present(head).await?;
        if present.revision() == at {
            return Ok(View { time, ..present });
        }
        let past = Some(PastKey { revision: at, redaction: present.position.redaction });
        drop(present);

        let key = Key { tenant: Arc::clone(&head.tenant), past };
        let shared = self.cache.get(&key);
        loop {
            let state = Arc::clone(&shared).read_owned().await;
            if let Some(position) = state.position {
                return Ok(View { state, position, time });
            }
            drop(state);
            let guard = self.lock_key(&key, &shared).await;
            if guard.position().is_none() {
                detached(guard.become_past(Arc::clone(head), at)).await?;
            }
        }
    }

    /// Calls `compare` with the model that [`Self::read`] gives for `at`, the time of that model,
    /// and the way from there back to `since`. It must leave the model as it found it.
    ///
    /// When little has changed since, the cost does not depend on the tenant's size.
    pub async fn compare<T>(
        self: &Arc<Self>,
        head: &Arc<Head>,
        at: &str,
        since: &str,
        compare: impl FnOnce(&mut M, Timestamp, Rewind<M::Prepared>) -> T,
    ) -> Result<T> {
        let since = RevisionId::parse("since", since)?;
        let _admitted = self.past_reads.reserve(1)?;
        let later = self.read(head, at).await?.revision();
        if at.is_empty() && self.changed_little(&head.tenant, since).await? {
            let mut rewind = self.rewind(&head.tenant, later, since).await?;
            let mut guard = self.lock(&head.tenant).await;
            if let Some(position) = guard.position() {
                if position.revision != later {
                    rewind = self.rewind(&head.tenant, position.revision, since).await?;
                }
                let answer =
                    offload(rewind.cost, || compare(guard.begin_change(), head.now, rewind));
                guard.finish_change(position);
                return Ok(answer);
            }
        }
        // Too long a job to keep the tenant's other readers waiting for, so it gets a copy.
        let _turn = self.comparing.acquire().await;
        let view = self.read(head, at).await?;
        let time = view.time();
        let (mut model, position) = view.into_copy();
        let rewind = self.rewind(&head.tenant, position.revision, since).await?;
        Ok(offload(usize::MAX, move || compare(&mut model, time, rewind)))
    }

    async fn changed_little(&self, tenant: &str, since: RevisionId) -> Result<bool> {
        let beyond =
            sqlx::query("SELECT FROM changes WHERE tenant = $1 AND seq > $2 OFFSET $3 LIMIT 1");
        let beyond =
            beyond.bind(tenant).bind(since.seq()).bind(FEW_CHANGES).fetch_optional(&self.pool);
        Ok(beyond.within("postgres count changes", QUICK).await?.is_none())
    }

    async fn rewind(
        &self,
        tenant: &str,
        later: RevisionId,
        earlier: RevisionId,
    ) -> Result<Rewind<M::Prepared>> {
        let mut connection = self.pool.acquire().within("postgres connect", QUICK).await?;
        Rewind::fetch::<M>(&mut connection, tenant, later, earlier).await
    }
}

impl<M: Model> View<M> {
    fn into_copy(self) -> (M, LogPosition) {
        (offload(self.heap_bytes() as usize, || M::clone(&self)), self.position)
    }
}

impl<M: Model> ModelGuard<M> {
    async fn become_past(mut self, head: Arc<Head>, at: RevisionId) -> Result<()> {
        let models = Arc::clone(&self.models);
        let _turn = models.rewinding.acquire().await;
        self.reserve(head.size)?;
        let (mut model, present) = models.present(&head).await?.into_copy();
        let rewind = models.rewind(&head.tenant, present.revision, at).await?;
        offload(rewind.cost, || model.apply(rewind.updates));
        *self.begin_change() = model;
        self.state.redacted = rewind.redacted;
        self.finish_change(LogPosition { revision: at, committed: rewind.then, ..present });
        Ok(())
    }
}
