//! Sets of engrams: as a segment stores them, and as a search intersects them.

use std::ops::Range;

/// The first byte of a stored set. Then come little-endian `u16` offsets, or `u64` blocks of bits.
const LIST: u8 = 0;
const BITMAP: u8 = 1;

/// What the offsets of a segment count from. It is a multiple of 64, so that the blocks of all
/// bitmaps line up.
pub(super) fn origin(start: i64) -> i64 {
    start & !63
}

/// Stores ascending offsets in the shorter of the two forms.
pub(super) fn encode(offsets: &[u16]) -> Vec<u8> {
    let bitmap_bytes = offsets.last().map_or(0, |&last| (usize::from(last) / 64 + 1) * 8);
    if offsets.len() * 2 <= bitmap_bytes {
        return [LIST].into_iter().chain(offsets.iter().flat_map(|at| at.to_le_bytes())).collect();
    }
    let mut stored = vec![0; 1 + bitmap_bytes];
    stored[0] = BITMAP;
    for &offset in offsets {
        stored[1 + usize::from(offset) / 8] |= 1 << (offset % 8);
    }
    stored
}

/// The engrams of one range of `seq` that may still match.
pub(super) struct Candidates {
    origin: i64,
    blocks: Vec<u64>,
}

impl Candidates {
    /// Every engram of a range, which must not be empty.
    pub(super) fn all(seqs: Range<i64>) -> Self {
        let origin = origin(seqs.start);
        let last = (seqs.end - 1 - origin) as usize;
        let mut blocks = vec![u64::MAX; last / 64 + 1];
        blocks[0] &= u64::MAX << (seqs.start - origin);
        blocks[last / 64] &= u64::MAX >> (63 - last % 64);
        Self { origin, blocks }
    }

    /// Keeps those that are in one of `sets`, each of which comes with its segment's start.
    pub(super) fn keep(&mut self, sets: &[(i64, Vec<u8>)]) {
        let mut kept = vec![0; self.blocks.len()];
        for (start, stored) in sets {
            // A segment may reach past either end of the range.
            let shift = (origin(*start) - self.origin) as isize / 64;
            let mut add = |block: usize, bits: u64| {
                if let Some(at) = block.checked_add_signed(shift).filter(|&at| at < kept.len()) {
                    kept[at] |= bits & self.blocks[at];
                }
            };
            if let [BITMAP, blocks @ ..] = stored.as_slice() {
                for (block, bits) in blocks.as_chunks().0.iter().enumerate() {
                    add(block, u64::from_le_bytes(*bits));
                }
            } else if let [LIST, offsets @ ..] = stored.as_slice() {
                for offset in offsets.as_chunks().0 {
                    let offset = usize::from(u16::from_le_bytes(*offset));
                    add(offset / 64, 1 << (offset % 64));
                }
            }
        }
        self.blocks = kept;
    }

    pub(super) fn count(&self) -> usize {
        self.blocks.iter().map(|bits| bits.count_ones() as usize).sum()
    }

    /// A range that holds them all, unless there are none.
    pub(super) fn span(&self) -> Option<Range<i64>> {
        let first = self.blocks.iter().position(|&bits| bits != 0)? as i64;
        let last = self.blocks.iter().rposition(|&bits| bits != 0)? as i64;
        Some(self.origin + first * 64..self.origin + (last + 1) * 64)
    }

    pub(super) fn newest_first(&self) -> NewestFirst<'_> {
        NewestFirst { origin: self.origin, earlier: &self.blocks, bits: 0 }
    }
}

/// The `seq` of each candidate, descending.
pub(super) struct NewestFirst<'c> {
    origin: i64,
    earlier: &'c [u64],
    /// What remains of the block that follows `earlier`.
    bits: u64,
}

impl Iterator for NewestFirst<'_> {
    type Item = i64;

    fn next(&mut self) -> Option<i64> {
        while self.bits == 0 {
            self.bits = *self.earlier.split_off_last()?;
        }
        let bit = self.bits.ilog2();
        self.bits ^= 1 << bit;
        Some(self.origin + self.earlier.len() as i64 * 64 + i64::from(bit))
    }
}
