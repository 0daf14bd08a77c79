//! A search without a query: the concepts that pass a filter, newest first.

use commonplace_catalog::Slot;
use commonplace_proto::v1::{Retrieval, SearchMode, SearchRequest, SearchResponse};

use super::{
    hits::{Found, Results},
    request::{ReadContext, given},
    selection::Selection,
};
use crate::effort::{Effort, Halt, PER_CONCEPT};

const DEFAULT_K: i64 = 20;
/// The cost of asking a filter about a concept, and of comparing it with a few others.
const PER_CONCEPT_LISTED: usize = 60;

pub(super) fn is_list(request: &SearchRequest) -> bool {
    request.q.is_empty() && (request.filter.is_some() || given(&request.bundle).is_some())
}

pub(super) fn list(
    request: &SearchRequest,
    context: &ReadContext<'_>,
    selection: &Selection<'_>,
    effort: &mut Effort,
) -> Result<SearchResponse, Halt> {
    let catalog = &context.model.catalog;
    let (offset, k) =
        (request.offset.unwrap_or(0) as usize, request.k.unwrap_or(DEFAULT_K) as usize);
    effort.spend(catalog.len(), PER_CONCEPT_LISTED)?;
    effort.spend(k, PER_CONCEPT)?;

    // Documents that were updated at the same time are sorted by address, for which `place` stands.
    let admitted = context.model.by_address.values().filter(|&&slot| selection.admits(slot));
    let concepts = admitted.filter(|&&slot| catalog.concept(slot).is_some()).enumerate();
    let updated = |slot: Slot| std::cmp::Reverse(catalog.stamp(slot).map(|stamp| stamp.updated));
    let mut all: Vec<_> = concepts.map(|(place, &slot)| (updated(slot), place, slot)).collect();
    let total = Some(all.len() as u32);
    if offset + k < all.len() {
        all.select_nth_unstable(offset + k);
        all.truncate(offset + k);
    }
    all.sort_unstable();

    let page = all.into_iter().skip(offset).filter_map(|(.., slot)| catalog.concept(slot));
    let found = page.map(|concept| Found { concept, score: Some(1.0), position: None });
    let results =
        Results { found: found.collect(), bundle: selection.bundle, query: String::new(), total };
    let retrieval = Some(Retrieval { mode: SearchMode::Words.into(), ..Retrieval::default() });
    Ok(SearchResponse { retrieval, ..results.answer(request, context, effort)? })
}
