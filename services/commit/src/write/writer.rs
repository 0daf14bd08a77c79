//! Group commit: all the writes that are waiting for a tenant share one statement.

use std::sync::Arc;

use commonplace_catalog::Catalog;
use commonplace_models::{
    CommitEvent, Events, LogPosition, ModelGuard, TenantModels,
    rows::{BULK, QUICK},
};
use commonplace_postgres::Query;
use commonplace_runtime::{
    BatchWork, Batcher, Call, Capacity, Error, PerKey, Reservation, Result, offload, traced,
};
use sqlx::{Connection, PgConnection, PgPool};

use super::{Outcome, Write, draft::Draft, lock_head, replay, request::fit_conflicts};
use crate::{admin::create_tenant, texts};

/// Requests in memory may always take this much, so that the largest transaction fits.
const MIN_BYTES_IN_FLIGHT: u64 = 128 << 20;

/// Commits writes, for any tenant.
pub(crate) struct Writers {
    pub(super) pool: PgPool,
    catalogs: Arc<TenantModels<Catalog>>,
    events: Events,
    queues: PerKey<Batcher<Writer>>,
    in_flight: Capacity,
}

impl Writers {
    pub(crate) fn new(
        pool: PgPool,
        catalogs: Arc<TenantModels<Catalog>>,
        events: Events,
        memory_budget: u64,
    ) -> Arc<Self> {
        let bytes = (memory_budget / 4).max(MIN_BYTES_IN_FLIGHT);
        let in_flight = Capacity::new("bytes of writes", bytes as usize);
        Arc::new(Self { pool, catalogs, events, queues: PerKey::default(), in_flight })
    }

    /// Takes room for a request's bytes while it is in memory.
    pub(crate) fn reserve(&self, bytes: usize) -> Result<Reservation> {
        self.in_flight.reserve(bytes)
    }

    /// Answers once `write` is durable, or refused.
    pub(crate) async fn commit(self: &Arc<Self>, write: Write) -> Result<Outcome> {
        let (tenant, all_conflicts) = (Arc::clone(&write.head.tenant), write.all_conflicts);
        let writer = || Batcher::new(Writer { writers: Arc::clone(self), tenant: tenant.clone() });
        let outcome =
            traced("commit", self.queues.get_or_make(&tenant, writer).submit(write)).await;
        outcome.map_err(|error| fit_conflicts(error, all_conflicts))
    }
}

/// Commits one tenant's writes.
struct Writer {
    writers: Arc<Writers>,
    tenant: Arc<str>,
}

type Answers = Vec<Result<Outcome>>;

impl BatchWork for Writer {
    type Item = Write;
    type Output = Outcome;
    const NAME: &'static str = "commit";
    const MAX_WEIGHT: usize = 512 << 10;
    const MAX_WAITING: usize = 2048;

    fn weight(write: &Write) -> usize {
        write.cost()
    }

    async fn run(&self, writes: Vec<Write>) -> Result<Answers> {
        match writes.iter().find_map(|write| write.call.as_ref()) {
            Some(call) => call.scope(self.commit(&writes)).await,
            None => self.commit(&writes).await,
        }
    }
}

impl Writer {
    async fn commit(&self, writes: &[Write]) -> Result<Answers> {
        let mut guard = self.writers.catalogs.lock(&self.tenant).await;
        let newest = writes.iter().map(|write| &write.head).max_by_key(|head| head.revision.seq());
        let Some(newest) = newest else { return Ok(Vec::new()) };
        // Only a hint: whether the catalog is at the head is decided when the head is advanced.
        let held = match guard.position() {
            Some(held) if held.revision.seq() >= newest.revision.seq() => held,
            _ => guard.catch_up(newest.size, "write").await?,
        };

        let mut connection = self.writers.pool.acquire().within("postgres connect", QUICK).await?;
        let bulk = writes.iter().any(Write::is_bulk);
        if !bulk
            && let Some(answers) =
                self.commit_optimistic(&mut guard, held, &mut connection, writes).await?
        {
            return Ok(answers);
        }
        self.commit_locked(&mut guard, &mut connection, writes, bulk).await
    }

    /// Commits in one round trip, on the guess that the head is still at `held`. `None` if not.
    async fn commit_optimistic(
        &self,
        guard: &mut ModelGuard<Catalog>,
        held: LogPosition,
        connection: &mut PgConnection,
        writes: &[Write],
    ) -> Result<Option<Answers>> {
        let replays = self.replays(connection, writes).await?;
        let mut draft = Draft::new(guard.begin_change(), &self.tenant, held);
        let answers = plan(&mut draft, connection, writes, &replays).await;
        let won = if draft.rows.is_empty() {
            // Refusals stand only if they were judged on the head.
            Ok(writes.iter().all(|write| write.head.revision == held.revision))
        } else {
            let append = draft.rows.append(connection, &self.tenant, held.revision, draft.head);
            append.commits_within("postgres append", texts::LIMIT).await
        };
        let position = self.conclude(draft, held, matches!(won, Ok(true)));
        guard.finish_change(position);
        Ok(won?.then_some(answers))
    }

    /// Commits under the head's lock, which is fair, so no stream of other commits can starve it.
    async fn commit_locked(
        &self,
        guard: &mut ModelGuard<Catalog>,
        connection: &mut PgConnection,
        writes: &[Write],
        bulk: bool,
    ) -> Result<Answers> {
        let mut transaction = connection.begin().within("postgres begin", QUICK).await?;
        while !lock_head(&mut transaction, &self.tenant, bulk).await? {
            // Only an operator's write to a name that had no tenant makes one.
            if writes.iter().all(|write| write.head.incarnation.is_some()) {
                let refuse = |write: &Write| write.head.require_incarnation(None).err().map(Err);
                return Ok(writes.iter().filter_map(refuse).collect());
            }
            create_tenant(&mut transaction, &self.tenant).await?;
        }
        let held = guard.catch_up_on(&mut transaction).await?;
        let replays = self.replays(&mut transaction, writes).await?;
        let mut draft = Draft::new(guard.begin_change(), &self.tenant, held);
        let answers = plan(&mut draft, &mut transaction, writes, &replays).await;
        if answers.iter().all(Result::is_err) {
            guard.finish_change(held);
            // If this fails, Postgres rolls back all the same.
            let _ = transaction.rollback().within("postgres rollback", QUICK).await;
            return Ok(answers);
        }

        let cost = writes.iter().map(Write::cost).fold(0, usize::saturating_add);
        let stored = async {
            let append =
                draft.rows.append(&mut transaction, &self.tenant, held.revision, draft.head);
            if !append.within("postgres append", BULK).await? {
                return Err(Error::internal("the head moved while it was locked"));
            }
            transaction.commit().commits_within("postgres commit", texts::LIMIT).await
        };
        let stored = stored.await;
        let position = offload(cost, || self.conclude(draft, held, stored.is_ok()));
        guard.finish_change(position);
        stored.map(|()| answers)
    }

    async fn replays(
        &self,
        connection: &mut PgConnection,
        writes: &[Write],
    ) -> Result<Vec<replay::Replay>> {
        let keys = writes.iter().flat_map(|write| &write.keys);
        replay::look_up(connection, &self.tenant, keys.collect()).await
    }

    /// Announces a draft that was stored, or takes back one that was not, and gives where the
    /// catalog stands. If an unanswered statement did commit, the next catch-up finds it.
    fn conclude(&self, draft: Draft<'_>, held: LogPosition, stored: bool) -> LogPosition {
        if !stored {
            draft.abandon();
            return held;
        }
        let LogPosition { revision, size, .. } = draft.head;
        if revision != held.revision {
            let traceparent = Call::current().and_then(|call| call.traceparent());
            let tenant = self.tenant.to_string();
            self.writers.events.announce(&CommitEvent { tenant, revision, size, traceparent });
        }
        draft.head
    }
}

/// Plans each write after the one before. One that is refused leaves no trace.
async fn plan(
    draft: &mut Draft<'_>,
    connection: &mut PgConnection,
    writes: &[Write],
    replays: &[replay::Replay],
) -> Answers {
    let mut answers = Vec::with_capacity(writes.len());
    for write in writes {
        answers.push(plan_one(draft, connection, write, replays).await);
    }
    answers
}

async fn plan_one(
    draft: &mut Draft<'_>,
    connection: &mut PgConnection,
    write: &Write,
    replays: &[replay::Replay],
) -> Result<Outcome> {
    write.head.require_incarnation(draft.head.incarnation)?;
    if let Some(answer) = write.earlier_answer(replays, draft, connection).await? {
        return Ok(answer);
    }
    let planned = write.plan(draft, connection).await;
    let sealed = offload(write.cost(), || {
        let sealed = planned.and_then(|it| Ok(Outcome { receipt: Some(draft.seal(write)?), ..it }));
        sealed.inspect_err(|_| draft.discard())
    });
    let outcome = sealed.map_err(|error| error.at_revision(draft.head.revision.to_string()))?;
    for key in &write.keys {
        draft.rows.replays.retain(|replay| !key.names(replay));
        draft.rows.replays.push(key.record(&outcome));
    }
    Ok(outcome)
}
