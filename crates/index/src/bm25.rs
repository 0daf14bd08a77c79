//! The scoring formula: BM25F, on frequencies and lengths rounded to a byte each.
//!
//! Scores are integers. Their sum is the same in any order, so the ranker may visit a document's
//! terms in whichever is quickest and still give every replica the same result.

use std::sync::LazyLock;

/// How soon more occurrences stop adding to a score.
const K1: f32 = 1.8;
/// How much a long text's occurrences are discounted.
const B: f32 = 0.6;

/// The weights that a term can have outside the body, counted in occurrences in an average body.
const HEAD_WEIGHTS: [f32; 8] = [0.0, 1.0, 2.0, 3.0, 4.5, 6.5, 9.0, 13.0];
/// The counts that a term can have in a body.
const BODY_COUNTS: [u32; 32] = [
    0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 18, 20, 23, 26, 30, 36, 44, 56, 72,
    100, 150, 250, 500, 1500, 5000,
];
const CLASSES_PER_DOUBLING: f32 = 8.0;

/// How strongly one document holds one term: an index into each of the two tables above.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Impact(pub(crate) u8);

impl Impact {
    pub(crate) fn new(head_weight: f32, body_count: u32) -> Self {
        let head = HEAD_WEIGHTS[1..].iter().take_while(|&&weight| weight <= head_weight).count();
        let body = match BODY_COUNTS.get(body_count as usize) {
            Some(&count) if count == body_count => body_count as usize,
            _ => BODY_COUNTS.partition_point(|&count| count <= body_count) - 1,
        };
        Impact((head * BODY_COUNTS.len() + body) as u8)
    }

    fn head_weight(self) -> f32 {
        HEAD_WEIGHTS[usize::from(self.0) / BODY_COUNTS.len()]
    }

    pub(crate) fn body_count(self) -> u32 {
        BODY_COUNTS[usize::from(self.0) % BODY_COUNTS.len()]
    }
}

/// A length in words on a logarithmic scale, so that a ratio of lengths is a difference of classes.
pub(crate) fn length_class(words: f32) -> u8 {
    ((words + 1.0).log2() * CLASSES_PER_DOUBLING).round() as u8
}

/// The inverse document frequency of a term, when `doc_freq` of `documents` have it.
pub(crate) fn idf(doc_freq: usize, documents: usize) -> f32 {
    (((documents - doc_freq) as f32 + 0.5) / (doc_freq as f32 + 0.5)).ln_1p()
}

/// The share of a term's weight that a text earns, from 0 to 1.
fn saturation(head_weight: f32, body_count: u32, length_over_average: f32) -> f32 {
    let frequency = head_weight + body_count as f32 / (1.0 - B + B * length_over_average);
    frequency / (K1 + frequency)
}

/// [`saturation`] in 65,536ths, by a document's length class and then by impact.
pub(crate) type Saturations = [[u16; 256]; 256];

/// The table for documents whose average length has the class `average`.
pub(crate) fn saturations(average: u8) -> &'static Saturations {
    // Row 255 is for a document of average length; every tenant's table is a slice of this one.
    static BY_CLASS_DIFFERENCE: LazyLock<Vec<[u16; 256]>> =
        LazyLock::new(|| (-255..=255).map(row).collect());
    BY_CLASS_DIFFERENCE[255 - usize::from(average)..]
        .first_chunk()
        .expect("256 rows follow each of the first 256")
}

fn row(class_difference: i16) -> [u16; 256] {
    let length_over_average = (f32::from(class_difference) / CLASSES_PER_DOUBLING).exp2();
    std::array::from_fn(|impact| {
        let impact = Impact(impact as u8);
        let share = saturation(impact.head_weight(), impact.body_count(), length_over_average);
        ((share * 65_536.0) as u16).max(1)
    })
}
