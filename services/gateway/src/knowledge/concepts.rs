//! Concepts by id: their text and their outlines.

use commonplace_api as api;
use commonplace_proto::v1;
use prost::Message;
use utoipa_axum::routes;

use super::{
    convert,
    extract::{Json, Query},
    respond::{Answer, read_json, with_revision},
    route::Route,
};
use crate::caller::Caller;

pub(super) fn routes() -> Vec<Route> {
    vec![routes!(get).into(), routes!(outline).into()]
}

/// Read the text of concepts, whole or in slices
#[utoipa::path(post, path = "/v1/get", security(("token" = ["read"])),
    params(api::At), request_body = api::GetInput,
    responses((status = 200, description = "A slice for each id that has one", body = HashMap<String, api::Slice>)))]
async fn get(
    caller: Caller,
    Query(at): Query<api::At>,
    Json(input): Json<api::GetInput>,
) -> Answer {
    let api::GetInput { ids, section, offset, limit, find } = input;
    let (tenant, at, mark_payloads) = (caller.tenant(), convert::at(at)?, false);
    let message =
        v1::GetConceptsRequest { tenant, at, ids, section, offset, limit, find, mark_payloads };
    let read = caller.concepts(message).await?;
    let slice = |v1::Slice { id, text, start, end, total, matches, match_count, superseded_by }| {
        let matches = match_count.and(Some(matches));
        (id, api::Slice { text, start, end, total, matches, match_count, superseded_by })
    };
    let size = read.encoded_len();
    let slices: api::ById<_> = read.slices.into_iter().map(slice).collect();
    Ok(with_revision(&read.revision, read.redacted, read_json(&caller, size, &slices)?))
}

/// Read the sections, links and backlinks of concepts
#[utoipa::path(post, path = "/v1/outline", security(("token" = ["read"])),
    params(api::At), request_body = api::OutlineInput,
    responses((status = 200, description = "An outline for each known id", body = HashMap<String, api::Outline>)))]
async fn outline(
    caller: Caller,
    Query(at): Query<api::At>,
    Json(input): Json<api::OutlineInput>,
) -> Answer {
    let message =
        v1::GetOutlinesRequest { tenant: caller.tenant(), at: convert::at(at)?, ids: input.ids };
    let read = caller.outlines(message).await?;
    let section = |v1::Section { name, heading, level, start, end }| api::Section {
        name,
        heading,
        level,
        start,
        end,
    };
    let outline =
        |v1::Outline { id, bundle, path, hash, title, tags, sections, links, backlinks }| {
            let sections = sections.into_iter().map(section).collect();
            (id, api::Outline { bundle, path, hash, title, tags, sections, links, backlinks })
        };
    let size = read.encoded_len();
    let outlines: api::ById<_> = read.outlines.into_iter().map(outline).collect();
    Ok(with_revision(&read.revision, read.redacted, read_json(&caller, size, &outlines)?))
}
