//! The lines that match a pattern.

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
    vec![routes!(grep).into()]
}

/// Find the lines that hold a text or match a regular expression
#[utoipa::path(post, path = "/v1/grep", security(("token" = ["read"])),
    params(api::At), request_body = api::GrepInput,
    responses((status = 200, description = "A page of lines", body = api::Matches)))]
async fn grep(
    caller: Caller,
    Query(at): Query<api::At>,
    Json(input): Json<api::GrepInput>,
) -> Answer {
    let api::GrepInput { pattern, regex, ignore_case, bundle, filter, limit, after } = input;
    let message = v1::GrepRequest {
        tenant: caller.tenant(),
        at: convert::at(at)?,
        pattern,
        regex: regex.unwrap_or(false),
        ignore_case: ignore_case.unwrap_or(false),
        bundle,
        filter: filter.map(convert::filter),
        limit,
        after,
    };
    let page = caller.grep(message).await?;
    let size = page.encoded_len();
    let matches = api::Matches {
        matches: page.matches.into_iter().map(matching_line).collect(),
        next: page.next,
    };
    Ok(with_revision(&page.revision, page.redacted, read_json(&caller, size, &matches)?))
}

fn matching_line(found: v1::MatchingLine) -> api::MatchingLine {
    let v1::MatchingLine { id, bundle, path, line, text, cut, status, stamp, superseded_by } =
        found;
    let (updated, author) = convert::stamp(stamp);
    api::MatchingLine { id, bundle, path, line, text, cut, status, superseded_by, updated, author }
}
