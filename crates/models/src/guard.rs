//! The write lock on one model.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use commonplace_runtime::metrics::METRICS;
use commonplace_store::{LogPosition, PgConnection, PgPool, Size};
use commonplace_types::Result;
use rayon::ThreadPool;
use tokio::sync::{OwnedRwLockWriteGuard, Semaphore};

use crate::{
    cache::{Key, TenantCache},
    follow::{Allowance, advance},
    model::Model,
    state::State,
};

/// A catch-up over more text than this is a large load, of which only a few run at once.
const LARGE_LOAD_BYTES: u64 = 8 << 20;
/// A model that outgrew the budget while loading is refused this long, since each try pushes other tenants out.
const PAUSE_AFTER_OUTGROWING: Duration = Duration::from_secs(10);

/// What all of a process's models are loaded with.
pub(crate) struct Resources<M> {
    pub(crate) pool: PgPool,
    pub(crate) cache: TenantCache<M>,
    pub(crate) large_loads: Semaphore,
}

/// The sole right to change a tenant's model.
pub struct ModelGuard<M: Model> {
    pub(crate) resources: Arc<Resources<M>>,
    pub(crate) key: Key,
    pub(crate) state: OwnedRwLockWriteGuard<State<M>>,
    /// The threads that its loads run on, if not on all cores.
    pub(crate) threads: Option<Arc<ThreadPool>>,
}

impl<M: Model> ModelGuard<M> {
    /// Where the model stands, unless it has yet to be loaded.
    pub fn position(&self) -> Option<LogPosition> {
        self.state.position
    }

    /// Gives the model to change. It counts as not loaded until [`Self::finish_change`].
    pub fn begin_change(&mut self) -> &mut M {
        self.state.begin_change()
    }

    /// Declares that the model stands at `position`.
    pub fn finish_change(&mut self, position: LogPosition) {
        self.state.position = Some(position);
        self.resources.cache.record(&self.key, self.state.model.heap_bytes(), position);
    }

    /// Like [`Self::finish_change`], after changes that may have been undone. Undoing frees no table, so a
    /// model that is left over the budget is emptied, and loaded afresh when it is next needed.
    pub fn finish_attempt(&mut self, position: LogPosition) {
        if self.state.model.heap_bytes() <= self.budget() {
            return self.finish_change(position);
        }
        self.unload(Duration::ZERO);
    }

    /// Frees the model, and refuses to load it again for the time `pause`.
    fn unload(&mut self, pause: Duration) {
        self.state.clear();
        self.resources.cache.note_emptied(&self.key, pause);
    }

    /// The most memory that a model may take.
    pub fn budget(&self) -> u64 {
        self.resources.cache.budget
    }

    /// Makes room in the memory budget for the tenant to have `size`.
    pub(crate) fn reserve(&self, size: Size) -> Result<()> {
        self.resources.cache.reserve(&self.key, M::estimate(size))
    }

    /// Advances to the head, which is expected to have `size`. `trigger` says why, for metrics.
    pub async fn catch_up(&mut self, size: Size, trigger: &'static str) -> Result<LogPosition> {
        self.reserve(size)?;
        let resources = Arc::clone(&self.resources);
        let held_bytes = self.position().map_or(0, |at| at.size.bytes);
        let is_large = size.bytes.abs_diff(held_bytes) > LARGE_LOAD_BYTES;
        let _permit = if is_large { resources.large_loads.acquire().await.ok() } else { None };
        let mut connection = commonplace_store::acquire(&resources.pool).await?;
        let position = self.catch_up_on(&mut connection).await?;
        METRICS.catch_ups.get_or_create(&[("trigger", trigger)]).inc();
        Ok(position)
    }

    /// Advances to the head as `connection` sees it.
    pub async fn catch_up_on(&mut self, connection: &mut PgConnection) -> Result<LogPosition> {
        let began = Instant::now();
        let (cache, key, mut has_outgrown) = (&self.resources.cache, &self.key, false);
        let mut reserve = |bytes| cache.reserve(key, bytes).inspect_err(|_| has_outgrown = true);
        let allowance = &mut Allowance { reserve: &mut reserve, threads: self.threads.as_deref() };
        let position = advance(&mut self.state, connection, &key.tenant, allowance).await;
        // A finished load is refused only if it is larger than the whole budget. Otherwise it is kept, and
        // idle tenants are evicted for it.
        let bytes = self.state.model.heap_bytes();
        let position = position
            .and_then(|it| if bytes > cache.budget { reserve(bytes).map(|()| it) } else { Ok(it) });
        if has_outgrown {
            self.unload(PAUSE_AFTER_OUTGROWING);
        }
        let position = position?;
        self.finish_change(position);
        self.state.confirmed_at = Some(began);
        Ok(position)
    }
}
