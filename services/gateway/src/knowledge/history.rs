//! A tenant's revisions, and how two of them differ.

use commonplace_api as api;
use commonplace_proto::v1;
use prost::Message;
use utoipa_axum::routes;

use super::{
    convert,
    extract::Query,
    respond::{Answer, read_json, with_revision},
    route::Route,
};
use crate::caller::Caller;

pub(super) fn routes() -> Vec<Route> {
    vec![routes!(history).into(), routes!(diff).into()]
}

/// List revisions, newest first
#[utoipa::path(get, path = "/v1/history", security(("token" = ["read"])), params(api::HistoryQuery),
    responses((status = 200, description = "A page of revisions", body = api::History)))]
async fn history(caller: Caller, Query(query): Query<api::HistoryQuery>) -> Answer {
    let api::HistoryQuery { limit, before, bundle, path, since, until, author, revision } = query;
    let message = v1::ListHistoryRequest {
        tenant: caller.tenant(),
        limit,
        before,
        bundle,
        path,
        since,
        until,
        author,
        revision,
    };
    let page = caller.history(message).await?;
    let size = page.encoded_len();
    let revisions = page.revisions.into_iter().map(convert::history_entry).collect();
    let response = read_json(&caller, size, &api::History { revisions, next: page.next })?;
    Ok(with_revision(&page.revision, 0, response))
}

/// Compare two revisions
#[utoipa::path(get, path = "/v1/diff", security(("token" = ["read"])), params(api::DiffQuery),
    responses((status = 200, description = "A page of differences", body = api::Diff)))]
async fn diff(caller: Caller, Query(query): Query<api::DiffQuery>) -> Answer {
    let api::DiffQuery { from, to, limit, after } = query;
    let message = v1::DiffRequest { tenant: caller.tenant(), from, to, limit, after };
    let page = caller.diff(message).await?;
    let difference = |v1::Difference { bundle, path, before, after, patch, redacted }| {
        api::Difference { bundle, path, before, after, patch, redacted }
    };
    let size = page.encoded_len();
    let redacted = page.changes.iter().map(|change| u32::from(change.redacted)).sum();
    let changes = page.changes.into_iter().map(difference).collect();
    let response = read_json(&caller, size, &api::Diff { changes, next: page.next })?;
    Ok(with_revision(&page.revision, redacted, response))
}
