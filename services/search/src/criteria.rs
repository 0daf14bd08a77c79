//! The parts of a filter that depend on one version of one document, and a cache of what they said.
//!
//! Ranking asks a filter about thousands of documents, and each answer takes several cache misses. Agents use
//! the same few filters again and again, so the answers are kept until their document changes.

use std::{
    collections::{BTreeSet, VecDeque},
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU8, AtomicUsize, Ordering},
    },
};

use commonplace_catalog::{Concept, Slot};
use commonplace_index::Scope;
use commonplace_types::{is_author, nfc};
use parking_lot::Mutex;

const CACHED_FILTERS: usize = 16;
const UNKNOWN: u8 = 0;
const PASSES: u8 = 1;
const FAILS: u8 = 2;

/// What a document must have, written as compiled fields are.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Criteria {
    pub(crate) bundle: Option<String>,
    pub(crate) path: Option<String>,
    pub(crate) kind: Option<String>,
    pub(crate) tags: BTreeSet<String>,
    pub(crate) fields: BTreeSet<(String, String)>,
    pub(crate) author: Option<String>,
}

impl Criteria {
    pub(crate) fn are_met_by(&self, concept: Concept<'_>) -> bool {
        let Self { bundle, path, kind, tags, fields, author } = self;
        let (address, compiled) = (concept.address(), concept.compiled());
        let is_by = |name| concept.stamp().is_some_and(|stamp| is_author(&stamp.author, name));
        bundle.as_ref().is_none_or(|bundle| address.bundle() == bundle)
            && path.as_ref().is_none_or(|prefix| nfc(address.path()).starts_with(prefix))
            && kind.as_ref().is_none_or(|kind| compiled.kind() == kind)
            && tags.iter().all(|wanted| compiled.tags().any(|tag| is_within(tag, wanted)))
            && fields.iter().all(|(key, value)| compiled.has_field(key, value))
            && author.as_deref().is_none_or(is_by)
    }
}

/// Whether `tag` is `wanted`, or nested in it as `supplies/clay` is in `supplies`.
fn is_within(tag: &str, wanted: &str) -> bool {
    tag.strip_prefix(wanted).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Some criteria, and for each slot whether its document meets them, as far as that has been asked.
pub(crate) struct Verdicts {
    pub(crate) criteria: Criteria,
    by_slot: Vec<AtomicU8>,
    /// How often it has been used since the model last changed.
    pub(crate) uses: AtomicUsize,
    /// Where in the index the documents that pass are. It is worked out once the filter has been used often.
    pub(crate) scope: OnceLock<Scope>,
}

impl Verdicts {
    /// The verdict on `slot`. `judge` gives it if it is not known yet.
    #[inline]
    pub(crate) fn get(&self, slot: Slot, judge: impl FnOnce(&Criteria) -> bool) -> bool {
        let verdict = &self.by_slot[slot.index()];
        match verdict.load(Ordering::Relaxed) {
            UNKNOWN => {
                let passes = judge(&self.criteria);
                verdict.store(if passes { PASSES } else { FAILS }, Ordering::Relaxed);
                passes
            }
            known => known == PASSES,
        }
    }
}

/// The verdicts of the filters that were used last, latest first.
#[derive(Default)]
pub(crate) struct VerdictCache(Mutex<VecDeque<Arc<Verdicts>>>);

/// A copy is made to be changed, so it starts with none.
impl Clone for VerdictCache {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl VerdictCache {
    /// The verdicts of `criteria`, in a model with this many slots.
    pub(crate) fn get(&self, criteria: Criteria, slots: usize) -> Arc<Verdicts> {
        let mut all = self.0.lock();
        let known = all.iter().position(|it| it.criteria == criteria).and_then(|at| all.remove(at));
        let verdicts = known.unwrap_or_else(|| {
            let by_slot = (0..slots).map(|_| AtomicU8::new(UNKNOWN)).collect();
            Arc::new(Verdicts {
                criteria,
                by_slot,
                uses: AtomicUsize::new(0),
                scope: OnceLock::new(),
            })
        });
        all.truncate(CACHED_FILTERS - 1);
        all.push_front(Arc::clone(&verdicts));
        verdicts
    }

    /// Prepares for a change of the model, which then has this many slots. No read holds any verdicts meanwhile.
    pub(crate) fn prepare_change(&mut self, slots: usize) {
        let grow = |it: &mut Verdicts| {
            it.by_slot.resize_with(slots, || AtomicU8::new(UNKNOWN));
            (it.uses, it.scope) = Default::default();
        };
        self.0.get_mut().retain_mut(|verdicts| Arc::get_mut(verdicts).map(grow).is_some());
    }

    /// Notes that `slot` has a new document, or a new version.
    pub(crate) fn forget(&mut self, slot: Slot) {
        for verdicts in self.0.get_mut() {
            verdicts.by_slot[slot.index()].store(UNKNOWN, Ordering::Relaxed);
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.0.lock().iter().map(|verdicts| verdicts.by_slot.capacity()).sum()
    }
}
