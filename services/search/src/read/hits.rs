//! Gives what a search or a list has found its format: a table, hits, or both.

use commonplace_catalog::Concept;
use commonplace_proto::{
    convert::non_empty,
    v1::{Hit, SearchFormat, SearchRequest, SearchResponse, SearchScope},
};
use commonplace_types::{
    Result,
    table::{SearchHeader, write_header},
};
use prost::Message;

use super::request::{ReadContext, check_answer_size, superseded_by};
use crate::effort::{Effort, Halt, PER_BYTE_SENT};

/// A hit, before it is given a format.
pub(super) struct Found<'a> {
    pub(super) concept: Concept<'a>,
    /// `None` for a concept that is only linked from a direct hit.
    pub(super) score: Option<f32>,
    pub(super) position: Option<u32>,
}

/// All that was found, and where it was looked for.
pub(super) struct Results<'a> {
    pub(super) found: Vec<Found<'a>>,
    pub(super) bundle: Option<&'a str>,
    /// On one line.
    pub(super) query: String,
    /// Only a list has one.
    pub(super) total: Option<u32>,
}

impl Results<'_> {
    /// The answer to `request`, without its field `retrieval`.
    pub(super) fn answer(
        self,
        request: &SearchRequest,
        context: &ReadContext<'_>,
        effort: &mut Effort,
    ) -> Result<SearchResponse, Halt> {
        let (revision, redacted) = (context.revision_field(), context.redacted);
        let mut response =
            SearchResponse { revision, redacted, total: self.total, ..SearchResponse::default() };
        if request.format() != SearchFormat::Hits {
            response.table = self.table(context, request.dates)?;
        }
        if request.format() != SearchFormat::Table {
            response.hits = hits(context, &self.found)?;
            let (bundles, more) = context.model.catalog.first_bundles_by_cell();
            response.scope = Some(SearchScope {
                tenant: context.tenant.into(),
                bundles: bundles.into_iter().map(Into::into).collect(),
                more_bundles: more as u32,
                bundle: self.bundle.map(Into::into),
                is_bundle_unknown: self
                    .bundle
                    .is_some_and(|it| context.model.catalog.find_bundle(it).is_none()),
                query: self.query,
            });
        }
        check_answer_size(response.encoded_len())?;
        effort.spend(response.encoded_len(), PER_BYTE_SENT)?;
        Ok(response)
    }

    fn table(&self, context: &ReadContext<'_>, has_dates: bool) -> Result<String> {
        let Self { found, bundle, query, total } = self;
        let mut table = String::with_capacity(256 * (1 + found.len()));
        let (bundles, more) = context.model.catalog.first_bundles_by_cell();
        write_header(&mut table, context.tenant, bundles, more);
        let direct = found.iter().filter(|hit| hit.score.is_some()).count();
        let linked = found.len() - direct;
        SearchHeader { bundle: *bundle, query, direct, linked, total: *total, has_dates }
            .write(&mut table);
        for Found { concept, position, .. } in found {
            let stamp = has_dates.then(|| concept.stamp());
            concept.row(context.now).write_as_hit(&mut table, stamp, *position);
            check_answer_size(table.len())?;
        }
        Ok(table)
    }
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
            stamp: concept.stamp().map(Into::into),
            superseded_by: superseded_by(concept),
        };
        bytes += hit.encoded_len();
        check_answer_size(bytes)?;
        hits.push(hit);
    }
    Ok(hits)
}
