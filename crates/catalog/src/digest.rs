//! The hash of a set of documents, updated one member at a time.

use std::{collections::BTreeSet, ops::Bound};

use chacha20::{
    ChaCha12Rng,
    rand_core::{Rng, SeedableRng},
};
use jiff::Timestamp;

use crate::{document::Document, groups::tree_bytes, table::Slot};

/// Part of every digest. Raise it when the same documents would compile to anything different.
pub const COMPILER_VERSION: u32 = 2;

const LANES: usize = 1024;

/// LtHash16: each member is expanded to 1,024 lanes of 16 bits, and the set is their sum.
#[derive(Clone)]
pub(crate) struct Digest {
    sum: Box<[u16; LANES]>,
    /// The hash of `sum` as of the last `settle`.
    content: [u8; 32],
    /// When each concept that ever goes stale does so.
    deadlines: BTreeSet<(Timestamp, Slot)>,
}

impl Default for Digest {
    fn default() -> Self {
        let sum = Box::new([0; LANES]);
        let mut digest = Self { sum, content: [0; 32], deadlines: BTreeSet::new() };
        digest.settle();
        digest
    }
}

impl Digest {
    pub(crate) fn add(&mut self, slot: Slot, document: &Document) {
        self.combine(document, u16::wrapping_add);
        self.deadlines.extend(document.compiled().stale_from().map(|time| (time, slot)));
    }

    pub(crate) fn remove(&mut self, slot: Slot, document: &Document) {
        self.combine(document, u16::wrapping_sub);
        if let Some(time) = document.compiled().stale_from() {
            self.deadlines.remove(&(time, slot));
        }
    }

    fn combine(&mut self, document: &Document, operation: impl Fn(u16, u16) -> u16) {
        let mut hasher = blake3::Hasher::new_keyed(document.compiled().fingerprint());
        let member = hasher.update(document.address().as_str().as_bytes()).finalize();
        // BLAKE3 could expand it too, but only with AVX-512 does it make several blocks at once.
        let mut bytes = [0; 2 * LANES];
        ChaCha12Rng::from_seed(member.into()).fill_bytes(&mut bytes);
        for (lane, pair) in self.sum.iter_mut().zip(bytes.as_chunks().0) {
            *lane = operation(*lane, u16::from_le_bytes(*pair));
        }
    }

    pub(crate) fn settle(&mut self) {
        let mut hasher = blake3::Hasher::new();
        hasher.update(self.sum.map(u16::to_le_bytes).as_flattened());
        self.content = hasher.update(&COMPILER_VERSION.to_le_bytes()).finalize().into();
    }

    pub(crate) fn content(&self) -> [u8; 32] {
        self.content
    }

    /// The digest already covers every deadline, so adding the latest one that has passed is enough
    /// to tell which concepts are stale.
    pub(crate) fn snapshot(&self, now: Timestamp) -> [u8; 32] {
        let passed = self.deadlines.range(..=(now, Slot(u32::MAX))).next_back();
        let last = passed.map_or(i128::MIN, |(time, _)| time.as_nanosecond());
        blake3::keyed_hash(&self.content, &last.to_le_bytes()).into()
    }

    /// The concepts that are stale at one of two times and not at the other.
    pub(crate) fn stale_between(&self, a: Timestamp, b: Timestamp) -> impl Iterator<Item = Slot> {
        let [from, to] = [a.min(b), a.max(b)].map(|time| (time, Slot(u32::MAX)));
        self.deadlines.range((Bound::Excluded(from), Bound::Included(to))).map(|&(_, slot)| slot)
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        size_of_val(&*self.sum) + tree_bytes::<(Timestamp, Slot)>(self.deadlines.len())
    }
}
