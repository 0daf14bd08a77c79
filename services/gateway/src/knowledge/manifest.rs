//! The manifest, and the snapshot that names it.

use axum::body::Body;
use commonplace_proto::v1::{GetManifestRequest, GetManifestResponse};
use http::{StatusCode, header::CONTENT_LENGTH, request::Parts};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    input::{self, At, filled},
    output::{self, Answer, TSV, empty, made_from, streamed, tagged},
};
use crate::{caller::Caller, edge::answer};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ManifestQuery {
    /// Keep only this bundle's rows.
    bundle: Option<String>,
    /// Give only what differs from this revision's manifest.
    since: Option<String>,
    /// Read this revision in place of the head.
    at: Option<String>,
}

/// Read the manifest: one row of TSV for each concept
#[utoipa::path(get, path = "/v1/manifest",
    params(ManifestQuery, ("If-Match" = Option<String>, Header, nullable = false),
        ("If-None-Match" = Option<String>, Header, nullable = false)),
    responses(
        (status = 200, description = "The manifest", body = String, content_type = "text/tab-separated-values",
            headers(("ETag", description = "The snapshot, with `:bundle` if narrowed; weak if gzipped; absent with `since`"))),
        (status = 304, description = "The caller holds this manifest"),
        (status = 412, description = "`If-Match` names another version", body = String),
    ))]
pub(super) async fn manifest(caller: Caller, request: Parts, _: Body) -> Answer {
    let query: ManifestQuery = input::query(&request)?;
    let message = GetManifestRequest {
        tenant: caller.tenant(),
        at: filled("at", query.at)?,
        since: filled("since", query.since)?,
        bundle: query.bundle,
        if_none_match: input::held_tags(&request).map(str::to_owned).collect(),
    };
    let mut manifest = caller.manifest(message).await?;
    let first = &mut manifest.first;
    let (revision, etag) = (std::mem::take(&mut first.revision), std::mem::take(&mut first.etag));
    let (redacted, length) = (first.redacted, first.total_bytes);
    input::check_if_match(&request, &etag)?;

    let mut response = if first.not_modified {
        empty(StatusCode::NOT_MODIFIED)
    } else if first.chunk.len() as u64 == length {
        answer(TSV, manifest.first.chunk)
    } else {
        let render = |piece: GetManifestResponse, text: &mut Vec<u8>| text.extend(&piece.chunk[..]);
        let mut response = answer(TSV, streamed(caller, manifest, render, ""));
        response.headers_mut().insert(CONTENT_LENGTH, length.into());
        response
    };
    if !etag.is_empty() {
        response = tagged(&etag, response)?;
    }
    Ok(made_from(&revision, redacted, response))
}

#[derive(Serialize, ToSchema)]
struct Snapshot<'a> {
    /// Changes whenever the manifest or a body does.
    snapshot: &'a str,
    concepts: u32,
    /// Null until the tenant's first commit.
    #[schema(required)]
    revision: Option<&'a str>,
}

/// Read the snapshot, to learn whether anything changed
#[utoipa::path(get, path = "/v1/snapshot", params(At),
    responses((status = 200, description = "The snapshot", body = Snapshot)))]
pub(super) async fn snapshot(caller: Caller, request: Parts, _: Body) -> Answer {
    let read = caller.snapshot(input::at(&request)?).await?;
    let revision = Some(read.revision.as_str()).filter(|revision| !revision.is_empty());
    let snapshot = Snapshot { snapshot: &read.snapshot, concepts: read.concepts, revision };
    Ok(made_from(&read.revision, read.redacted, output::json(&caller, 64, &snapshot)?))
}
