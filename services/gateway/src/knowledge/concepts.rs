//! Concepts by id: their text and their outlines.

use axum::body::Body;
use commonplace_proto::v1::{self, GetConceptsRequest, GetOutlinesRequest, Scope};
use http::request::Parts;
use prost::Message;
use serde::{Deserialize, Serialize, Serializer};
use utoipa::ToSchema;

use super::{
    input::{self, At, Whole},
    output::{self, Answer, made_from},
};
use crate::caller::Caller;

/// An object that keeps the order of the caller's ids, each of them once.
struct ById<'a, T>(Vec<(&'a str, T)>);

impl<T: Serialize> Serialize for ById<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut seen = foldhash::HashSet::default();
        let distinct = self.0.iter().filter(|(id, _)| seen.insert(*id));
        serializer.collect_map(distinct.map(|(id, value)| (id, value)))
    }
}

/// Offsets count Unicode scalar values, and clamp when out of range.
#[derive(Deserialize, ToSchema)]
struct GetInput {
    /// Ids, or `bundle/path.md` addresses.
    #[schema(max_items = 1000)]
    ids: Vec<String>,
    /// Read this section, with its subsections, in place of the body.
    section: Option<String>,
    // `i128` has no format in OpenAPI, so the document allows any integer, as the route does.
    #[schema(value_type = Option<i128>)]
    offset: Option<Whole>,
    #[schema(value_type = Option<i128>)]
    limit: Option<Whole>,
    /// Centre the slice on this text, found ignoring case; `limit` is then the window.
    find: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Slice<'a> {
    text: &'a str,
    start: u32,
    end: u32,
    /// The length of the whole body or section.
    total: u32,
    /// With `find`: where the first 20 matches start.
    #[serde(skip_serializing_if = "Option::is_none")]
    matches: Option<&'a [u32]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    match_count: Option<u32>,
}

impl<'a> From<&'a v1::Slice> for Slice<'a> {
    fn from(slice: &'a v1::Slice) -> Self {
        let &v1::Slice { start, end, total, match_count, .. } = slice;
        let matches = match_count.map(|_| slice.matches.as_slice());
        Self { text: &slice.text, start, end, total, matches, match_count }
    }
}

/// Read the text of concepts, whole or in slices
#[utoipa::path(post, path = "/v1/get", params(At), request_body = GetInput,
    responses((status = 200, description = "A slice for each id that has one", body = HashMap<String, Slice>)))]
pub(super) async fn get(caller: Caller, request: Parts, body: Body) -> Answer {
    let input: GetInput = input::json_body(&caller, Scope::Read, body).await?;
    let message = GetConceptsRequest {
        tenant: caller.tenant(),
        at: input::at(&request)?,
        ids: input.ids,
        section: input.section,
        offset: input.offset.map(Into::into),
        limit: input.limit.map(Into::into),
        find: input.find,
        ..Default::default()
    };
    let read = caller.concepts(message).await?;
    let slices = ById(read.slices.iter().map(|slice| (&*slice.id, Slice::from(slice))).collect());
    let response = output::json(&caller, read.encoded_len(), &slices)?;
    Ok(made_from(&read.revision, read.redacted, response))
}

#[derive(Deserialize, ToSchema)]
struct OutlineInput {
    /// Ids, or `bundle/path.md` addresses.
    #[schema(max_items = 1000)]
    ids: Vec<String>,
}

#[derive(Serialize, ToSchema)]
struct Outline<'a> {
    bundle: &'a str,
    path: &'a str,
    hash: &'a str,
    title: &'a str,
    tags: &'a [String],
    sections: Vec<Section<'a>>,
    /// The ids that it links to.
    links: &'a [String],
    /// The ids that link to it.
    backlinks: &'a [String],
}

/// A heading, and the range of the body that it governs.
#[derive(Serialize, ToSchema)]
struct Section<'a> {
    name: &'a str,
    heading: &'a str,
    level: u32,
    start: u32,
    end: u32,
}

impl<'a> From<&'a v1::Outline> for Outline<'a> {
    fn from(outline: &'a v1::Outline) -> Self {
        let v1::Outline { bundle, path, hash, title, tags, links, backlinks, .. } = outline;
        let sections = outline.sections.iter().map(|section| {
            let &v1::Section { level, start, end, .. } = section;
            Section { name: &section.name, heading: &section.heading, level, start, end }
        });
        Self { bundle, path, hash, title, tags, sections: sections.collect(), links, backlinks }
    }
}

/// Read the sections, links and backlinks of concepts
#[utoipa::path(post, path = "/v1/outline", params(At), request_body = OutlineInput,
    responses((status = 200, description = "An outline for each known id", body = HashMap<String, Outline>)))]
pub(super) async fn outline(caller: Caller, request: Parts, body: Body) -> Answer {
    let OutlineInput { ids } = input::json_body(&caller, Scope::Read, body).await?;
    let message = GetOutlinesRequest { tenant: caller.tenant(), at: input::at(&request)?, ids };
    let read = caller.outlines(message).await?;
    let outlines = read.outlines.iter().map(|outline| (&*outline.id, Outline::from(outline)));
    let response = output::json(&caller, read.encoded_len(), &ById(outlines.collect()))?;
    Ok(made_from(&read.revision, read.redacted, response))
}
