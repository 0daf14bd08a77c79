//! The models in memory, kept within a budget.

use std::{sync::Arc, time::Instant};

use commonplace_runtime::{Error, Result, metrics::METRICS};
use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::RwLock;

use crate::{CommitEvent, Model, RevisionId, follow::State};

/// What even an empty model is charged.
const MIN_WEIGHT: u64 = 8 << 10;

/// Which model of which tenant.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    pub(crate) tenant: Arc<str>,
    pub(crate) past: Option<PastKey>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct PastKey {
    pub(crate) revision: RevisionId,
    /// The latest redaction when the model was made; a later one makes it unusable.
    pub(crate) redaction: Option<RevisionId>,
}

impl Key {
    pub(crate) fn present(tenant: Arc<str>) -> Self {
        Self { tenant, past: None }
    }
}

pub(crate) type Shared<M> = Arc<RwLock<State<M>>>;

struct CachedModel<M> {
    state: Shared<M>,
    weight: u64,
    last_read: Instant,
    redaction: Option<RevisionId>,
    /// The newest event that a waiting refresh has yet to act on.
    announced: Option<(CommitEvent, Instant)>,
}

pub(crate) struct TenantCache<M> {
    budget: u64,
    table: Mutex<Table<M>>,
}

#[derive(Default)]
struct Table<M> {
    cache: HashMap<Key, CachedModel<M>>,
    weight: u64,
}

impl<M: Model> TenantCache<M> {
    pub(crate) fn new(budget: u64) -> Self {
        METRICS.tenant_memory_budget_bytes.set(budget.cast_signed());
        Self { budget, table: Mutex::default() }
    }

    /// The model for `key`, which is not evicted while the handle lives.
    pub(crate) fn get(&self, key: &Key) -> Shared<M> {
        let mut table = self.table.lock();
        let cached = table.entry(key);
        cached.last_read = Instant::now();
        Arc::clone(&cached.state)
    }

    /// Notes an event. Gives the model if it should be refreshed and no refresh is waiting yet.
    ///
    /// A tenant that is not in memory is loaded ahead of any read only while memory is plentiful,
    /// so that tenants still divide among replicas.
    pub(crate) fn announce(&self, key: &Key, announcement: CommitEvent) -> Option<Shared<M>> {
        let mut table = self.table.lock();
        let plentiful =
            table.weight.saturating_add(M::estimate(announcement.size)) < self.budget / 4;
        if !plentiful && !table.cache.contains_key(key) {
            return None;
        }
        let cached = table.entry(key);
        let waiting = cached.announced.replace((announcement, Instant::now())).is_some();
        (!waiting).then(|| Arc::clone(&cached.state))
    }

    pub(crate) fn take_announced(&self, key: &Key) -> Option<(CommitEvent, Instant)> {
        self.table.lock().cache.get_mut(key)?.announced.take()
    }

    /// Charges `key` at least `weight`, evicting idle models to make room, or refuses.
    pub(crate) fn reserve(&self, key: &Key, weight: u64) -> Result<()> {
        let mut table = self.table.lock();
        let more = weight.max(MIN_WEIGHT).saturating_sub(table.entry(key).weight);
        // The past gets at most half, so that reading it cannot push out the present.
        let fits = more == 0
            || (key.past.is_none() || table.make_room(more, self.budget / 2, is_past))
                && table.make_room(more, self.budget, |_| true);
        if !fits {
            METRICS.refused("memory");
            return Err(Error::overloaded("this replica has no memory free for the tenant"));
        }
        let weight = table.entry(key).weight + more;
        table.charge(key, weight);
        Ok(())
    }

    /// Charges `key` what its model turned out to hold, and forgets pasts that `redaction` voids.
    pub(crate) fn record_size(&self, key: &Key, weight: u64, redaction: Option<RevisionId>) {
        let mut table = self.table.lock();
        table.charge(key, weight.max(MIN_WEIGHT));
        if key.past.is_none()
            && std::mem::replace(&mut table.entry(key).redaction, redaction) != redaction
        {
            let pasts = table.cache.keys().filter(|it| is_past(it) && it.tenant == key.tenant);
            let pasts = pasts.cloned().collect();
            table.remove(pasts);
        }
        table.make_room(0, self.budget, |_| true);
    }
}

fn is_past(key: &Key) -> bool {
    key.past.is_some()
}

impl<M: Model> Table<M> {
    fn entry(&mut self, key: &Key) -> &mut CachedModel<M> {
        self.cache.entry(key.clone()).or_insert_with(|| CachedModel {
            state: Shared::default(),
            weight: 0,
            last_read: Instant::now(),
            redaction: None,
            announced: None,
        })
    }

    fn charge(&mut self, key: &Key, weight: u64) {
        let before = std::mem::replace(&mut self.entry(key).weight, weight);
        self.weight = self.weight - before + weight;
        self.publish();
    }

    /// Evicts the idle models among `counted`, least recently read first, until those that are
    /// left and `more` fit in `limit`. Evicts nothing if that would not be enough.
    fn make_room(&mut self, more: u64, limit: u64, counted: fn(&Key) -> bool) -> bool {
        if self.weight.saturating_add(more) <= limit {
            return true;
        }
        let (mut weight, mut idle) = (more, Vec::new());
        for (key, cached) in self.cache.iter().filter(|(key, _)| counted(key)) {
            weight = weight.saturating_add(cached.weight);
            if Arc::strong_count(&cached.state) == 1 {
                idle.push((cached.last_read, cached.weight, key));
            }
        }
        idle.sort_unstable_by_key(|&(last_read, ..)| last_read);
        let mut evicted = Vec::new();
        for (_, freed, key) in idle {
            if weight <= limit {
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
        let gone: Vec<_> = keys.iter().filter_map(|key| self.cache.remove(key)).collect();
        self.weight -= gone.iter().map(|cached| cached.weight).sum::<u64>();
        self.publish();
        // Freeing a large model takes too long to do under the lock.
        tokio::task::spawn_blocking(|| drop(gone));
    }

    fn publish(&self) {
        METRICS.tenants_resident.set(self.cache.len() as i64);
        METRICS.tenant_memory_bytes.set(self.weight.cast_signed());
    }
}
