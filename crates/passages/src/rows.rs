//! Vectors in memory, laid out for scanning.
//!
//! A scan reads only each vector's signs, an eighth of its size. The number of signs in which two
//! vectors differ, their Hamming distance, is a rough measure of the angle between them.

use multiversion::multiversion;

use crate::vector::Vector;

/// Rows are allocated a page at a time, so that growing never copies or doubles a large array.
const PAGE_ROWS: usize = 1024;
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

#[derive(Debug, Default)]
struct Page {
    /// For each group of [`LANES`] rows: their first words, then their second words, and so on.
    signs: Vec<[u64; LANES]>,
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
        self.dimensions + self.words() * size_of::<u64>() + size_of::<(f32, u32)>()
    }

    /// Stores a vector of the right length, and gives its row.
    pub(crate) fn insert(&mut self, slot: u32, vector: &Vector) -> u32 {
        let row = self.free.pop().unwrap_or_else(|| self.grow());
        let (words, place) = (self.words(), row as usize % PAGE_ROWS);
        let page = &mut self.pages[row as usize / PAGE_ROWS];
        for (lanes, word) in page.signs[place / LANES * words..].iter_mut().zip(vector.signs()) {
            lanes[place % LANES] = word;
        }
        page.bytes[place * self.dimensions..][..self.dimensions].copy_from_slice(vector.as_bytes());
        (page.scales[place], page.slots[place]) = (vector.scale, slot);
        row
    }

    pub(crate) fn remove(&mut self, row: u32) {
        let place = row as usize % PAGE_ROWS;
        let page = &mut self.pages[row as usize / PAGE_ROWS];
        page.bytes[place * self.dimensions..][..self.dimensions].fill(0);
        page.slots[place] = FREE;
        self.free.push(row);
    }

    /// The bytes of a row's vector, and its scale.
    pub(crate) fn get(&self, row: u32) -> (&[u8], f32) {
        let (page, place) = (&self.pages[row as usize / PAGE_ROWS], row as usize % PAGE_ROWS);
        (&page.bytes[place * self.dimensions..][..self.dimensions], page.scales[place])
    }

    pub(crate) fn cosine(&self, row: u32, query: &Vector) -> f32 {
        let (bytes, scale) = self.get(row);
        query.cosine_with(bytes, scale)
    }

    /// The `count` rows whose signs are nearest to those of `query`, each with its slot, among those
    /// whose slot is accepted. All that tie with the last are kept, so the order of insertion does not matter.
    pub(crate) fn candidates(
        &self,
        query: &Vector,
        count: usize,
        mut accept: impl FnMut(u32) -> bool,
    ) -> Vec<(u32, u32)> {
        let signs: Vec<u64> = query.signs().collect();
        let (mut found, mut near) = (Vec::new(), Vec::with_capacity(PAGE_ROWS));
        // `within` of the rows found so far are no further than `limit`.
        let (mut at_distance, mut limit, mut within) =
            (vec![0; self.dimensions + 1], self.dimensions, 0);
        for (number, page) in self.pages.iter().enumerate() {
            scan(&page.signs, &signs, limit as u64, &mut near);
            for (place, distance) in near.drain(..) {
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
        let nearest = found.into_iter().filter(|&(distance, ..)| distance <= limit);
        nearest.map(|(_, row, slot)| (row, slot)).collect()
    }

    fn words(&self) -> usize {
        self.dimensions.div_ceil(u64::BITS as usize)
    }

    fn grow(&mut self) -> u32 {
        let (row, words) = (self.len(), self.words());
        if row.is_multiple_of(PAGE_ROWS) {
            self.pages.push(Page::default());
        }
        let (page, rows) = (&mut self.pages[row / PAGE_ROWS], row % PAGE_ROWS + 1);
        page.signs.resize(rows.div_ceil(LANES) * words, [0; LANES]);
        page.bytes.resize(rows * self.dimensions, 0);
        page.scales.push(0.0);
        page.slots.push(FREE);
        row as u32
    }
}

/// Adds to `near` the place and the Hamming distance of each row that is within `limit` of `query`.
#[multiversion(targets("x86_64+avx512f+avx512vpopcntdq", "x86_64+avx2+popcnt"))]
fn scan(signs: &[[u64; LANES]], query: &[u64], limit: u64, near: &mut Vec<(usize, usize)>) {
    for (group, words) in signs.chunks_exact(query.len()).enumerate() {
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
