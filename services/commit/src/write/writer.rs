//! Group commit: all the writes that are waiting for a tenant share one statement.

use std::sync::Arc;

use commonplace_catalog::Catalog;
use commonplace_models::{CommitEvent, Events, ModelGuard, TenantModels};
use commonplace_proto::v1;
use commonplace_runtime::{BatchWork, Batcher, Call, PerKey, Turns, offload};
use commonplace_store::{
    self as store, LogPosition, PgConnection, PgPool,
    tenants::{self, IdleLimit},
};
use commonplace_types::{Error, Result, TenantName};
use prost::Message;

use super::{
    memory::WriteMemory,
    planner::{Planner, stored_answers},
};
use crate::plan::{Draft, Outcome, Write};

/// What fits, with the rest of a refusal, in the 8 KiB of trailers that gRPC clients allow.
const CONFLICT_BYTES: usize = 3 << 10;
const MAX_CONFLICTS: usize = 1000;

/// Commits writes, for any tenant.
pub(crate) struct Writers {
    pub(super) pool: PgPool,
    catalogs: Arc<TenantModels<Catalog>>,
    events: Events,
    queues: PerKey<Batcher<Writer>>,
    pub(crate) memory: WriteMemory,
    pub(super) queries: Arc<Turns>,
}

impl Writers {
    pub(crate) fn new(
        pool: PgPool,
        catalogs: Arc<TenantModels<Catalog>>,
        events: Events,
        queries: Arc<Turns>,
        memory_budget: u64,
    ) -> Arc<Self> {
        let memory = WriteMemory::new(memory_budget);
        Arc::new(Self { pool, catalogs, events, queues: PerKey::default(), memory, queries })
    }

    /// Answers once `write` is durable, or refused. `all_conflicts` is as in a request.
    pub(crate) async fn commit(
        self: &Arc<Self>,
        write: Write,
        all_conflicts: bool,
    ) -> Result<Outcome> {
        let tenant = write.head.tenant.clone();
        let writer = || Batcher::new(Writer { writers: Arc::clone(self), tenant: tenant.clone() });
        let outcome = self.queues.get_or_make(&tenant, writer).submit(write).await;
        outcome.map_err(|error| limit_conflicts(error, all_conflicts))
    }
}

/// Cuts a refusal's list of conflicts to what its caller can receive.
fn limit_conflicts(error: Error, all_conflicts: bool) -> Error {
    let mut bytes = 0;
    let conflicts = error.conflicts().iter().take(MAX_CONFLICTS).take_while(|&conflict| {
        bytes += v1::Conflict::from(conflict).encoded_len();
        all_conflicts || bytes <= CONFLICT_BYTES
    });
    let conflicts = conflicts.cloned().collect();
    error.with_conflicts(conflicts)
}

/// Commits one tenant's writes.
struct Writer {
    writers: Arc<Writers>,
    tenant: TenantName,
}

type Answers = Vec<Result<Outcome>>;

impl BatchWork for Writer {
    type Item = Write;
    type Output = Outcome;
    const NAME: &'static str = "commit";
    const MAX_WEIGHT: usize = 512 << 10;
    const MAX_WAITING: usize = 2048;

    /// A bulk write's cost is unbounded, which makes it a batch of its own.
    fn weight(write: &Write) -> usize {
        write.cost().as_bytes()
    }

    async fn run(&self, writes: Vec<Write>) -> Result<Answers> {
        let mut answers = Vec::with_capacity(writes.len());
        while answers.len() < writes.len() {
            match self.commit_first(&writes[answers.len()..]).await {
                Ok(first) => answers.extend(first),
                Err(error) => answers.resize(writes.len(), Err(error)),
            }
        }
        Ok(answers)
    }
}

impl Writer {
    /// Commits as many of `writes` as one statement may hold, and answers those.
    async fn commit_first(&self, writes: &[Write]) -> Result<Answers> {
        let mut guard = self.writers.catalogs.lock(&self.tenant).await;
        let newest = writes.iter().map(|write| &write.head).max_by_key(|head| head.revision.seq());
        let Some(newest) = newest else { return Ok(Vec::new()) };
        // This is only a guess. The statement that advances the head checks it.
        let base = match guard.position() {
            Some(held) if held.revision.seq() >= newest.revision.seq() => held,
            _ => guard.catch_up(newest.size, "write").await?,
        };

        let mut connection = store::acquire(&self.writers.pool).await?;
        if writes.iter().any(Write::is_bulk) {
            return self.commit_locked(&mut guard, &mut connection, writes, IdleLimit::Long).await;
        }
        match self.commit_optimistic(&mut guard, base, &mut connection, writes).await? {
            Some(answers) => Ok(answers),
            None => self.commit_locked(&mut guard, &mut connection, writes, IdleLimit::Short).await,
        }
    }

    /// Commits in one round trip, on the guess that the head is still at `base`. `None` if it is not.
    async fn commit_optimistic(
        &self,
        guard: &mut ModelGuard<Catalog>,
        base: LogPosition,
        connection: &mut PgConnection,
        writes: &[Write],
    ) -> Result<Option<Answers>> {
        let tenant = &self.tenant;
        let stored = stored_answers(connection, tenant, writes).await?;
        let budget = guard.budget();
        let mut draft = Draft::new(guard.begin_change(), base, budget);
        let memory = &mut self.writers.memory.for_batch(tenant);
        let answers = Planner { tenant, draft: &mut draft, connection, memory }
            .plan_all(writes, &stored)
            .await;
        let was_at_head = if draft.rows.is_empty() {
            // With nothing to store, the writes' own head checks must show that the guess was right.
            Ok(writes.iter().all(|write| write.head.revision == base.revision))
        } else {
            draft.rows.try_append(connection, tenant, base.revision, draft.head).await
        };
        let position = self.conclude(draft, base, matches!(was_at_head, Ok(true)));
        guard.finish_attempt(position);
        Ok(was_at_head?.then_some(answers))
    }

    /// Commits under the head's lock, which is fair, so no stream of other commits can starve it.
    async fn commit_locked(
        &self,
        guard: &mut ModelGuard<Catalog>,
        connection: &mut PgConnection,
        writes: &[Write],
        idle_limit: IdleLimit,
    ) -> Result<Answers> {
        let tenant = &self.tenant;
        let mut transaction = store::begin(connection).await?;
        while !tenants::lock_head(&mut transaction, tenant, idle_limit).await? {
            // The tenant does not exist. If it did for every writer, it has been deleted since.
            // Otherwise an operator is writing to a new name, which creates it.
            if writes.iter().all(|write| write.head.incarnation.is_some()) {
                let refuse = |write: &Write| write.head.require_incarnation(None).err().map(Err);
                return Ok(writes.iter().filter_map(refuse).collect());
            }
            tenants::create(&mut transaction, tenant).await?;
        }
        let base = guard.catch_up_on(&mut transaction).await?;
        let stored = stored_answers(&mut transaction, tenant, writes).await?;
        let budget = guard.budget();
        let mut draft = Draft::new(guard.begin_change(), base, budget);
        let memory = &mut self.writers.memory.for_batch(tenant);
        let planner = Planner { tenant, draft: &mut draft, connection: &mut transaction, memory };
        let answers = planner.plan_all(writes, &stored).await;
        if answers.iter().all(Result::is_err) {
            guard.finish_attempt(base);
            store::rollback(transaction).await;
            return Ok(answers);
        }

        let commit = async {
            draft.rows.append_locked(&mut transaction, tenant, base.revision, draft.head).await?;
            store::commit(transaction).await
        };
        let committed = commit.await;
        let cost = writes.iter().map(Write::cost).sum();
        let position = offload(cost, || self.conclude(draft, base, committed.is_ok()));
        guard.finish_attempt(position);
        committed.map(|()| answers)
    }

    /// Publishes the event of a draft that was stored, or undoes one that was not, and gives where
    /// the catalog stands. If an unanswered statement did commit, the next catch-up finds it.
    fn conclude(&self, draft: Draft<'_>, base: LogPosition, is_stored: bool) -> LogPosition {
        if !is_stored {
            draft.abandon();
            return base;
        }
        let head @ LogPosition { revision, size, .. } = draft.head;
        if revision != base.revision {
            let traceparent = Call::current().and_then(|call| call.traceparent());
            let tenant = self.tenant.clone();
            self.writers.events.publish(&CommitEvent { tenant, revision, size, traceparent });
        }
        draft.keep();
        head
    }
}
