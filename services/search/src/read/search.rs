//! The concepts that best match a query, and those they link to.

use std::cmp::Reverse;

use commonplace_catalog::{Concept, Slot};
use commonplace_proto::v1::{SearchMode, SearchRequest, SearchResponse};
use commonplace_types::{Error, Result};
use foldhash::HashMap;

use super::{
    fusion::Feedback,
    hits::{Found, Results},
    list::{is_list, list},
    position::position,
    ranking::{Best, Ranked, Ranking, check_mode, check_question, check_range},
    request::{Read, ReadContext},
    selection::Selection,
};
use crate::effort::{Effort, Halt, PER_BYTE_SCANNED, PER_CONCEPT};

const DEFAULT_K: i64 = 8;
/// When nothing matches well, a hybrid search gives only this many hits, and no linked ones.
const WEAK_HITS: usize = 3;

impl Read for SearchRequest {
    type Answer = SearchResponse;

    fn target(&self) -> (&str, &str) {
        (&self.tenant, &self.at)
    }

    fn check(&self) -> Result<()> {
        if is_list(self) {
            check_range("offset", self.offset, 0..=1_000_000)?;
        } else if self.offset.is_some_and(|offset| offset != 0) {
            return Err(Error::invalid_field(
                "offset",
                "is only for a list, which has no q: raise k instead",
            ));
        } else {
            check_question(&self.q)?;
        }
        check_mode(self.mode)?;
        check_range("k", self.k, 1..=1000)
    }

    fn hybrid_question(&self) -> Option<&str> {
        (self.mode() == SearchMode::Hybrid && !is_list(self)).then_some(&self.q)
    }

    fn answer(&self, context: &ReadContext<'_>, effort: &mut Effort) -> Result<Self::Answer, Halt> {
        let selection = Selection::new(context, &self.bundle, self.filter.as_ref())?;
        if is_list(self) {
            return list(self, context, &selection, effort);
        }
        let k = self.k.unwrap_or(DEFAULT_K) as usize;
        let ranking = Ranking::new(context, &self.q, selection, effort)?;
        let Best { ranked: mut direct, is_weak } = ranking.best(k, Feedback::Use, effort)?;
        let gives_little = is_weak && ranking.similarity.is_some();
        direct.truncate(if gives_little { WEAK_HITS } else { k });
        for hit in &direct {
            effort.spend(hit.concept.compiled().body_bytes(), PER_BYTE_SCANNED)?;
            effort.spend(hit.concept.compiled().links().len(), PER_CONCEPT)?;
        }
        let linked = if gives_little || self.expand == Some(false) {
            Vec::new()
        } else {
            linked(&direct, &ranking.selection, k)
        };
        effort.spend(
            linked.iter().map(|concept| concept.compiled().links().len()).sum(),
            PER_CONCEPT,
        )?;

        let direct = direct.iter().map(|hit| Found {
            concept: hit.concept,
            score: Some(hit.strength),
            position: position(&ranking, hit.concept).map(|offset| offset as u32),
        });
        let linked =
            linked.into_iter().map(|concept| Found { concept, score: None, position: None });
        let found = direct.chain(linked).collect();
        let retrieval = Some(ranking.retrieval(is_weak));
        let results =
            Results { found, bundle: ranking.selection.bundle, query: ranking.line, total: None };
        Ok(SearchResponse { retrieval, ..results.answer(self, context, effort)? })
    }
}

/// The targets of the hits' links: by how many hits link to them, the best of those, and id.
fn linked<'a>(hits: &[Ranked<'a>], selection: &Selection<'_>, k: usize) -> Vec<Concept<'a>> {
    struct Target<'a> {
        concept: Concept<'a>,
        linking_hits: usize,
        best_rank: usize,
    }
    let mut targets = HashMap::<Slot, Target<'a>>::default();
    for (rank, hit) in hits.iter().enumerate() {
        for concept in hit.concept.links() {
            targets
                .entry(concept.slot())
                .or_insert(Target { concept, linking_hits: 0, best_rank: rank })
                .linking_hits += 1;
        }
    }
    for hit in hits {
        targets.remove(&hit.concept.slot());
    }
    let mut targets: Vec<_> =
        targets.into_values().filter(|target| selection.admits(target.concept.slot())).collect();
    targets.sort_unstable_by_key(|target| {
        (Reverse(target.linking_hits), target.best_rank, target.concept.id())
    });
    targets.iter().take(k).map(|target| target.concept).collect()
}
