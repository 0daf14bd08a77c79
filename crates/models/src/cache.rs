//! The models in memory, kept within a budget by evicting the least recently read.

use std::{
    cmp::Reverse,
    sync::Arc,
    time::{Duration, Instant},
};

use commonplace_runtime::metrics::METRICS;
use commonplace_store::{LogPosition, Size};
use commonplace_types::{Error, Result, RevisionId, TenantName};
use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::RwLock;

use crate::{events::CommitEvent, model::Model, state::State};

/// The bytes that even an empty model is charged.
const MIN_WEIGHT: u64 = 8 << 10;
/// An eviction may free this part of the budget beyond what it must.
const EXTRA_EVICTED_PART: u64 = 64;

/// Which model of which tenant.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    pub(crate) tenant: TenantName,
    pub(crate) past: Option<PastKey>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct PastKey {
    pub(crate) revision: RevisionId,
    /// The latest redaction when the model was made; a later one makes it unusable.
    pub(crate) redaction: Option<RevisionId>,
}

impl Key {
    pub(crate) fn present(tenant: TenantName) -> Self {
        Self { tenant, past: None }
    }
}

pub(crate) type SharedState<M> = Arc<RwLock<State<M>>>;

struct CachedModel<M> {
    state: SharedState<M>,
    weight: u64,
    last_read: Instant,
    /// Where the model last stood.
    position: Option<LogPosition>,
    /// The newest event that a waiting refresh has yet to act on.
    pending_event: Option<(CommitEvent, Instant)>,
    /// No event is followed before this.
    rests_until: Instant,
    /// No load is begun before this.
    refused_until: Instant,
}

/// A model's *weight* is the bytes that it is charged. It is *idle* while no request holds it.
pub(crate) struct TenantCache<M> {
    pub(crate) budget: u64,
    table: Mutex<Table<M>>,
}

#[derive(Default)]
struct Table<M> {
    models: HashMap<Key, CachedModel<M>>,
    weight: u64,
}

impl<M: Model> TenantCache<M> {
    pub(crate) fn new(budget: u64) -> Self {
        METRICS.tenant_memory_budget_bytes.set(budget.cast_signed());
        Self { budget, table: Mutex::default() }
    }

    /// The model for `key`, which is not evicted while the handle lives.
    pub(crate) fn get(&self, key: &Key) -> SharedState<M> {
        let mut table = self.table.lock();
        let cached = table.entry(key);
        cached.last_read = Instant::now();
        Arc::clone(&cached.state)
    }

    /// Notes an event. Gives the model, and when it should be refreshed, unless it should not be or a
    /// refresh is waiting.
    ///
    /// A tenant that is not in memory is loaded ahead of any read only while memory is plentiful,
    /// so that tenants still divide among replicas.
    pub(crate) fn note_event(
        &self,
        key: &Key,
        event: CommitEvent,
    ) -> Option<(SharedState<M>, Instant)> {
        let mut table = self.table.lock();
        let is_plentiful = table.weight.saturating_add(M::estimate(event.size)) < self.budget / 4;
        if !is_plentiful && !table.models.contains_key(key) {
            return None;
        }
        let cached = table.entry(key);
        let waiting = cached.pending_event.replace((event, Instant::now())).is_some();
        (!waiting).then(|| (Arc::clone(&cached.state), cached.rests_until))
    }

    pub(crate) fn take_event(&self, key: &Key) -> Option<(CommitEvent, Instant)> {
        self.table.lock().models.get_mut(key)?.pending_event.take()
    }

    /// Puts off the next refresh of `key` by `time`.
    pub(crate) fn rest(&self, key: &Key, time: Duration) {
        self.table.lock().entry(key).rests_until = Instant::now() + time;
    }

    /// The size that the tenant had when its model last stood still. It is zero if there is no model.
    pub(crate) fn size_held(&self, key: &Key) -> Size {
        let table = self.table.lock();
        table.models.get(key).and_then(|it| it.position).map(|it| it.size).unwrap_or_default()
    }

    /// The tenants whose present is loaded, the most recently read first.
    pub(crate) fn present_tenants(&self) -> Vec<(TenantName, Size)> {
        let table = self.table.lock();
        let mut loaded: Vec<_> = table.models.iter().filter(|(key, _)| !is_past(key)).collect();
        loaded.sort_unstable_by_key(|(_, cached)| Reverse(cached.last_read));
        let describe =
            |(key, it): (&Key, &CachedModel<M>)| Some((key.tenant.clone(), it.position?.size));
        loaded.into_iter().filter_map(describe).collect()
    }

    /// Whether `weight` more would fit without evicting anything.
    pub(crate) fn has_room(&self, weight: u64) -> bool {
        self.table.lock().weight.saturating_add(weight) <= self.budget
    }

    /// Notes that the model of `key` has been emptied, and refuses to load it for the time `pause`.
    pub(crate) fn note_emptied(&self, key: &Key, pause: Duration) {
        let mut table = self.table.lock();
        table.charge(key, MIN_WEIGHT);
        let cached = table.entry(key);
        (cached.position, cached.refused_until) = (None, Instant::now() + pause);
    }

    /// Charges `key` at least `weight`, evicting idle models to make room, or refuses.
    pub(crate) fn reserve(&self, key: &Key, weight: u64) -> Result<()> {
        let mut table = self.table.lock();
        let more = weight.max(MIN_WEIGHT).saturating_sub(table.entry(key).weight);
        // The past gets at most half, so that reading it cannot push out the present.
        let fits = more == 0
            || table.entry(key).refused_until <= Instant::now()
                && (key.past.is_none() || table.evict_to_fit(more, self.budget / 2, is_past))
                && table.evict_to_fit(more, self.budget, |_| true);
        if !fits {
            METRICS.refused("memory");
            return Err(Error::overloaded("this replica has no memory free for the tenant"));
        }
        let weight = table.entry(key).weight + more;
        table.charge(key, weight);
        Ok(())
    }

    /// Charges `key` what its model turned out to hold at `position`. After a redaction this drops
    /// the tenant's past models, which may hold the erased text.
    pub(crate) fn record(&self, key: &Key, weight: u64, position: LogPosition) {
        let mut table = self.table.lock();
        table.charge(key, weight.max(MIN_WEIGHT));
        let before = table.entry(key).position.replace(position);
        if key.past.is_none() && before.and_then(|it| it.redaction) != position.redaction {
            let pasts = table.models.keys().filter(|it| is_past(it) && it.tenant == key.tenant);
            let pasts = pasts.cloned().collect();
            table.remove(pasts);
        }
        table.evict_to_fit(0, self.budget, |_| true);
    }

    /// Each loaded model, with the incarnation of the tenant that it was loaded from.
    pub(crate) fn incarnations(&self) -> Vec<(Key, i64)> {
        let table = self.table.lock();
        let loaded = table.models.iter();
        loaded.filter_map(|(key, cached)| Some((key.clone(), cached.incarnation()?))).collect()
    }

    /// Drops those of `models` that are idle, and still of the given incarnation.
    pub(crate) fn remove_idle(&self, mut models: Vec<(Key, i64)>) {
        let mut table = self.table.lock();
        models.retain(|(key, incarnation)| {
            let cached = table.models.get(key);
            cached.is_some_and(|it| it.is_idle() && it.incarnation() == Some(*incarnation))
        });
        table.remove(models.into_iter().map(|(key, _)| key).collect());
    }
}

impl<M> CachedModel<M> {
    fn is_idle(&self) -> bool {
        Arc::strong_count(&self.state) == 1
    }

    fn incarnation(&self) -> Option<i64> {
        self.position?.incarnation
    }
}

fn is_past(key: &Key) -> bool {
    key.past.is_some()
}

impl<M: Model> Table<M> {
    fn entry(&mut self, key: &Key) -> &mut CachedModel<M> {
        self.models.entry(key.clone()).or_insert_with(|| CachedModel {
            state: SharedState::default(),
            weight: 0,
            last_read: Instant::now(),
            position: None,
            pending_event: None,
            rests_until: Instant::now(),
            refused_until: Instant::now(),
        })
    }

    fn charge(&mut self, key: &Key, weight: u64) {
        let before = std::mem::replace(&mut self.entry(key).weight, weight);
        self.weight = self.weight - before + weight;
        self.update_metrics();
    }

    /// Evicts the idle models among `counted`, least recently read first, until those that are
    /// left and `more` fit in `limit`. Evicts nothing if that would not be enough.
    fn evict_to_fit(&mut self, more: u64, limit: u64, counted: fn(&Key) -> bool) -> bool {
        if self.weight.saturating_add(more) <= limit {
            return true;
        }
        let (mut weight, mut idle) = (more, Vec::new());
        for (key, cached) in self.models.iter().filter(|(key, _)| counted(key)) {
            weight = weight.saturating_add(cached.weight);
            if cached.is_idle() {
                idle.push((cached.last_read, cached.weight, key));
            }
        }
        idle.sort_unstable_by_key(|&(last_read, ..)| last_read);
        let mut evicted = Vec::new();
        for (_, freed, key) in idle {
            // Evicting a few more small models than needed saves sorting them all again for the next load.
            if weight <= limit && weight - freed < limit - limit / EXTRA_EVICTED_PART {
                break;
            }
            weight -= freed;
            evicted.push(key.clone());
        }
        if weight > limit {
            return false;
        }
        METRICS.evictions.inc_by(evicted.len() as u64);
        self.remove(evicted);
        true
    }

    fn remove(&mut self, keys: Vec<Key>) {
        let gone: Vec<_> = keys.iter().filter_map(|key| self.models.remove(key)).collect();
        self.weight -= gone.iter().map(|cached| cached.weight).sum::<u64>();
        self.update_metrics();
        // Freeing a large model takes too long to do under the lock.
        tokio::task::spawn_blocking(|| drop(gone));
    }

    fn update_metrics(&self) {
        METRICS.tenants_resident.set(self.models.len() as i64);
        METRICS.tenant_memory_bytes.set(self.weight.cast_signed());
    }
}

#[cfg(test)]
mod tests;
