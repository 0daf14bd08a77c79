//! Ranks by several terms (block-max MaxScore).
//!
//! Serials are taken a window at a time, with the window's scores in an array that fits the
//! first-level cache. Once `k` hits are known, the lightest terms cannot together lift a document
//! among them. Only the other terms nominate candidates; the light ones just complete their scores.

use std::ops::Range;

use super::{Clause, Scale, TopK, cursor::Cursor, gain};

const WINDOW: usize = 4096;
/// The first windows are short, since nothing is skipped until they have set a threshold.
const FIRST_WINDOW: u32 = 512;
/// Looking up one candidate misses the cache, and costs as much as reading this many postings.
const LOOKUP_COST: usize = 128;

struct TermScorer<'a> {
    clause: &'a Clause<'a>,
    cursor: Cursor<'a>,
    /// The most that the term adds to a score in this window.
    bound: u32,
}

/// Both arrays are by serial modulo their size.
struct Window {
    scores: [u32; WINDOW],
    candidates: [u16; WINDOW],
    nominated: usize,
}

/// Ranks the serials in `ranges`. `clauses` come heaviest first.
pub(super) fn rank(
    clauses: &[Clause<'_>],
    ranges: &[Range<u32>],
    scale: &Scale<'_>,
    top_k: &mut TopK<'_>,
) {
    let mut scorers: Vec<_> = clauses
        .iter()
        .map(|clause| TermScorer { clause, cursor: Cursor::new(clause.list), bound: 0 })
        .collect();
    let mut window = Window { scores: [0; WINDOW], candidates: [0; WINDOW], nominated: 0 };
    for serials in ranges.iter().cloned().flat_map(windows) {
        for scorer in &mut scorers {
            scorer.cursor.approach(serials.start);
            scorer.bound = gain(scorer.clause.weight, scorer.cursor.ceiling(serials.end, scale));
        }
        window.score(&mut scorers, scale, serials.clone(), top_k.threshold());
        for &at in &window.candidates[..window.nominated] {
            top_k.offer(serial_at(serials.start, at), window.scores[usize::from(at)]);
        }
    }
}

/// Cuts `range` into windows, which grow to the full size.
fn windows(range: Range<u32>) -> impl Iterator<Item = Range<u32>> {
    let mut start = range.start;
    std::iter::from_fn(move || {
        let end = start + (start - range.start).max(FIRST_WINDOW);
        let end = end.min((start + 1).next_multiple_of(WINDOW as u32)).min(range.end);
        (start < end).then(|| std::mem::replace(&mut start, end)..end)
    })
}

/// No window crosses a multiple of the size.
fn serial_at(start: u32, at: u16) -> u32 {
    start - start % WINDOW as u32 + u32::from(at)
}

impl Window {
    /// Leaves among the candidates, fully scored, every one of `serials` that reaches `threshold`.
    fn score(
        &mut self,
        scorers: &mut [TermScorer<'_>],
        scale: &Scale<'_>,
        serials: Range<u32>,
        threshold: u32,
    ) {
        self.nominated = 0;
        let (mut nominating, mut unscored) = (scorers.len(), 0);
        while nominating > 0 && unscored + scorers[nominating - 1].bound < threshold {
            nominating -= 1;
            unscored += scorers[nominating].bound;
        }
        if nominating == 0 {
            return;
        }
        self.scores[serials.start as usize % WINDOW..][..serials.len()].fill(0);
        let (heavy, light) = scorers.split_at_mut(nominating);
        for scorer in heavy {
            self.nominate(scorer, scale, serials.clone(), threshold - unscored);
        }
        for scorer in light {
            let expected_postings =
                scorer.clause.list.postings.len() * serials.len() / scale.length_classes.len();
            if self.nominated * LOOKUP_COST <= expected_postings {
                self.add_to_candidates(scorer, scale, serials.start);
            } else {
                self.add_to_all(scorer, scale, serials.clone());
            }
            unscored -= scorer.bound;
            self.drop_below(threshold - unscored);
        }
    }

    /// Adds a term's gains, and nominates the serials whose score they lift to `cut`.
    #[inline(never)]
    fn nominate(
        &mut self,
        scorer: &mut TermScorer<'_>,
        scale: &Scale<'_>,
        serials: Range<u32>,
        cut: u32,
    ) {
        let (weight, mut nominated) = (scorer.clause.weight, self.nominated);
        scorer.cursor.read(serials.start, serials.end, |posting| {
            let at = posting.serial() as usize % WINDOW;
            let before = self.scores[at];
            let after = before + gain(weight, scale.saturation(posting));
            self.scores[at] = after;
            // Write always, and advance only for a nominee: a branch on that would be mispredicted.
            if let Some(next) = self.candidates.get_mut(nominated) {
                *next = at as u16;
            }
            nominated += usize::from((before < cut) & (after >= cut));
        });
        self.nominated = nominated;
    }

    #[inline(never)]
    fn add_to_all(&mut self, scorer: &mut TermScorer<'_>, scale: &Scale<'_>, serials: Range<u32>) {
        let weight = scorer.clause.weight;
        scorer.cursor.read(serials.start, serials.end, |posting| {
            self.scores[posting.serial() as usize % WINDOW] +=
                gain(weight, scale.saturation(posting));
        });
    }

    #[inline(never)]
    fn add_to_candidates(&mut self, scorer: &TermScorer<'_>, scale: &Scale<'_>, start: u32) {
        for &at in &self.candidates[..self.nominated] {
            if let Some(posting) = scorer.cursor.get(serial_at(start, at)) {
                self.scores[usize::from(at)] +=
                    gain(scorer.clause.weight, scale.saturation(posting));
            }
        }
    }

    fn drop_below(&mut self, cut: u32) {
        let mut kept = 0;
        for next in 0..self.nominated {
            let at = self.candidates[next];
            self.candidates[kept] = at;
            kept += usize::from(self.scores[usize::from(at)] >= cut);
        }
        self.nominated = kept;
    }
}
