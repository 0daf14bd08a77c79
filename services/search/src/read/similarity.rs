//! How near a question is in meaning to a tenant's passages, on one scale for every model.

use std::ops::Range;

use commonplace_catalog::Slot;
use commonplace_index::Query;
use commonplace_passages::{PassageSimilarity, VectorIndex};
use commonplace_runtime::Cost;
use parking_lot::RwLockReadGuard;

use super::request::ReadContext;
use crate::{
    effort::{Effort, Halt},
    meaning::{Meaning, QueryVector},
};

/// Text that has no word of the question must be at least this similar to count as a match.
pub(super) const MIN_SIMILARITY: f32 = 0.2;
const GOOD_SIMILARITY: f32 = 0.25;
const GOOD_SIMILARITY_AMONG_MANY: f32 = 0.3;
const MANY_PASSAGES: usize = 300;
/// Scores by words are relative to the best one, or to this if that is less. One chance word in a
/// small tenant is then not taken for a perfect match.
const MIN_BEST_SHARE: f32 = 0.2;
/// The weight of a passage's similarity, where that of its words is 1.
const PASSAGE_WEIGHT: f32 = 1.5;
const MIN_KNOWN_SHARE: f32 = 0.25;
/// In a language that the model does not know, meaning keeps this much of its weight. It then only
/// orders what the words found.
const MIN_TRUST: f32 = 0.1;

/// A question's vector, with the vectors of the revision that is being read.
pub(super) struct Similarity<'a> {
    pub(super) index: RwLockReadGuard<'a, VectorIndex>,
    pub(super) query: &'a QueryVector,
    /// The share of the question's weight that is in words which some document has.
    known_share: f32,
}

impl<'a> Similarity<'a> {
    /// `None` if the read goes by words alone.
    pub(super) fn of(
        context: &ReadContext<'a>,
        words: &Query,
        effort: &mut Effort,
    ) -> Result<Option<Self>, Halt> {
        let Meaning::Ready(query, vectors) = context.meaning else { return Ok(None) };
        if !context.model.vectors.contains(vectors) {
            return Ok(None);
        }
        // It has waited milliseconds for the model, so a quick first try could save little, and would scan twice.
        effort.spend_unbounded()?;
        // A commit of any size may have come since the vectors were loaded.
        if vectors.has_stale() {
            vectors.cut_stale(context.tenant, context.model, Cost::UNBOUNDED);
        }
        let known_share = context.model.index.known_share(words);
        Ok(Some(Self { index: vectors.read(), query, known_share }))
    }

    /// A cosine as a similarity: 0 for unrelated texts, and 1 for the same.
    pub(super) fn scale(&self, cosine: f32) -> f32 {
        let unrelated = self.query.unrelated_cosine;
        ((cosine - unrelated) / (1.0 - unrelated)).clamp(0.0, 1.0)
    }

    /// A score by words as a share of the `best` one. It is less if even that holds little of the question.
    pub(super) fn relative_words(&self, score: f32, best: f32) -> f32 {
        score * self.known_share / (best * self.known_share).max(MIN_BEST_SHARE)
    }

    /// Whether a passage with this similarity matches well. Among many passages, chance alone comes nearer.
    pub(super) fn is_good(&self, similarity: f32) -> bool {
        let has_many = self.index.passages() >= MANY_PASSAGES;
        self.is_telling()
            && similarity >= if has_many { GOOD_SIMILARITY_AMONG_MANY } else { GOOD_SIMILARITY }
    }

    /// The share of its usual weight that meaning has for this question.
    pub(super) fn trust(&self) -> f32 {
        self.query.familiarity.max(MIN_TRUST)
    }

    /// Whether similarity alone shows that a text has to do with the question.
    pub(super) fn is_telling(&self) -> bool {
        self.query.familiarity > MIN_TRUST
    }

    /// What a similarity adds to the score of a passage's words. That score leaves out the words which
    /// no document has, so the more of those a question has, the more its meaning counts.
    pub(super) fn passage_score(&self, similarity: f32) -> f32 {
        PASSAGE_WEIGHT * self.trust() * similarity / self.known_share.max(MIN_KNOWN_SHARE)
    }

    pub(super) fn of_passages(&self, slot: Slot) -> Passages {
        let scaled = |PassageSimilarity { chars, cosine }| {
            (chars.start as usize..chars.end as usize, cosine.map(|cosine| self.scale(cosine)))
        };
        let mut body: Vec<_> =
            self.index.similarities(slot.0, &self.query.vector).map(scaled).collect();
        let has_frontmatter = body.first().is_some_and(|(chars, _)| chars.end == 0);
        Passages { frontmatter: has_frontmatter.then(|| body.remove(0).1).flatten(), body }
    }
}

/// The similarity of each passage of one document. It is `None` for one that has no vector yet.
#[derive(Default)]
pub(super) struct Passages {
    pub(super) frontmatter: Option<f32>,
    /// In order, by their characters in the body.
    pub(super) body: Vec<(Range<usize>, Option<f32>)>,
}

impl Passages {
    /// The best similarity among the passages that overlap these characters of the body.
    pub(super) fn best_in(&self, chars: Range<usize>) -> Option<f32> {
        let first = self.body.partition_point(|(passage, _)| passage.end <= chars.start);
        let overlapping =
            self.body[first..].iter().take_while(|(passage, _)| passage.start < chars.end);
        overlapping.filter_map(|&(_, similarity)| similarity).reduce(f32::max)
    }
}

/// The similarity to assume for a text that has no vector yet, so that it is not buried under those
/// that have one. `words` is its [relative score](Similarity::relative_words), and `best` the best similarity.
pub(super) fn assumed_similarity(words: f32, best: f32) -> f32 {
    best * words.sqrt()
}
