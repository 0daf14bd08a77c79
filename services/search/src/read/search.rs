//! The concepts that best match a query, and those they link to.

use std::cmp::Reverse;

use commonplace_catalog::{Concept, Slot};
use commonplace_proto::{
    convert::non_empty,
    v1::{Hit, SearchFormat, SearchMode, SearchRequest, SearchResponse, SearchScope},
};
use commonplace_types::{
    Result,
    table::{SearchHeader, write_header},
};
use foldhash::HashMap;
use prost::Message;

use super::{
    fusion::Feedback,
    position::position,
    ranking::{Best, Ranked, Ranking, check_mode, check_question, check_range},
    request::{Read, ReadContext, check_answer_size},
    selection::Selection,
};
use crate::effort::{Effort, Halt, PER_BYTE_SCANNED, PER_BYTE_SENT, PER_CONCEPT};

const DEFAULT_K: i64 = 8;
/// When nothing matches well, a hybrid search gives only this many hits, and no linked ones.
const WEAK_HITS: usize = 3;

impl Read for SearchRequest {
    type Answer = SearchResponse;

    fn target(&self) -> (&str, &str) {
        (&self.tenant, &self.at)
    }

    fn check(&self) -> Result<()> {
        check_question(&self.q)?;
        check_mode(self.mode)?;
        check_range("k", self.k, 1..=1000)
    }

    fn hybrid_question(&self) -> Option<&str> {
        (self.mode() == SearchMode::Hybrid).then_some(&self.q)
    }

    fn answer(&self, context: &ReadContext<'_>, effort: &mut Effort) -> Result<Self::Answer, Halt> {
        let k = self.k.unwrap_or(DEFAULT_K) as usize;
        let selection = Selection::new(context, &self.bundle, self.filter.as_ref());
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
        let found: Vec<_> = direct.chain(linked).collect();

        let (revision, redacted) = (context.revision_field(), context.redacted);
        let retrieval = Some(ranking.retrieval(is_weak));
        let mut response =
            SearchResponse { revision, redacted, retrieval, ..SearchResponse::default() };
        if self.format() != SearchFormat::Hits {
            response.table = table(context, &ranking, &found)?;
        }
        if self.format() != SearchFormat::Table {
            response.hits = hits(context, &found)?;
            response.scope = Some(SearchScope {
                tenant: context.tenant.into(),
                bundles: context
                    .model
                    .catalog
                    .bundles_by_cell()
                    .into_iter()
                    .map(Into::into)
                    .collect(),
                bundle: ranking.selection.bundle.map(Into::into),
                query: ranking.line,
            });
        }
        check_answer_size(response.encoded_len())?;
        effort.spend(response.encoded_len(), PER_BYTE_SENT)?;
        Ok(response)
    }
}

/// A hit, before it is given a format.
struct Found<'a> {
    concept: Concept<'a>,
    /// `None` for a concept that is only linked from a direct hit.
    score: Option<f32>,
    position: Option<u32>,
}

fn table(context: &ReadContext<'_>, ranking: &Ranking<'_>, found: &[Found<'_>]) -> Result<String> {
    let mut table = String::with_capacity(256 * (1 + found.len()));
    write_header(&mut table, context.tenant, context.model.catalog.bundles_by_cell());
    let direct = found.iter().filter(|hit| hit.score.is_some()).count();
    let (bundle, query) = (ranking.selection.bundle, &ranking.line);
    SearchHeader { bundle, query, direct, linked: found.len() - direct }.write(&mut table);
    for hit in found {
        hit.concept.row(context.now).write_as_hit(&mut table, hit.position);
        check_answer_size(table.len())?;
    }
    Ok(table)
}

fn hits(context: &ReadContext<'_>, found: &[Found<'_>]) -> Result<Vec<Hit>> {
    let cell = |text| non_empty(text).map(String::from);
    let (mut hits, mut bytes) = (Vec::with_capacity(found.len()), 0);
    for &Found { concept, score, position } in found {
        let row = concept.row(context.now);
        let hit = Hit {
            id: row.id.into(),
            bundle: row.bundle.into(),
            path: concept.address().path().into(),
            score: score.unwrap_or(0.0),
            linked: score.is_none(),
            pos: position,
            title: concept.compiled().title().into(),
            kind: cell(row.kind),
            status: cell(row.status),
            grain: cell(row.grain),
            summary: cell(row.summary),
            links: row.links.map(Into::into).collect(),
        };
        bytes += hit.encoded_len();
        check_answer_size(bytes)?;
        hits.push(hit);
    }
    Ok(hits)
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
        targets.into_values().filter(|target| selection.admits(target.concept)).collect();
    targets.sort_unstable_by_key(|target| {
        (Reverse(target.linking_hits), target.best_rank, target.concept.id())
    });
    targets.iter().take(k).map(|target| target.concept).collect()
}
