//! Ranks by several terms (block-max MaxScore).
//!
//! Serials are taken a stretch at a time, with the stretch's scores in an array that fits the
//! first-level cache. Once the podium is full, the lightest terms cannot together lift a document
//! onto it. Only the other terms nominate candidates; the light ones just complete their scores.

use std::ops::Range;

use super::{Clause, Podium, Scale, cursor::Cursor, gain};

const STRETCH: usize = 4096;
/// The first stretches are short, since nothing is skipped until they have set a bar.
const FIRST_STRETCH: u32 = 512;
/// Looking up one candidate misses the cache, and costs as much as reading this many postings.
const LOOKUP_COST: usize = 128;

struct Reader<'a> {
    clause: &'a Clause<'a>,
    cursor: Cursor<'a>,
    /// The most that the term adds to a score in this stretch.
    bound: u32,
}

/// Both arrays are by serial modulo their size.
struct Stretch {
    scores: [u32; STRETCH],
    candidates: [u16; STRETCH],
    nominated: usize,
}

/// `clauses` come heaviest first.
pub(super) fn rank(clauses: &[Clause<'_>], scale: &Scale<'_>, podium: &mut Podium<'_>) {
    let mut readers: Vec<_> = clauses
        .iter()
        .map(|clause| Reader { clause, cursor: Cursor::new(clause.list), bound: 0 })
        .collect();
    let mut stretch = Stretch { scores: [0; STRETCH], candidates: [0; STRETCH], nominated: 0 };
    let serials = scale.length_classes.len() as u32;
    let mut start = 0;
    while start < serials {
        let end = serials.min(start + start.clamp(FIRST_STRETCH, STRETCH as u32));
        for reader in &mut readers {
            reader.cursor.approach(start);
            reader.bound = gain(reader.clause.weight, reader.cursor.ceiling(end, scale));
        }
        stretch.score(&mut readers, scale, start..end, podium.bar());
        for &at in &stretch.candidates[..stretch.nominated] {
            podium.offer(serial_at(start, at), stretch.scores[usize::from(at)]);
        }
        start = end;
    }
}

/// No stretch crosses a multiple of the size.
fn serial_at(start: u32, at: u16) -> u32 {
    start - start % STRETCH as u32 + u32::from(at)
}

impl Stretch {
    /// Leaves among the candidates, fully scored, every one of `serials` that reaches `bar`.
    fn score(
        &mut self,
        readers: &mut [Reader<'_>],
        scale: &Scale<'_>,
        serials: Range<u32>,
        bar: u32,
    ) {
        self.nominated = 0;
        let (mut nominating, mut unscored) = (readers.len(), 0);
        while nominating > 0 && unscored + readers[nominating - 1].bound < bar {
            nominating -= 1;
            unscored += readers[nominating].bound;
        }
        if nominating == 0 {
            return;
        }
        self.scores.fill(0);
        let (heavy, light) = readers.split_at_mut(nominating);
        for reader in heavy {
            self.nominate(reader, scale, serials.clone(), bar - unscored);
        }
        for reader in light {
            let expected_postings =
                reader.clause.list.postings.len() * serials.len() / scale.length_classes.len();
            if self.nominated * LOOKUP_COST <= expected_postings {
                self.add_to_candidates(reader, scale, serials.start);
            } else {
                self.add_to_all(reader, scale, serials.clone());
            }
            unscored -= reader.bound;
            self.drop_below(bar - unscored);
        }
    }

    /// Adds a term's gains, and nominates the serials whose score they lift to `cut`.
    #[inline(never)]
    fn nominate(
        &mut self,
        reader: &mut Reader<'_>,
        scale: &Scale<'_>,
        serials: Range<u32>,
        cut: u32,
    ) {
        let (weight, mut nominated) = (reader.clause.weight, self.nominated);
        reader.cursor.read(serials.start, serials.end, |posting| {
            let at = posting.serial() as usize % STRETCH;
            let before = self.scores[at];
            let after = before + gain(weight, scale.saturation(posting));
            self.scores[at] = after;
            // Without a branch, which would be mispredicted. Once all are nominated, the last stays.
            if let Some(next) = self.candidates.get_mut(nominated) {
                *next = at as u16;
            }
            nominated += usize::from((before < cut) & (after >= cut));
        });
        self.nominated = nominated;
    }

    #[inline(never)]
    fn add_to_all(&mut self, reader: &mut Reader<'_>, scale: &Scale<'_>, serials: Range<u32>) {
        let weight = reader.clause.weight;
        reader.cursor.read(serials.start, serials.end, |posting| {
            self.scores[posting.serial() as usize % STRETCH] +=
                gain(weight, scale.saturation(posting));
        });
    }

    #[inline(never)]
    fn add_to_candidates(&mut self, reader: &Reader<'_>, scale: &Scale<'_>, start: u32) {
        for &at in &self.candidates[..self.nominated] {
            if let Some(posting) = reader.cursor.get(serial_at(start, at)) {
                self.scores[usize::from(at)] +=
                    gain(reader.clause.weight, scale.saturation(posting));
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
