//! Gives each request a model that is fresh enough for it.

use std::{ops::Deref, pin::pin, sync::Arc};

use commonplace_runtime::{Capacity, Result, detached};
use futures_util::{Stream, StreamExt};
use jiff::Timestamp;
use sqlx::PgPool;
use tokio::sync::{OwnedRwLockReadGuard, Semaphore};

use crate::{
    CommitEvent, Head, LogPosition, Model, ModelGuard, RevisionId,
    cache::{Key, Shared, TenantCache},
    follow::State,
};

/// This process's replicas of the tenants that are in use.
pub struct TenantModels<M: Model> {
    pub(crate) pool: PgPool,
    pub(crate) cache: TenantCache<M>,
    pub(crate) large_loads: Semaphore,
    /// Copies are rewound one at a time, which leaves the other cores and connections to the present.
    pub(crate) rewinding: Semaphore,
    pub(crate) comparing: Semaphore,
    pub(crate) past_reads: Capacity,
}

/// A model at one revision, which stays there while the view lives. Commits to the tenant wait for
/// it, so never hold one while waiting on a client.
pub struct View<M> {
    pub(crate) state: OwnedRwLockReadGuard<State<M>>,
    pub(crate) position: LogPosition,
    pub(crate) time: Timestamp,
}

impl<M> View<M> {
    /// The revision that it shows.
    pub fn revision(&self) -> RevisionId {
        self.position.revision
    }

    /// The time by which staleness is judged: the head check's, or a past revision's own.
    pub fn time(&self) -> Timestamp {
        self.time
    }

    /// How many documents it lacks because their text was erased.
    pub fn redacted(&self) -> u32 {
        self.state.redacted as u32
    }
}

impl<M> Deref for View<M> {
    type Target = M;

    fn deref(&self) -> &M {
        &self.state.model
    }
}

impl<M: Model> TenantModels<M> {
    /// TenantModels that are loaded from `pool`, and together hold about `budget` bytes at most.
    pub fn new(pool: PgPool, budget: u64) -> Arc<Self> {
        Arc::new(Self {
            pool,
            cache: TenantCache::new(budget),
            large_loads: Semaphore::new(2),
            rewinding: Semaphore::new(1),
            comparing: Semaphore::new(1),
            past_reads: Capacity::new("reads of the past", 64),
        })
    }

    /// The tenant at the revision `at`, or, if that is empty, no older than `head`.
    ///
    /// A load that this starts goes on if the future is dropped, so a caller may time out and retry.
    pub async fn read(self: &Arc<Self>, head: &Arc<Head>, at: &str) -> Result<View<M>> {
        if at.is_empty() {
            return self.present(head).await;
        }
        self.past(head, RevisionId::parse("at", at)?).await
    }

    pub(crate) async fn present(self: &Arc<Self>, head: &Head) -> Result<View<M>> {
        let key = Key::present(Arc::clone(&head.tenant));
        let shared = self.cache.get(&key);
        loop {
            let state = Arc::clone(&shared).read_owned().await;
            if let Some(position) = state.position
                && state.is_fresh(head.revision, head.asked)
            {
                head.require_incarnation(position.incarnation)?;
                return Ok(View { state, position, time: head.now });
            }
            drop(state);
            let mut guard = self.lock_key(&key, &shared).await;
            if !guard.state.is_fresh(head.revision, head.asked) {
                let size = head.size;
                detached(async move { guard.catch_up(size, "read").await }).await?;
            }
        }
    }

    /// The sole right to change the tenant's model, as it stands.
    pub async fn lock(self: &Arc<Self>, tenant: &Arc<str>) -> ModelGuard<M> {
        let key = Key::present(Arc::clone(tenant));
        self.lock_key(&key, &self.cache.get(&key)).await
    }

    pub(crate) async fn lock_key(self: &Arc<Self>, key: &Key, shared: &Shared<M>) -> ModelGuard<M> {
        let state = Arc::clone(shared).write_owned().await;
        ModelGuard { models: Arc::clone(self), key: key.clone(), state }
    }

    /// Catches up with each announced commit, ahead of the next read.
    pub async fn follow(self: Arc<Self>, announcements: impl Stream<Item = CommitEvent>) {
        let mut announcements = pin!(announcements);
        while let Some(announcement) = announcements.next().await {
            let key = Key::present(announcement.tenant.as_str().into());
            if let Some(shared) = self.cache.announce(&key, announcement) {
                tokio::spawn(Arc::clone(&self).refresh(key, shared));
            }
        }
    }

    async fn refresh(self: Arc<Self>, key: Key, shared: Shared<M>) {
        let mut guard = self.lock_key(&key, &shared).await;
        let Some((event, received)) = self.cache.take_announced(&key) else { return };
        let call = event.call();
        let mut failure = None;
        if !guard.state.is_fresh(event.revision, received) {
            let caught_up =
                async { guard.catch_up(event.size, "event").await.map_err(|e| e.report()) };
            failure = call.scope(caught_up).await.err();
        }
        let status = if failure.is_some() { "FAILED" } else { "OK" };
        call.finish("nats commit event", status, failure.is_some());
    }
}
