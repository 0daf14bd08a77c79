//! The vectors of one tenant's passages under one model, and which passages still lack theirs.

use std::{cmp::Ordering, collections::BTreeSet, ops::Range};

use foldhash::HashMap;

use crate::{key::PassageKey, rows::Rows, vector::Vector};

/// The row of a passage that has no vector yet.
const PENDING: u32 = u32::MAX;

/// A document is a dense `u32` slot chosen by the caller. Answers depend only on which passages and
/// vectors the index holds, never on how they got there.
#[derive(Debug)]
pub struct VectorIndex {
    rows: Rows,
    /// By slot.
    documents: Vec<Box<[Entry]>>,
    passages: usize,
    /// The key of each passage without a vector, with its slot and its place in the document.
    pending: BTreeSet<(PassageKey, u32, u32)>,
}

#[derive(Debug)]
struct Entry {
    key: PassageKey,
    chars: Range<u32>,
    row: u32,
}

/// The passage of a document that is nearest to a query. It holds until the index is changed.
#[derive(Clone, Copy, Debug)]
pub struct Nearest {
    pub slot: u32,
    pub cosine: f32,
    row: u32,
}

/// How near one passage is to a query.
#[derive(Clone, Debug, PartialEq)]
pub struct PassageSimilarity {
    /// Where the passage lies in the body. It is empty for the frontmatter.
    pub chars: Range<u32>,
    /// `None` while the passage has no vector.
    pub cosine: Option<f32>,
}

impl VectorIndex {
    /// An empty index for vectors of this length, which must not be 0.
    pub fn new(dimensions: usize) -> Self {
        let rows = Rows::new(dimensions);
        Self { rows, documents: Vec::new(), passages: 0, pending: BTreeSet::new() }
    }

    /// Makes `passages` those of the document at `slot`; none removes it. Passages that it had before
    /// keep their vectors. Gives the keys of the others.
    pub fn set_document(
        &mut self,
        slot: u32,
        passages: Vec<(PassageKey, Range<u32>)>,
    ) -> Vec<PassageKey> {
        if self.documents.len() <= slot as usize {
            self.documents.resize_with(slot as usize + 1, Box::default);
        }
        let old = std::mem::take(&mut self.documents[slot as usize]);
        self.passages = self.passages - old.len() + passages.len();
        let mut old_rows = HashMap::<PassageKey, Vec<u32>>::default();
        for (place, entry) in (0..).zip(old) {
            if entry.row == PENDING {
                self.pending.remove(&(entry.key, slot, place));
            } else {
                old_rows.entry(entry.key).or_default().push(entry.row);
            }
        }

        let (mut entries, mut lacking) = (Vec::with_capacity(passages.len()), Vec::new());
        for (place, (key, chars)) in (0..).zip(passages) {
            let row = old_rows.get_mut(&key).and_then(Vec::pop).unwrap_or(PENDING);
            if row == PENDING {
                self.pending.insert((key, slot, place));
                lacking.push(key);
            }
            entries.push(Entry { key, chars, row });
        }
        self.documents[slot as usize] = entries.into();
        old_rows.into_values().flatten().for_each(|row| self.rows.remove(row));
        lacking
    }

    /// Gives `vector` to each passage with this key that has none. One of another length is ignored.
    pub fn insert(&mut self, key: PassageKey, vector: &Vector) {
        if vector.as_bytes().len() != self.rows.dimensions() {
            return;
        }
        let with_key = (key, 0, 0)..=(key, u32::MAX, u32::MAX);
        for (_, slot, place) in self.pending.extract_if(with_key, |_| true) {
            self.documents[slot as usize][place as usize].row = self.rows.insert(slot, vector);
        }
    }

    /// Whether a passage with this key has no vector.
    pub fn lacks(&self, key: PassageKey) -> bool {
        self.pending.range((key, 0, 0)..).next().is_some_and(|&(found, ..)| found == key)
    }

    /// How many passages have no vector.
    pub fn pending(&self) -> usize {
        self.pending.len()
    }

    /// How many passages there are.
    pub fn passages(&self) -> usize {
        self.passages
    }

    /// How many passages the document at `slot` has.
    pub fn passage_count(&self, slot: u32) -> usize {
        self.entries(slot).len()
    }

    /// The memory that each passage takes.
    pub fn passage_bytes(&self) -> usize {
        self.rows.row_bytes() + size_of::<Entry>()
    }

    /// The memory that it takes once every passage has its vector.
    pub fn heap_bytes(&self) -> usize {
        self.rows.len().max(self.passages) * self.passage_bytes()
            + self.documents.len() * size_of::<Box<[Entry]>>()
    }

    /// The accepted documents that hold about the `passages` nearest to `query`, by slot.
    pub fn scan(
        &self,
        query: &Vector,
        passages: usize,
        accept: impl Fn(u32) -> bool + Sync,
    ) -> Vec<Nearest> {
        let candidates = self.rows.candidates(query, passages, accept).into_iter();
        let mut found: Vec<_> =
            candidates.map(|(row, slot)| self.measure(slot, row, query)).collect();
        found.sort_unstable_by(|a, b| a.slot.cmp(&b.slot).then_with(|| self.nearest_first(a, b)));
        found.dedup_by_key(|nearest| nearest.slot);
        found
    }

    /// `None` if no passage of the document at `slot` has a vector.
    pub fn nearest_in(&self, slot: u32, query: &Vector) -> Option<Nearest> {
        let embedded = self.entries(slot).iter().filter(|entry| entry.row != PENDING);
        embedded
            .map(|entry| self.measure(slot, entry.row, query))
            .min_by(|a, b| self.nearest_first(a, b))
    }

    /// The cosine of the same passage with another query.
    pub fn cosine(&self, passage: Nearest, query: &Vector) -> f32 {
        self.rows.cosine(passage.row, query)
    }

    /// `query`, plus `weight` times the mean of `passages`.
    pub fn moved_towards(&self, query: &Vector, passages: &[Nearest], weight: f32) -> Vector {
        let mut sum = vec![0.0; self.rows.dimensions()];
        let each = weight / passages.len() as f32;
        let others = passages.iter().map(|passage| (self.rows.vector(passage.row), each));
        for (vector, weight) in [(query.clone(), 1.0)].into_iter().chain(others) {
            for (sum, byte) in sum.iter_mut().zip(vector.as_bytes()) {
                *sum += f32::from(byte.cast_signed()) * vector.scale * weight;
            }
        }
        Vector::quantize(&sum)
    }

    /// Each passage of the document at `slot`, in order.
    pub fn similarities(
        &self,
        slot: u32,
        query: &Vector,
    ) -> impl Iterator<Item = PassageSimilarity> {
        self.entries(slot).iter().map(move |entry| PassageSimilarity {
            chars: entry.chars.clone(),
            cosine: (entry.row != PENDING).then(|| self.rows.cosine(entry.row, query)),
        })
    }

    fn measure(&self, slot: u32, row: u32, query: &Vector) -> Nearest {
        Nearest { slot, cosine: self.rows.cosine(row, query), row }
    }

    /// Equally near passages are ordered by their vectors, since their rows differ between replicas.
    fn nearest_first(&self, a: &Nearest, b: &Nearest) -> Ordering {
        b.cosine
            .total_cmp(&a.cosine)
            .then_with(|| self.rows.get(a.row).0.cmp(self.rows.get(b.row).0))
    }

    fn entries(&self, slot: u32) -> &[Entry] {
        self.documents.get(slot as usize).map_or(&[], |entries| entries)
    }
}
