//! The manifest, and the snapshot that names it.

use std::mem::take;

use commonplace_api as api;
use commonplace_proto::v1;
use http::{StatusCode, header::CONTENT_LENGTH};
use utoipa_axum::routes;

use super::{
    convert::{self, optional_field},
    extract::Query,
    preconditions::Preconditions,
    respond::{Answer, TSV, empty, read_json, streamed, with_etag, with_revision},
    route::Route,
};
use crate::{caller::Caller, http::respond};

pub(super) fn routes() -> Vec<Route> {
    vec![Route::from(routes!(manifest)).gzipped(), routes!(snapshot).into()]
}

/// Read the manifest: one row of TSV for each concept
#[utoipa::path(get, path = "/v1/manifest", security(("token" = ["read"])),
    params(api::ManifestQuery, Preconditions),
    responses(
        (status = 200, description = "The manifest", body = String, content_type = "text/tab-separated-values",
            headers(("ETag", description = "The snapshot, with `:bundle` if narrowed; weak if gzipped; absent with `since`"))),
        (status = 304, description = "The caller holds this manifest"),
        (status = 412, description = "`If-Match` names another version", body = String),
    ))]
async fn manifest(
    caller: Caller,
    Query(query): Query<api::ManifestQuery>,
    preconditions: Preconditions,
) -> Answer {
    let message = v1::GetManifestRequest {
        tenant: caller.tenant(),
        at: optional_field("at", query.at)?,
        since: optional_field("since", query.since)?,
        bundle: query.bundle,
        if_none_match: preconditions.held_tags().map(str::to_owned).collect(),
    };
    let mut manifest = caller.manifest(message).await?;
    let first = &mut manifest.first;
    let (revision, etag) = (take(&mut first.revision), take(&mut first.etag));
    let (redacted, length) = (first.redacted, first.total_bytes);
    preconditions.check_if_match(&etag)?;

    let mut response = if first.not_modified {
        empty(StatusCode::NOT_MODIFIED)
    } else if first.chunk.len() as u64 == length {
        respond(TSV, manifest.first.chunk)
    } else {
        let render =
            |piece: v1::GetManifestResponse, text: &mut Vec<u8>| text.extend(&piece.chunk[..]);
        let mut response = respond(TSV, streamed(caller, manifest, render, ""));
        response.headers_mut().insert(CONTENT_LENGTH, length.into());
        response
    };
    if !etag.is_empty() {
        response = with_etag(&etag, response)?;
    }
    Ok(with_revision(&revision, redacted, response))
}

/// Read the snapshot, to learn whether anything changed
#[utoipa::path(get, path = "/v1/snapshot", security(("token" = ["read"])), params(api::At),
    responses((status = 200, description = "The snapshot", body = api::Snapshot)))]
async fn snapshot(caller: Caller, Query(at): Query<api::At>) -> Answer {
    let message = v1::GetSnapshotRequest { tenant: caller.tenant(), at: convert::at(at)? };
    let v1::GetSnapshotResponse { revision, redacted, snapshot, concepts } =
        caller.snapshot(message).await?;
    let snapshot =
        api::Snapshot { snapshot, concepts, revision: convert::committed(revision.clone()) };
    Ok(with_revision(&revision, redacted, read_json(&caller, 64, &snapshot)?))
}
