//! The best documents seen so far.

use std::cmp::Ordering;

/// The score of a document that holds every term as strongly as can be.
pub(super) const FULL_SCORE: f32 = (1 << 30) as f32;

/// A document that matches a query.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hit {
    /// The document.
    pub slot: u32,
    /// Comparable with those of the same ranking only.
    pub score: u32,
}

impl Hit {
    /// The score as a share of the highest that the query allows, from 0 to 1.
    pub fn share(self) -> f32 {
        self.score as f32 / FULL_SCORE
    }
}

pub(super) struct TopK<'a> {
    k: usize,
    /// Best first.
    hits: Vec<Hit>,
    threshold: u32,
    /// The slot for a serial, if that document may have a place.
    admitted: &'a dyn Fn(u32) -> Option<u32>,
    tie_break: &'a dyn Fn(u32, u32) -> Ordering,
}

impl<'a> TopK<'a> {
    pub(super) fn new(
        k: usize,
        admitted: &'a dyn Fn(u32) -> Option<u32>,
        tie_break: &'a dyn Fn(u32, u32) -> Ordering,
    ) -> Self {
        TopK {
            k,
            hits: Vec::with_capacity(k.min(64)),
            threshold: if k == 0 { u32::MAX } else { 1 },
            admitted,
            tie_break,
        }
    }

    /// The lowest score that can still earn a place.
    #[inline]
    pub(super) fn threshold(&self) -> u32 {
        self.threshold
    }

    #[inline]
    pub(super) fn offer(&mut self, serial: u32, score: u32) {
        if score >= self.threshold {
            self.admit(serial, score);
        }
    }

    fn admit(&mut self, serial: u32, score: u32) {
        let Some(slot) = (self.admitted)(serial) else { return };
        let beats = |other: &Hit| {
            other.score.cmp(&score).then_with(|| (self.tie_break)(slot, other.slot)).is_lt()
        };
        if self.hits.len() == self.k && self.hits.pop_if(|worst| beats(worst)).is_none() {
            return;
        }
        self.hits.insert(self.hits.partition_point(|other| !beats(other)), Hit { slot, score });
        if let Some(worst) = self.hits.get(self.k - 1) {
            self.threshold = worst.score;
        }
    }

    pub(super) fn into_hits(self) -> Vec<Hit> {
        self.hits
    }
}
