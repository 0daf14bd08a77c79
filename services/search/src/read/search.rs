//! The manifest rows that best match a query, and those they link to.

use std::cmp::Reverse;

use commonplace_catalog::{COLUMNS, Concept, Slot, encode_cell};
use commonplace_markdown::one_line;
use commonplace_proto::v1::{SearchRequest, SearchResponse};
use commonplace_runtime::Result;
use foldhash::HashMap;

use super::ranking::{Ranked, Ranking, check_question, check_range};
use super::selection::Selection;
use super::{Read, ReadContext, check_answer_size};
use crate::effort::{Effort, Halt, PER_BYTE_SCANNED, PER_BYTE_SENT, PER_CONCEPT};

const DEFAULT_K: i64 = 8;
/// The characters that a caller is expected to read from `pos` on.
const WINDOW: usize = 2000;

impl Read for SearchRequest {
    type Answer = SearchResponse;

    fn target(&self) -> (&str, &str) {
        (&self.tenant, &self.at)
    }

    fn check(&self) -> Result<()> {
        check_question(&self.q)?;
        check_range("k", self.k, 1..=1000)
    }

    fn answer(&self, context: &ReadContext<'_>, effort: &mut Effort) -> Result<Self::Answer, Halt> {
        let k = self.k.unwrap_or(DEFAULT_K) as usize;
        let selection = Selection::new(context, &self.bundle, self.filter.as_ref());
        let ranking = Ranking::new(context.model, &self.q, selection, effort)?;
        let direct = ranking.best(k, effort)?;
        for hit in &direct {
            effort.spend(hit.concept.compiled().body_bytes(), PER_BYTE_SCANNED)?;
            effort.spend(hit.concept.compiled().links().len(), PER_CONCEPT)?;
        }
        let linked = if self.expand == Some(false) {
            Vec::new()
        } else {
            linked(&direct, &ranking.selection, k)
        };
        effort.spend(
            linked.iter().map(|concept| concept.compiled().links().len()).sum(),
            PER_CONCEPT,
        )?;

        let mut table = String::with_capacity(256 * (1 + direct.len() + linked.len()));
        context.model.catalog.write_header(&mut table, context.tenant);
        if let Some(bundle) = ranking.selection.bundle {
            table.extend(["# bundle: ", &one_line(&encode_cell(bundle)), "\n"]);
        }
        let (query, hits, links) = (&ranking.line, direct.len(), linked.len());
        table +=
            &format!("# query: {query}\n# hits: {hits} direct, {links} linked\n{COLUMNS}\tpos\n");
        let direct = direct.iter().map(|hit| (hit.concept, position(&ranking, hit.concept)));
        for (concept, position) in direct.chain(linked.into_iter().map(|concept| (concept, None))) {
            concept.write_row(&mut table, context.now);
            table.extend(["\t", position.map(|at| at.to_string()).as_deref().unwrap_or("-"), "\n"]);
            check_answer_size(table.len())?;
        }
        effort.spend(table.len(), PER_BYTE_SENT)?;
        Ok(SearchResponse { revision: context.revision.clone(), redacted: context.redacted, table })
    }
}

/// Where in its body to start reading a hit.
fn position(ranking: &Ranking<'_>, concept: Concept<'_>) -> Option<usize> {
    if !ranking.model.index.body_matches(concept.slot().0, &ranking.query) {
        return None;
    }
    if concept.compiled().body_chars() <= WINDOW {
        return Some(0);
    }
    let (body, languages) =
        (ranking.model.body(concept), ranking.model.index.languages(concept.slot().0));
    ranking.query.densest_window(&concept.compiled().blanked(&body), languages, WINDOW)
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
