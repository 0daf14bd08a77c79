//! Keeps the queue up to date with the tenants' logs, and tells the workers when it has grown.
//!
//! A commit event, a read that waits and a regular sweep each lead to the same statement. So a
//! lost event only delays the work.

use std::{pin::pin, sync::Arc, time::Duration};

use commonplace_models::CommitEvent;
use commonplace_passages::ModelId;
use commonplace_runtime::{PerKey, log_cause, metrics::METRICS};
use commonplace_store::{
    Head, PgPool,
    embedding::{
        models,
        queue::{self, Progress},
    },
};
use commonplace_types::{Result, TenantName};
use foldhash::HashSet;
use futures_util::{Stream, StreamExt, stream};
use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};

use crate::model::Embedder;

/// After queueing, events gather for this long, so that a stream of commits causes few statements.
const EVENT_PAUSE: Duration = Duration::from_millis(50);
const SWEEP_INTERVAL: Duration = Duration::from_secs(5);
/// How many tenants are queued at once, so that one large import does not hold up the others.
const CONCURRENT_TENANTS: usize = 2;
const MAX_EDIT_WAIT: Duration = Duration::from_secs(1);
/// How often a waiting read looks whether another replica has embedded its edits.
const EDIT_POLL_INTERVAL: Duration = Duration::from_millis(10);
const CLEAN_UP_INTERVAL: Duration = Duration::from_mins(1);
/// A model's vectors outlast its last replica by this long, so that going back to it costs nothing.
const UNUSED_MODEL_LIFETIME: Duration = Duration::from_hours(1);

pub(crate) struct Scheduler {
    pool: PgPool,
    model: ModelId,
    /// The tenants that are known to have changes to queue.
    behind: Mutex<HashSet<TenantName>>,
    fell_behind: Notify,
    /// One of a tenant's waiting reads asks Postgres at a time.
    waiting: PerKey<tokio::sync::Mutex<()>>,
    /// Wakes the workers when documents have been queued.
    pub(crate) queued: Notify,
    /// Wakes the waiting reads when a worker has stored the vectors of edits.
    pub(crate) stored_edits: Notify,
}

impl Scheduler {
    pub(crate) fn start(
        pool: PgPool,
        embedder: &Embedder,
        events: impl Stream<Item = CommitEvent> + Send + 'static,
    ) -> Arc<Self> {
        tokio::spawn(clean_up_forever(pool.clone(), embedder.id, embedder.name.clone()));
        let scheduler = Arc::new(Self {
            pool,
            model: embedder.id,
            behind: Mutex::default(),
            fell_behind: Notify::new(),
            waiting: PerKey::default(),
            queued: Notify::new(),
            stored_edits: Notify::new(),
        });
        tokio::spawn(Arc::clone(&scheduler).follow(events));
        tokio::spawn(Arc::clone(&scheduler).sweep_forever());
        tokio::spawn(Arc::clone(&scheduler).enqueue_forever());
        scheduler
    }

    /// Waits briefly until the edits that led up to `head` have their vectors. A read goes on without
    /// them otherwise, and reports them as pending.
    pub(crate) async fn await_edits(&self, head: &Head) {
        let turn = self.waiting.get_or_make(&head.tenant, Arc::default);
        let wait = async {
            let _turn = turn.lock().await;
            loop {
                let stored = self.stored_edits.notified();
                match queue::recent_edits(&self.pool, &head.tenant, self.model, head.revision)
                    .await?
                {
                    Progress::Embedded => return Ok(()),
                    Progress::NotQueued => self.enqueue(&head.tenant).await?,
                    // A worker here may be asleep, if another replica queued them.
                    Progress::Queued => self.queued.notify_waiters(),
                }
                let _ = timeout(EDIT_POLL_INTERVAL, stored).await;
            }
        };
        if let Ok(Err(error)) = timeout(MAX_EDIT_WAIT, wait).await {
            log_cause(&error);
        }
    }

    async fn follow(self: Arc<Self>, events: impl Stream<Item = CommitEvent>) {
        let mut events = pin!(events);
        while let Some(event) = events.next().await {
            self.note_behind([event.tenant]);
        }
    }

    async fn sweep_forever(self: Arc<Self>) {
        loop {
            let _ = self.sweep().await.inspect_err(log_cause);
            sleep(SWEEP_INTERVAL).await;
        }
    }

    async fn sweep(&self) -> Result<()> {
        self.note_behind(queue::tenants_behind(&self.pool, self.model).await?);
        METRICS.embedding_queue_documents.set(queue::len(&self.pool, self.model).await?);
        Ok(())
    }

    fn note_behind(&self, tenants: impl IntoIterator<Item = TenantName>) {
        self.behind.lock().extend(tenants);
        self.fell_behind.notify_one();
    }

    async fn enqueue_forever(self: Arc<Self>) {
        let scheduler = &*self;
        loop {
            self.fell_behind.notified().await;
            let tenants = std::mem::take(&mut *self.behind.lock());
            let enqueue = |tenant| async move {
                let _ = scheduler.enqueue(&tenant).await.inspect_err(log_cause);
            };
            stream::iter(tenants).for_each_concurrent(CONCURRENT_TENANTS, enqueue).await;
            sleep(EVENT_PAUSE).await;
        }
    }

    async fn enqueue(&self, tenant: &TenantName) -> Result<()> {
        queue::catch_up(&self.pool, tenant, self.model).await?;
        // Even if another replica was first to queue them, this one shares the work.
        self.queued.notify_waiters();
        Ok(())
    }
}

async fn clean_up_forever(pool: PgPool, model: ModelId, name: String) {
    loop {
        let clean_up = async {
            models::mark_used(&pool, model, &name).await?;
            models::delete_unused(&pool, UNUSED_MODEL_LIFETIME).await
        };
        let _ = clean_up.await.inspect_err(log_cause);
        sleep(CLEAN_UP_INTERVAL).await;
    }
}
