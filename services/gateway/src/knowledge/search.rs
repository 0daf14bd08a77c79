//! Search, for concepts and for passages.

use axum::{extract::FromRequestParts, response::Response};
use commonplace_api::{self as api, Mode, Retrieval};
use commonplace_proto::v1::{self, SearchFormat};
use commonplace_types::Error;
use http::{HeaderName, HeaderValue, header::VARY, request::Parts};
use prost::Message;
use utoipa_axum::routes;

use super::{
    convert,
    extract::{Json, Query},
    respond::{Answer, TSV, read_json, with_revision},
    route::Route,
};
use crate::{
    caller::{Caller, mode_field, retrieval},
    http::{Refusal, prefers_json, respond, within_budget},
};

pub(super) fn routes() -> Vec<Route> {
    vec![routes!(search).into(), routes!(context).into()]
}

/// Whether `Accept` asks for JSON in place of TSV.
struct WantsJson(bool);

impl<S: Sync> FromRequestParts<S> for WantsJson {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Refusal> {
        Ok(Self(prefers_json(&request.headers, "text/tab-separated-values")))
    }
}

/// Find the concepts that best match a query, or list those that pass a filter
#[utoipa::path(post, path = "/v1/search", security(("token" = ["read"])),
    params(api::At), request_body = api::SearchInput,
    responses((status = 200,
        description = "Rows like the manifest's, with a last column `pos`; or JSON, if `Accept` prefers that",
        content((String = "text/tab-separated-values"), (api::Hits = "application/json")),
        headers(
            ("X-Search-Mode" = api::Mode, description = "The mode that was used"),
            ("X-Pending-Passages" = u32, description = "In hybrid mode: the passages that have no vector yet"),
            ("X-Search-Degraded" = bool, description = "Set if the embed service was away, slow or overloaded"),
            ("X-Weak-Match" = bool, description = "Set if nothing matches well")))))]
async fn search(
    caller: Caller,
    Query(at): Query<api::At>,
    WantsJson(wants_json): WantsJson,
    Json(input): Json<api::SearchInput>,
) -> Answer {
    let api::SearchInput { q, k, expand, bundle, filter, mode, dates, offset } = input;
    let (tenant, at, filter) = (caller.tenant(), convert::at(at)?, filter.map(convert::filter));
    let format = if wants_json { SearchFormat::Hits } else { SearchFormat::Table }.into();
    let message = v1::SearchRequest {
        tenant,
        at,
        q,
        k,
        expand,
        bundle,
        filter,
        format,
        dates: dates.unwrap_or(false),
        offset,
        mode: mode_field(mode),
    };
    let found = caller.search(message).await?;
    let mut response = if wants_json {
        // Its empty list of hits would pass for a search that found nothing.
        if found.scope.is_none() {
            return Err(Error::unavailable("a search replica is of 0.1.0").into());
        }
        let size = found.encoded_len();
        let hits =
            api::Hits { hits: found.hits.into_iter().map(hit).collect(), total: found.total };
        with_revision(&found.revision, found.redacted, read_json(&caller, size, &hits)?)
    } else {
        let table = within_budget(&caller.bytes(), found.table.into_bytes())?;
        with_revision(&found.revision, found.redacted, respond(TSV, table))
    };
    response.headers_mut().insert(VARY, HeaderValue::from_static("accept"));
    Ok(with_retrieval(found.retrieval, response))
}

/// Find the passages that best answer a question, within a budget
#[utoipa::path(post, path = "/v1/context", security(("token" = ["read"])),
    params(api::At), request_body = api::ContextInput,
    responses((status = 200, description = "The passages", body = api::Context,
        headers(
            ("X-Search-Mode" = api::Mode, description = "The mode that was used"),
            ("X-Pending-Passages" = u32, description = "In hybrid mode: the passages that have no vector yet"),
            ("X-Search-Degraded" = bool, description = "Set if the embed service was away, slow or overloaded"),
            ("X-Weak-Match" = bool, description = "Set if nothing matches well")))))]
async fn context(
    caller: Caller,
    Query(at): Query<api::At>,
    Json(input): Json<api::ContextInput>,
) -> Answer {
    let api::ContextInput { q, budget, bundle, filter, mode } = input;
    let (tenant, at, filter) = (caller.tenant(), convert::at(at)?, filter.map(convert::filter));
    let read = caller
        .context(v1::GetContextRequest {
            tenant,
            at,
            q,
            budget,
            bundle,
            filter,
            mode: mode_field(mode),
        })
        .await?;
    let size = read.encoded_len();
    let passages = read.passages.into_iter().map(convert::passage).collect();
    let response = read_json(&caller, size, &api::Context { snapshot: read.snapshot, passages })?;
    Ok(with_retrieval(read.retrieval, with_revision(&read.revision, read.redacted, response)))
}

/// Adds the headers that say how the answer was found.
fn with_retrieval(field: Option<v1::Retrieval>, mut response: Response) -> Response {
    let Retrieval { mode, degraded, pending_passages, weak } = retrieval(field);
    let mut add = |name, value| response.headers_mut().insert(HeaderName::from_static(name), value);
    add(Retrieval::MODE, HeaderValue::from_static(mode.as_str()));
    if mode == Mode::Hybrid {
        add(Retrieval::PENDING_PASSAGES, pending_passages.into());
    }
    for (name, is_set) in [(Retrieval::DEGRADED, degraded), (Retrieval::WEAK, weak)] {
        if is_set {
            add(name, HeaderValue::from_static("true"));
        }
    }
    response
}

fn hit(hit: v1::Hit) -> api::Hit {
    let v1::Hit {
        id,
        bundle,
        path,
        score,
        linked,
        pos,
        title,
        kind,
        status,
        grain,
        summary,
        links,
        stamp,
        superseded_by,
    } = hit;
    let (updated, author) = convert::stamp(stamp);
    api::Hit {
        id,
        bundle,
        path,
        score,
        linked,
        pos,
        title,
        kind,
        status,
        grain,
        summary,
        links,
        superseded_by,
        updated,
        author,
    }
}
