//! The parts of the index in which a filter's documents lie, so that ranking can skip the rest.

use std::ops::Range;

use crate::Index;

/// To start a new range costs about as much as to read the postings of this many documents.
const MIN_GAP: u32 = 64;

/// Ranges of serials, in order. It holds until the index is changed.
pub struct Scope(pub(super) Vec<Range<u32>>);

impl Index {
    /// A scope that holds the documents in `slots`, which must all be in the index, and few others.
    pub fn scope(&self, slots: impl Iterator<Item = u32>) -> Scope {
        let mut serials: Vec<_> = slots.map(|slot| self.serials[slot as usize]).collect();
        serials.sort_unstable();
        let runs = serials.chunk_by(|a, b| b - a <= MIN_GAP);
        Scope(runs.map(|run| run[0]..run[run.len() - 1] + 1).collect())
    }
}
