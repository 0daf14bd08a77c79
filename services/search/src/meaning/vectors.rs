//! A tenant's vectors in memory.
//!
//! They are loaded by the first hybrid read, so a tenant that is searched only by words pays nothing.
//! A commit only marks its documents as stale. A hybrid read cuts those into passages again before it
//! looks at any vector, so it never sees one of text that its revision does not have.

use std::{
    collections::BTreeSet,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
    time::{Duration, Instant},
};

use commonplace_catalog::Slot;
use commonplace_passages::{ModelId, Passage, PassageKey, Vector, VectorIndex, passages};
use commonplace_runtime::{Cost, offload};
use parking_lot::{Mutex, RwLock, RwLockReadGuard, RwLockWriteGuard};
use rayon::prelude::*;

use crate::model::SearchModel;

/// While embed replicas change their model, questions come in both. The vectors of a model are
/// dropped once none has come in it for this long.
const UNUSED_MODEL_LIFETIME: Duration = Duration::from_mins(1);

/// The vectors of each embedding model that is in use, with the time of its last use.
#[derive(Default)]
pub(crate) struct VectorsByModel(Mutex<Vec<(Arc<TenantVectors>, Instant)>>);

/// A copy is made to be changed, so it starts with none.
impl Clone for VectorsByModel {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl VectorsByModel {
    pub(crate) fn get(&self, model: ModelId) -> Option<Arc<TenantVectors>> {
        let (mut all, now) = (self.0.lock(), Instant::now());
        all.retain(|(it, used)| it.model == model || now - *used < UNUSED_MODEL_LIFETIME);
        let (vectors, used) = all.iter_mut().find(|(it, _)| it.model == model)?;
        *used = now;
        Some(Arc::clone(vectors))
    }

    /// Adds `vectors`, unless its model has some by now, and gives those that count.
    pub(crate) fn add(&self, vectors: TenantVectors) -> Arc<TenantVectors> {
        let mut all = self.0.lock();
        let place = all.iter().position(|(it, _)| it.model == vectors.model).unwrap_or_else(|| {
            all.push((Arc::new(vectors), Instant::now()));
            all.len() - 1
        });
        Arc::clone(&all[place].0)
    }

    pub(crate) fn remove(&self, model: ModelId) {
        self.0.lock().retain(|(it, _)| it.model != model);
    }

    /// Whether `vectors` follow this tenant's model, and not one that it has replaced.
    pub(crate) fn contains(&self, vectors: &Arc<TenantVectors>) -> bool {
        self.0.lock().iter().any(|(it, _)| Arc::ptr_eq(it, vectors))
    }

    /// Whether any model's stored vectors have been read once.
    pub(crate) fn have_been_loaded(&self) -> bool {
        self.0.lock().iter().any(|(it, _)| it.has_been_loaded.load(Ordering::Relaxed))
    }

    /// Whether every passage is known to have its vector here.
    pub(crate) fn are_complete(&self) -> bool {
        let all = self.0.lock();
        !all.is_empty() && all.iter().all(|(it, _)| it.is_complete())
    }

    /// Notes that the document at `slot` was written or removed.
    pub(crate) fn mark_stale(&mut self, slot: Slot) {
        for (vectors, _) in self.0.get_mut() {
            vectors.stale.lock().insert(slot);
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.0.lock().iter().map(|(it, _)| it.heap_bytes.load(Ordering::Relaxed)).sum()
    }
}

/// The vectors of one embedding model.
pub(crate) struct TenantVectors {
    pub(super) model: ModelId,
    /// The documents that have changed since they were cut. Slots leave it only under the write lock of `index`.
    stale: Mutex<BTreeSet<Slot>>,
    index: RwLock<VectorIndex>,
    heap_bytes: AtomicUsize,
    /// The keys of new passages, oldest first, that Postgres has not been asked for yet.
    pub(super) unasked: Mutex<Vec<PassageKey>>,
    /// Held by the one read that is loading vectors.
    pub(super) loaded: tokio::sync::Mutex<Loaded>,
    pub(super) has_been_loaded: AtomicBool,
}

/// How far the stored vectors have been read.
#[derive(Default)]
pub(super) struct Loaded {
    pub(super) serial: i64,
    /// When the last complete load began.
    pub(super) began: Option<Instant>,
}

impl TenantVectors {
    /// It has no vector yet, and all the documents of `tenant` are stale.
    pub(crate) fn new(model: ModelId, index: VectorIndex, tenant: &SearchModel) -> Self {
        Self {
            model,
            has_been_loaded: AtomicBool::new(false),
            stale: Mutex::new((0..tenant.catalog.slot_count() as u32).map(Slot).collect()),
            index: RwLock::new(index),
            heap_bytes: AtomicUsize::new(0),
            unasked: Mutex::default(),
            loaded: tokio::sync::Mutex::default(),
        }
    }

    pub(super) fn is_complete(&self) -> bool {
        !self.has_stale() && self.index.try_read().is_some_and(|index| index.pending() == 0)
    }

    pub(crate) fn has_stale(&self) -> bool {
        !self.stale.lock().is_empty()
    }

    /// Cuts stale documents of `tenant`, whose name is `name`, until none is left or `limit` is spent.
    pub(crate) fn cut_stale(&self, name: &str, tenant: &SearchModel, limit: Cost) {
        let mut index = self.write();
        let (mut slots, mut cost) = (Vec::new(), Cost::default());
        while cost < limit
            && let Some(slot) = self.stale.lock().pop_first()
        {
            let bytes = tenant.catalog.document_at(slot).map_or(0, |document| document.bytes());
            cost = cost + Cost::documents(1) + Cost::text(bytes as usize);
            slots.push(slot);
        }
        let cut = |&slot: &Slot| {
            let concept = tenant.catalog.readable(slot);
            let all =
                concept.map(|it| passages(it.compiled(), &tenant.body(it))).unwrap_or_default();
            let keyed = |Passage { chars, text }| (PassageKey::of(self.model, name, &text), chars);
            all.into_iter().map(keyed).collect()
        };
        offload(cost, || {
            let documents: Vec<_> = if cost.is_large() {
                slots.par_iter().map(cut).collect()
            } else {
                slots.iter().map(cut).collect()
            };
            let lacking =
                slots.iter().zip(documents).flat_map(|(slot, it)| index.set_document(slot.0, it));
            let lacking: Vec<_> = lacking.collect();
            self.unasked.lock().extend(lacking);
        });
        self.heap_bytes.store(index.heap_bytes(), Ordering::Relaxed);
    }

    pub(crate) fn insert(&self, vectors: Vec<(PassageKey, Vector)>) {
        let mut index = self.write();
        vectors.iter().for_each(|(key, vector)| index.insert(*key, vector));
    }

    /// A slow read may hold the lock for long, so any wait for it is off the serving threads.
    pub(crate) fn read(&self) -> RwLockReadGuard<'_, VectorIndex> {
        self.index.try_read().unwrap_or_else(|| offload(Cost::UNBOUNDED, || self.index.read()))
    }

    fn write(&self) -> RwLockWriteGuard<'_, VectorIndex> {
        self.index.try_write().unwrap_or_else(|| offload(Cost::UNBOUNDED, || self.index.write()))
    }
}
