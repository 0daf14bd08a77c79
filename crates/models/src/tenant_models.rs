//! Gives each request a model that is fresh enough for it.

use std::{
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use commonplace_runtime::{Call, Capacity, Turns, detached, log_cause};
use commonplace_store::{Head, PgPool, tenants};
use commonplace_types::{Result, TenantName};
use futures_util::{Stream, StreamExt};
use tokio::sync::Semaphore;

use crate::{
    cache::{Key, SharedState, TenantCache},
    events::CommitEvent,
    guard::{ModelGuard, Resources},
    model::Model,
    state::View,
};

const DELETION_CHECK_INTERVAL: Duration = Duration::from_secs(5);
/// One tenant may have half of these.
const MAX_PAST_READS: usize = 128;
/// After following an event took longer than this, the next one waits. So a tenant that is written all the
/// time and not read takes only part of a core. A read does not wait: it catches up by itself.
const QUICK_REFRESH: Duration = Duration::from_millis(5);
const REST_PER_REFRESH_TIME: u32 = 4;
const MAX_REST: Duration = Duration::from_millis(200);

/// This process's models of the tenants that are in use.
pub struct TenantModels<M: Model> {
    pub(crate) resources: Arc<Resources<M>>,
    /// Past models are made one at a time, which leaves the other cores and connections to the present.
    pub(crate) rewinding: Turns,
    pub(crate) past_reads: Capacity,
}

impl<M: Model> TenantModels<M> {
    /// Models that are loaded from `pool`, and together hold about `budget` bytes at most.
    pub fn start(pool: PgPool, budget: u64) -> Arc<Self> {
        let (cache, large_loads) = (TenantCache::new(budget), Semaphore::new(2));
        let resources = Arc::new(Resources { pool, cache, large_loads });
        tokio::spawn(drop_deleted_tenants(Arc::clone(&resources)));
        Arc::new(Self {
            resources,
            rewinding: Turns::new("reads of the past", 1, MAX_PAST_READS),
            past_reads: Capacity::new("reads of the past", MAX_PAST_READS),
        })
    }

    /// The tenant, no older than `head`.
    ///
    /// A load that this starts goes on if the future is dropped, so a caller may time out and retry.
    pub async fn present(&self, head: &Head) -> Result<View<M>> {
        let key = Key::present(head.tenant.clone());
        let shared = self.resources.cache.get(&key);
        loop {
            let state = Arc::clone(&shared).read_owned().await;
            if let Some(position) = state.position
                && state.is_fresh(head.revision, head.checked_at)
            {
                head.require_incarnation(position.incarnation)?;
                return Ok(View { state, position, time: head.now, past: None });
            }
            drop(state);
            let mut guard = self.lock_state(&key, &shared).await;
            if !guard.state.is_fresh(head.revision, head.checked_at) {
                let size = head.size;
                detached(async move { guard.catch_up(size, "read").await }).await?;
            }
        }
    }

    /// The most memory that all models together may take.
    pub fn budget(&self) -> u64 {
        self.resources.cache.budget
    }

    /// Whether a read would have to wait long for the tenant to be loaded here.
    pub fn is_cold(&self, head: &Head) -> bool {
        let held = || self.resources.cache.size_held(&Key::present(head.tenant.clone()));
        head.size.is_slow_to_load() && head.size.beyond(held()).is_slow_to_load()
    }

    /// Charges the model of `view` for what it holds now and for `more` bytes, before a read adds those
    /// to it. It refuses if they do not fit in the budget.
    pub fn reserve(&self, tenant: &TenantName, view: &View<M>, more: u64) -> Result<()> {
        let key = Key { tenant: tenant.clone(), past: view.past };
        self.resources.cache.reserve(&key, view.heap_bytes() + more)
    }

    /// Locks the tenant's model as it stands, which may be behind the head or not loaded at all.
    pub async fn lock(&self, tenant: &TenantName) -> ModelGuard<M> {
        let key = Key::present(tenant.clone());
        self.lock_state(&key, &self.resources.cache.get(&key)).await
    }

    pub(crate) async fn lock_state(&self, key: &Key, shared: &SharedState<M>) -> ModelGuard<M> {
        let state = Arc::clone(shared).write_owned().await;
        ModelGuard {
            resources: Arc::clone(&self.resources),
            key: key.clone(),
            state,
            threads: None,
        }
    }

    /// Catches up with each commit that `events` tell of, ahead of the next read.
    pub async fn follow(self: Arc<Self>, events: impl Stream<Item = CommitEvent>) {
        let mut events = pin!(events);
        while let Some(event) = events.next().await {
            let key = Key::present(event.tenant.clone());
            if let Some((shared, not_before)) = self.resources.cache.note_event(&key, event) {
                tokio::spawn(Arc::clone(&self).refresh(key, shared, not_before));
            }
        }
    }

    async fn refresh(self: Arc<Self>, key: Key, shared: SharedState<M>, not_before: Instant) {
        if not_before > Instant::now() {
            tokio::time::sleep_until(not_before.into()).await;
        }
        let mut guard = self.lock_state(&key, &shared).await;
        let Some((event, received)) = self.resources.cache.take_event(&key) else { return };
        let began = Instant::now();
        let call = Call::begin(None, event.traceparent.as_deref());
        let is_fresh = guard.state.is_fresh(event.revision, received);
        let catch_up = async { guard.catch_up(event.size, "event").await.inspect_err(log_cause) };
        let failed = !is_fresh && call.scope(catch_up).await.is_err();
        call.finish("nats commit event", if failed { "FAILED" } else { "OK" }, failed);
        let rest = began.elapsed().saturating_sub(QUICK_REFRESH) * REST_PER_REFRESH_TIME;
        self.resources.cache.rest(&key, rest.min(MAX_REST));
    }
}

/// Frees a deleted tenant's text. This asks Postgres, since a tenant may be deleted by a command
/// that reaches no replica and no NATS.
async fn drop_deleted_tenants<M: Model>(resources: Arc<Resources<M>>) {
    loop {
        tokio::time::sleep(DELETION_CHECK_INTERVAL).await;
        let mut models = resources.cache.incarnations();
        if models.is_empty() {
            continue;
        }
        let names: Vec<_> = models.iter().map(|(key, _)| key.tenant.clone()).collect();
        match tenants::incarnations(&resources.pool, &names).await {
            Ok(existing) => {
                models.retain(|(_, incarnation)| !existing.contains(incarnation));
                resources.cache.remove_idle(models);
            }
            Err(error) => log_cause(&error),
        }
    }
}
