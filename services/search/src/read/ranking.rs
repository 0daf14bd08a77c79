//! The best concepts for a question, which `search` and `context` both start from.

use std::ops::RangeInclusive;

use commonplace_catalog::{Concept, Slot};
use commonplace_index::{Query, Scope};
use commonplace_markdown::one_line;
use commonplace_proto::v1::{Retrieval, SearchMode};
use commonplace_types::{Error, Result};
use foldhash::HashSet;

use super::{
    fusion::{Feedback, Fused, NOMINEES, fuse},
    request::ReadContext,
    selection::Selection,
    similarity::Similarity,
};
use crate::{
    effort::{Effort, Halt, PER_CONCEPT},
    meaning::Meaning,
    model::SearchModel,
};

const MAX_QUESTION_BYTES: usize = 8 << 10;
const PER_QUESTION_BYTE: usize = 100;
const PER_POSTING: usize = 2;
/// The cost of a posting under a filter. A narrow filter keeps the top-k threshold low, so that few
/// matches can be skipped.
const PER_FILTERED_POSTING: usize = 6;
/// By words alone, nothing matches well if the best concept has less than this share of the question.
const MIN_COVERAGE: f32 = 0.15;
/// If no passage is similar either, it needs this much.
const MIN_COVERAGE_WITHOUT_MEANING: f32 = 0.5;

pub(super) fn check_question(q: &str) -> Result<()> {
    if q.is_empty() {
        return Err(Error::invalid_field("q", "must not be empty"));
    }
    if q.len() > MAX_QUESTION_BYTES {
        return Err(Error::too_large("q may be at most 8 KiB").in_field("q"));
    }
    Ok(())
}

/// Refuses a mode that this release does not know, which would otherwise pass for the default.
pub(super) fn check_mode(mode: i32) -> Result<()> {
    SearchMode::try_from(mode)
        .map(drop)
        .map_err(|_| Error::invalid_field("mode", "must be words or hybrid"))
}

pub(super) fn check_range(
    field: &str,
    value: Option<i64>,
    range: RangeInclusive<i64>,
) -> Result<()> {
    if value.is_some_and(|value| !range.contains(&value)) {
        let (least, most) = range.into_inner();
        return Err(Error::invalid_field(field, format_args!("must be from {least} to {most}")));
    }
    Ok(())
}

/// A question put to part of a model.
pub(super) struct Ranking<'a> {
    pub(super) model: &'a SearchModel,
    pub(super) selection: Selection<'a>,
    /// The question on one line.
    pub(super) line: String,
    pub(super) query: Query,
    /// `None` for a read by words alone.
    pub(super) similarity: Option<Similarity<'a>>,
    is_degraded: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Ranked<'a> {
    pub(super) concept: Concept<'a>,
    /// From 0 to 1, which a concept has when the question is its id or title.
    pub(super) strength: f32,
    /// The same by words alone.
    pub(super) share: f32,
}

/// The best concepts, best first.
pub(super) struct Best<'a> {
    pub(super) ranked: Vec<Ranked<'a>>,
    /// Even the first does not match well.
    pub(super) is_weak: bool,
}

impl<'a> Ranking<'a> {
    pub(super) fn new(
        context: &ReadContext<'a>,
        q: &str,
        selection: Selection<'a>,
        effort: &mut Effort,
    ) -> Result<Self, Halt> {
        effort.spend(q.len(), PER_QUESTION_BYTE)?;
        let (model, line, query) = (context.model, one_line(q), context.model.index.query(q));
        let similarity = Similarity::of(context, &query, effort)?;
        let is_degraded = similarity.is_none() && !matches!(context.meaning, Meaning::Unused);
        Ok(Ranking { model, selection, line, query, similarity, is_degraded })
    }

    /// At most `k`: the concept with that id, those with that title, then the rest by score. One that is superseded
    /// comes after its successors.
    pub(super) fn best(
        &self,
        k: usize,
        feedback: Feedback,
        effort: &mut Effort,
    ) -> Result<Best<'a>, Halt> {
        let count = if self.similarity.is_some() { k.max(NOMINEES) } else { k };
        let per_posting =
            if self.selection.is_everything() { PER_POSTING } else { PER_FILTERED_POSTING };
        effort.spend(self.model.index.cost(&self.query), per_posting)?;
        effort.spend(count, PER_CONCEPT)?;

        let named = self.named(k, effort)?;
        let scope = self.selection.scope(&self.model.index, effort)?;
        let by_words: Vec<_> =
            self.by_score(scope, count, |slot| self.selection.admits(slot)).collect();
        let fused = self.similarity.as_ref().map(|it| fuse(self, it, (&by_words, count), feedback));
        let is_weak = named.is_empty() && !self.matches_well(by_words.first(), fused.as_ref());

        let mut seen = HashSet::default();
        let named = named.into_iter().map(|concept| Ranked { concept, strength: 1.0, share: 1.0 });
        let all = named.chain(fused.map_or(by_words, |fused| fused.ranked));
        let all = all.flat_map(|ranked| self.after_successors(ranked));
        let ranked = all.filter(|ranked| seen.insert(ranked.concept.slot())).take(k).collect();
        Ok(Best { ranked, is_weak })
    }

    /// How the answer was found.
    pub(super) fn retrieval(&self, weak: bool) -> Retrieval {
        let mode = if self.similarity.is_some() { SearchMode::Hybrid } else { SearchMode::Words };
        let pending_passages = self.similarity.as_ref().map_or(0, |it| it.index.pending() as u32);
        Retrieval { mode: mode.into(), degraded: self.is_degraded, pending_passages, weak }
    }

    /// The concepts that have taken the place of `old`, each as strong as that, and then `old` itself.
    fn after_successors(&self, old: Ranked<'a>) -> impl Iterator<Item = Ranked<'a>> {
        let successors = old.concept.current_successors().into_iter();
        let admitted = successors.filter(|concept| self.selection.admits(concept.slot()));
        admitted.map(move |concept| Ranked { concept, ..old }).chain([old])
    }

    /// The concept whose id is the question, then those whose title is. They may repeat.
    fn named(&self, k: usize, effort: &mut Effort) -> Result<Vec<Concept<'a>>, Halt> {
        let admits = |concept: &Concept<'_>| self.selection.admits(concept.slot());
        let mut titled = Vec::new();
        for concept in self.model.titled(&self.line).filter(admits) {
            effort.spend(1, PER_CONCEPT)?;
            titled.push(concept);
        }
        titled.sort_unstable_by_key(|concept| concept.id());
        if titled.len() > 1 {
            let slots: HashSet<Slot> = titled.iter().map(|concept| concept.slot()).collect();
            // Scored matches go first. The list by id remains, for a title with no words to score.
            titled.splice(
                ..0,
                self.by_score(None, k, |slot| slots.contains(&slot)).map(|ranked| ranked.concept),
            );
        }
        Ok(self.model.catalog.find(&self.line).filter(admits).into_iter().chain(titled).collect())
    }

    fn matches_well(&self, best_by_words: Option<&Ranked<'_>>, fused: Option<&Fused<'_>>) -> bool {
        let coverage =
            |best: &Ranked<'_>| self.model.index.coverage(best.concept.slot().0, &self.query);
        let coverage = best_by_words.map_or(0.0, coverage);
        let Some((similarity, fused)) = self.similarity.as_ref().zip(fused) else {
            return coverage >= MIN_COVERAGE;
        };
        let meaning_denies_it = similarity.is_telling() && fused.best_by_words_has_vector;
        let enough = if meaning_denies_it { MIN_COVERAGE_WITHOUT_MEANING } else { MIN_COVERAGE };
        fused.has_rare_identifier || similarity.is_good(fused.best_similarity) || coverage >= enough
    }

    fn by_score<F: Fn(Slot) -> bool>(
        &self,
        scope: Option<&Scope>,
        k: usize,
        accept: F,
    ) -> impl Iterator<Item = Ranked<'a>> + use<'a, F> {
        let SearchModel { catalog, index, .. } = self.model;
        let id = |slot| catalog.readable(Slot(slot)).map(Concept::id);
        let hits = index.rank_within(
            scope,
            &self.query,
            k,
            |slot| accept(Slot(slot)),
            |a, b| id(a).cmp(&id(b)),
        );
        hits.into_iter().filter_map(|hit| {
            Some(Ranked {
                concept: catalog.readable(Slot(hit.slot))?,
                strength: hit.share(),
                share: hit.share(),
            })
        })
    }
}
