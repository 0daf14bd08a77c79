//! Finds the best documents for a query without scoring them all.

mod cursor;
mod max_score;
mod scope;
mod top_k;

use std::cmp::{Ordering, Reverse};

pub use scope::Scope;
pub use top_k::Hit;
use top_k::{FULL_SCORE, TopK};

use crate::{
    Index, Query,
    bm25::{self, Saturations},
    postings::{List, Posting},
};

/// A term of the query that some document holds.
struct Clause<'a> {
    list: List<'a>,
    /// The most that the term adds to a score.
    weight: u32,
}

/// What turns a posting into a saturation.
struct Scale<'a> {
    average: u8,
    saturations: &'static Saturations,
    length_classes: &'a [u8],
}

impl Index {
    /// The `k` best documents that `accept` lets through, best first. `tie_break` orders slots of
    /// equal score.
    pub fn rank(
        &self,
        query: &Query,
        k: usize,
        accept: impl Fn(u32) -> bool,
        tie_break: impl Fn(u32, u32) -> Ordering,
    ) -> Vec<Hit> {
        self.rank_within(None, query, k, accept, tie_break)
    }

    /// The same, but quicker if `scope` is known to hold all that `accept` lets through.
    pub fn rank_within(
        &self,
        scope: Option<&Scope>,
        query: &Query,
        k: usize,
        accept: impl Fn(u32) -> bool,
        tie_break: impl Fn(u32, u32) -> Ordering,
    ) -> Vec<Hit> {
        let scale = self.scale();
        let admitted = |serial| self.slot(serial).filter(|&slot| accept(slot));
        let mut top_k = TopK::new(k, &admitted, &tie_break);
        let everything = 0..self.length_classes.len() as u32;
        let ranges = scope.map_or(std::slice::from_ref(&everything), |scope| &scope.0);
        match self.clauses(query).as_slice() {
            [] => {}
            [only] if ranges.len() == 1 && ranges[0] == everything => {
                rank_one(only, &scale, &mut top_k)
            }
            clauses => max_score::rank(clauses, ranges, &scale, &mut top_k),
        }
        top_k.into_hits()
    }

    /// Gives any one document the score that [`Self::rank`] would, which is 0 without a match.
    pub fn scorer<'a>(&'a self, query: &'a Query) -> impl Fn(u32) -> Hit {
        let (scale, clauses) = (self.scale(), self.clauses(query));
        move |slot| {
            let serial = self.serials[slot as usize];
            let gains = clauses.iter().filter_map(|clause| {
                Some(gain(clause.weight, scale.saturation(clause.list.get(serial)?)))
            });
            Hit { slot, score: gains.sum() }
        }
    }

    fn scale(&self) -> Scale<'_> {
        let average = self.average_length_class();
        Scale {
            average,
            saturations: bm25::saturations(average),
            length_classes: &self.length_classes,
        }
    }

    /// Heaviest first.
    fn clauses<'a>(&'a self, query: &'a Query) -> Vec<Clause<'a>> {
        let weights = self.weights(query);
        let unit = FULL_SCORE / weights.iter().sum::<f32>();
        let mut clauses = Vec::with_capacity(weights.len());
        for (word, weight) in query.words.iter().zip(weights) {
            for list in word.postings(self).lists(self) {
                // The floor makes every match score at least 1.
                clauses.push(Clause { list, weight: ((weight * unit) as u32).max(1 << 16) });
            }
        }
        clauses.sort_unstable_by_key(|clause| Reverse(clause.weight));
        clauses
    }
}

/// With one term, the best documents are in the few blocks with the highest ceilings.
fn rank_one(clause: &Clause<'_>, scale: &Scale<'_>, top_k: &mut TopK<'_>) {
    let list = clause.list;
    let runs = (0..=list.blocks.len()).map(|run| (scale.ceiling(list, run), list.run(run)));
    let mut runs: Vec<_> = runs.collect();
    runs.sort_unstable_by_key(|&(ceiling, _)| Reverse(ceiling));
    for (ceiling, postings) in runs {
        if gain(clause.weight, ceiling) < top_k.threshold() {
            break;
        }
        for &posting in postings {
            top_k.offer(posting.serial(), gain(clause.weight, scale.saturation(posting)));
        }
    }
}

impl Scale<'_> {
    #[inline]
    fn saturation(&self, posting: Posting) -> u16 {
        let length_class = self.length_classes[posting.serial() as usize];
        self.saturations[usize::from(length_class)][usize::from(posting.impact().0)]
    }

    /// No posting in this run of `list` has a higher saturation.
    fn ceiling(&self, list: List<'_>, run: usize) -> u16 {
        let Some(block) = list.blocks.get(run) else { return u16::MAX };
        let saturations = || list.run(run).iter().map(|&posting| self.saturation(posting));
        block.ceiling(self.average, || saturations().max().unwrap_or(0))
    }
}

#[inline]
fn gain(weight: u32, saturation: u16) -> u32 {
    ((u64::from(weight) * u64::from(saturation)) >> 16) as u32
}
