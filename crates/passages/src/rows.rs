//! Vectors in memory, laid out for scanning.
//!
//! A scan reads only each vector's signs, a sixth of its size. The number of signs in which two
//! vectors differ, their Hamming distance, is a rough measure of the angle between them.

use multiversion::multiversion;
use rayon::prelude::*;

use crate::{packed, vector::Vector};

/// Rows are allocated a page at a time, so that growing never copies or doubles a large array.
const PAGE_ROWS: usize = 8192;
/// One core takes about half a millisecond to fetch these from memory, so a larger scan uses all cores.
const PAGES_PER_CORE: usize = 9;
/// The limit on the distance is tightened after each block of this many rows.
const BLOCK_ROWS: usize = 2048;
/// A block is read at this many places in turn, which keeps more loads from memory in flight.
const STREAMS: usize = 4;
/// The signs of this many rows are interleaved, so that one instruction compares a word of each.
const LANES: usize = 8;
/// The slot of a row that is not in use.
const FREE: u32 = u32::MAX;

/// Vectors of one length, each with the slot of its document.
#[derive(Debug)]
pub(crate) struct Rows {
    dimensions: usize,
    pages: Vec<Page>,
    free: Vec<u32>,
}

#[derive(Debug)]
struct Page {
    /// For each group of [`LANES`] rows: their first words, then their second words, and so on.
    signs: Vec<[u64; LANES]>,
    /// Each row's vector, [packed](packed).
    bytes: Vec<u8>,
    scales: Vec<f32>,
    slots: Vec<u32>,
}

impl Rows {
    pub(crate) fn new(dimensions: usize) -> Self {
        Self { dimensions, pages: Vec::new(), free: Vec::new() }
    }

    pub(crate) fn dimensions(&self) -> usize {
        self.dimensions
    }

    /// How many rows there are, in use or not.
    pub(crate) fn len(&self) -> usize {
        self.pages.last().map_or(0, |last| (self.pages.len() - 1) * PAGE_ROWS + last.slots.len())
    }

    /// The memory that one row takes.
    pub(crate) fn row_bytes(&self) -> usize {
        self.packed_len() + self.words() * size_of::<u64>() + size_of::<(f32, u32)>()
    }

    /// Stores a vector of the right length, and gives its row.
    pub(crate) fn insert(&mut self, slot: u32, vector: &Vector) -> u32 {
        let row = self.free.pop().unwrap_or_else(|| self.grow());
        let (words, len, place) = (self.words(), self.packed_len(), row as usize % PAGE_ROWS);
        let page = &mut self.pages[row as usize / PAGE_ROWS];
        for (lanes, word) in page.signs[place / LANES * words..].iter_mut().zip(vector.signs()) {
            lanes[place % LANES] = word;
        }
        let bytes = &mut page.bytes[place * len..][..len];
        packed::pack(vector, bytes);
        (page.scales[place], page.slots[place]) =
            (packed::unpack(bytes, self.dimensions).scale, slot);
        row
    }

    pub(crate) fn remove(&mut self, row: u32) {
        let (len, place) = (self.packed_len(), row as usize % PAGE_ROWS);
        let page = &mut self.pages[row as usize / PAGE_ROWS];
        page.bytes[place * len..][..len].fill(0);
        page.slots[place] = FREE;
        self.free.push(row);
    }

    /// The packed bytes of a row's vector, and its scale.
    pub(crate) fn get(&self, row: u32) -> (&[u8], f32) {
        let (page, place) = (&self.pages[row as usize / PAGE_ROWS], row as usize % PAGE_ROWS);
        (&page.bytes[place * self.packed_len()..][..self.packed_len()], page.scales[place])
    }

    pub(crate) fn cosine(&self, row: u32, query: &Vector) -> f32 {
        let (bytes, scale) = self.get(row);
        packed::dot(bytes, query.as_bytes()) as f32 * query.scale * scale
    }

    pub(crate) fn vector(&self, row: u32) -> Vector {
        packed::unpack(self.get(row).0, self.dimensions)
    }

    /// The `count` rows whose signs are nearest to those of `query`, each with its slot, among those
    /// whose slot is accepted. All that tie with the last are kept, so the order of insertion does not matter.
    pub(crate) fn candidates(
        &self,
        query: &Vector,
        count: usize,
        accept: impl Fn(u32) -> bool + Sync,
    ) -> Vec<(u32, u32)> {
        let signs: Vec<u64> = query.signs().collect();
        let scan_part =
            |(part, pages)| self.scan_pages(pages, part * PAGES_PER_CORE, &signs, count, &accept);
        let mut found = if self.pages.len() <= PAGES_PER_CORE {
            scan_part((0, &self.pages[..]))
        } else {
            self.pages.par_chunks(PAGES_PER_CORE).enumerate().flat_map_iter(scan_part).collect()
        };
        if let Some(last) = count.checked_sub(1).filter(|&last| last < found.len()) {
            let (limit, ..) = *found.select_nth_unstable(last).1;
            found.retain(|&(distance, ..)| distance <= limit);
        }
        found.into_iter().map(|(_, row, slot)| (row, slot)).collect()
    }

    /// The candidates among `pages`, the first of which is page number `first`, as distance, row and slot.
    fn scan_pages(
        &self,
        pages: &[Page],
        first: usize,
        signs: &[u64],
        count: usize,
        accept: impl Fn(u32) -> bool,
    ) -> Vec<(usize, u32, u32)> {
        let (mut found, mut near) = (Vec::new(), Vec::with_capacity(BLOCK_ROWS));
        // `within` of the rows found so far are no further than `limit`.
        let (mut at_distance, mut limit, mut within) =
            (vec![0; self.dimensions + 1], self.dimensions, 0);
        for (number, page) in (first..).zip(pages) {
            for (block, words) in page.signs.chunks(BLOCK_ROWS / LANES * signs.len()).enumerate() {
                scan(words, signs, limit as u64, &mut near);
                for (place, distance) in near.drain(..) {
                    let place = block * BLOCK_ROWS + place;
                    let slot = page.slots.get(place).copied().unwrap_or(FREE);
                    if distance > limit || slot == FREE || !accept(slot) {
                        continue;
                    }
                    found.push((distance, (number * PAGE_ROWS + place) as u32, slot));
                    at_distance[distance] += 1;
                    within += 1;
                    while limit > 0 && within - at_distance[limit] >= count {
                        within -= at_distance[limit];
                        limit -= 1;
                    }
                }
            }
        }
        found.retain(|&(distance, ..)| distance <= limit);
        found
    }

    fn packed_len(&self) -> usize {
        packed::len(self.dimensions)
    }

    fn words(&self) -> usize {
        self.dimensions.div_ceil(u64::BITS as usize)
    }

    fn grow(&mut self) -> u32 {
        let (row, words, len) = (self.len(), self.words(), self.packed_len());
        if row.is_multiple_of(PAGE_ROWS) {
            // A small tenant's only page grows by doubling. Later ones would leave garbage that way.
            let rows = row.min(PAGE_ROWS);
            self.pages.push(Page {
                signs: Vec::with_capacity(rows / LANES * words),
                bytes: Vec::with_capacity(rows * len),
                scales: Vec::with_capacity(rows),
                slots: Vec::with_capacity(rows),
            });
        }
        let (page, rows) = (&mut self.pages[row / PAGE_ROWS], row % PAGE_ROWS + 1);
        page.signs.resize(rows.div_ceil(LANES) * words, [0; LANES]);
        page.bytes.resize(rows * len, 0);
        page.scales.push(0.0);
        page.slots.push(FREE);
        row as u32
    }
}

/// Adds to `near` the place and the Hamming distance of each row that is within `limit` of `query`.
#[multiversion(targets("x86_64+avx512f+avx512vpopcntdq", "x86_64+avx2+popcnt"))]
fn scan(signs: &[[u64; LANES]], query: &[u64], limit: u64, near: &mut Vec<(usize, usize)>) {
    let groups = signs.len() / query.len();
    let stream_length = groups.div_ceil(STREAMS);
    for step in 0..stream_length * STREAMS {
        let group = step % STREAMS * stream_length + step / STREAMS;
        let Some(words) = signs.get(group * query.len()..(group + 1) * query.len()) else {
            continue;
        };
        let mut distances = [0; LANES];
        for (lanes, word) in words.iter().zip(query) {
            for lane in 0..LANES {
                distances[lane] += u64::from((lanes[lane] ^ word).count_ones());
            }
        }
        if distances.iter().fold(false, |any, &distance| any | (distance <= limit)) {
            let rows = (group * LANES..).zip(distances).filter(|&(_, distance)| distance <= limit);
            near.extend(rows.map(|(place, distance)| (place, distance as usize)));
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn a_scan_in_parallel_parts_gives_the_rows_that_a_plain_one_would() {
        let rng = &mut StdRng::seed_from_u64(1);
        let mut vector = || Vector::from_bytes(rng.random::<[u8; 24]>().into());
        let (mut rows, query, mut distances) = (Rows::new(24), vector(), Vec::new());
        for slot in 0..(PAGES_PER_CORE * PAGE_ROWS + 3001) as u32 {
            let vector = vector();
            let distance: u32 =
                vector.signs().zip(query.signs()).map(|(a, b)| (a ^ b).count_ones()).sum();
            distances.push((distance, rows.insert(slot, &vector), slot));
        }
        distances.retain(|&(.., slot)| slot % 3 > 0);
        distances.sort_unstable();
        let nearest = distances.iter().take_while(|it| it.0 <= distances[299].0);
        let mut expected: Vec<_> = nearest.map(|&(_, row, slot)| (row, slot)).collect();
        let mut found = rows.candidates(&query, 300, |slot| slot % 3 > 0);
        expected.sort_unstable();
        found.sort_unstable();
        assert_eq!(found, expected);
    }
}
