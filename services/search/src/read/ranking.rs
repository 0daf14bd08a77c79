//! The best concepts for a question, which `search` and `context` both start from.

use std::ops::RangeInclusive;

use commonplace_catalog::{Concept, Slot};
use commonplace_index::Query;
use commonplace_markdown::one_line;
use commonplace_types::{Error, Result};
use foldhash::HashSet;

use super::selection::Selection;
use crate::{
    effort::{Effort, Halt, PER_CONCEPT},
    model::SearchModel,
};

const MAX_QUESTION_BYTES: usize = 8 << 10;
const PER_QUESTION_BYTE: usize = 100;
const PER_POSTING: usize = 2;
/// The cost of a posting under a filter. A narrow filter keeps the top-k threshold low, so that few
/// matches can be skipped.
const PER_FILTERED_POSTING: usize = 20;

pub(super) fn check_question(q: &str) -> Result<()> {
    if q.is_empty() {
        return Err(Error::invalid_field("q", "must not be empty"));
    }
    if q.len() > MAX_QUESTION_BYTES {
        return Err(Error::too_large("q may be at most 8 KiB").in_field("q"));
    }
    Ok(())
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
}

#[derive(Clone, Copy)]
pub(super) struct Ranked<'a> {
    pub(super) concept: Concept<'a>,
    /// From 0 to 1, which a concept has when the question is its id or title.
    pub(super) strength: f32,
}

impl<'a> Ranking<'a> {
    pub(super) fn new(
        model: &'a SearchModel,
        q: &str,
        selection: Selection<'a>,
        effort: &mut Effort,
    ) -> Result<Self, Halt> {
        effort.spend(q.len(), PER_QUESTION_BYTE)?;
        Ok(Ranking { model, selection, line: one_line(q), query: model.index.query(q) })
    }

    /// At most `k`: the concept with that id, those with that title, then the rest by score.
    pub(super) fn best(&self, k: usize, effort: &mut Effort) -> Result<Vec<Ranked<'a>>, Halt> {
        let unfiltered = self.selection.is_everything();
        let admits = |concept: &Concept<'_>| self.selection.admits(*concept);
        effort.spend(
            self.model.index.cost(&self.query),
            if unfiltered { PER_POSTING } else { PER_FILTERED_POSTING },
        )?;
        effort.spend(k, PER_CONCEPT)?;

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
                self.by_score(k, |slot| slots.contains(&slot)).map(|ranked| ranked.concept),
            );
        }
        let named = self.model.catalog.find(&self.line).filter(admits).into_iter().chain(titled);
        let scored = self.by_score(k, |slot| {
            unfiltered || self.model.catalog.readable(slot).as_ref().is_some_and(admits)
        });

        let mut seen = HashSet::default();
        let all = named.map(|concept| Ranked { concept, strength: 1.0 }).chain(scored);
        Ok(all.filter(|ranked| seen.insert(ranked.concept.slot())).take(k).collect())
    }

    fn by_score<F: Fn(Slot) -> bool>(
        &self,
        k: usize,
        accept: F,
    ) -> impl Iterator<Item = Ranked<'a>> + use<'a, F> {
        let SearchModel { catalog, index, .. } = self.model;
        let id = |slot| catalog.readable(Slot(slot)).map(Concept::id);
        let hits = index.rank(&self.query, k, |slot| accept(Slot(slot)), |a, b| id(a).cmp(&id(b)));
        hits.into_iter().filter_map(|hit| {
            Some(Ranked { concept: catalog.readable(Slot(hit.slot))?, strength: hit.share() })
        })
    }
}
