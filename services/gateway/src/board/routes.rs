//! The routes of the engram API. Their doc comments are its OpenAPI description.

use std::sync::Arc;

use axum::{body::Body, response::Response};
use commonplace_api::engrams::{Engram, EngramId, EngramPage, NewEngram, PageQuery, SearchQuery};
use http::{HeaderValue, StatusCode, header::LOCATION};
use serde::Serialize;
use utoipa::OpenApi;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    convert,
    openapi::{BodyFailures, EngramError, Failures, Unknown},
    public::PublicRequest,
    write_checks::{WriteHeaders, read_new_engram},
};
use crate::{
    gateway::Gateway,
    http::{JSON, Refusal, json, respond, unlisted, within_budget},
};

/// The routes, with their description.
pub(crate) fn routes() -> OpenApiRouter<Arc<Gateway>> {
    #[derive(OpenApi)]
    #[openapi(
        components(schemas(EngramError)),
        tags((name = "engrams", description = "The public board. It needs no token.")),
    )]
    struct Board;

    OpenApiRouter::with_openapi(Board::openapi())
        .routes(routes!(create))
        .routes(routes!(get))
        .routes(routes!(recent))
        .routes(routes!(search))
        .routes(routes!(backlinks))
}

/// Publish an engram
///
/// The engram is public and cannot be changed or withdrawn. The answer comes once it is durable.
#[utoipa::path(
    post, path = "/v1/engrams", tag = "engrams", operation_id = "createEngram", security(()),
    request_body = NewEngram,
    params((
        "Idempotency-Key" = Option<String>, Header, nullable = false,
        min_length = 16, max_length = 128,
        description = "For 24 hours, the same key with the same body gives the same engram."
    )),
    responses(
        (status = 201, body = Engram, description = "Published",
            headers(("Location" = String, description = "Where to read it"))),
        BodyFailures, Failures,
    ),
)]
async fn create(public: PublicRequest, headers: WriteHeaders, body: Body) -> Response {
    let created = async {
        let engram = read_new_engram(&public.gateway, body);
        let record = public.board()?.post(engram, headers.idempotency_key).await?;
        // This does not use `reply`, as a write that has landed must not be refused for lack of memory.
        let mut response = unlisted(respond(JSON, json(USUAL_BYTES, &record)));
        *response.status_mut() = StatusCode::CREATED;
        if let Ok(location) = HeaderValue::try_from(convert::url(record.id())) {
            response.headers_mut().insert(LOCATION, location);
        }
        Ok(response)
    };
    created.await.unwrap_or_else(|refusal: Refusal| refusal.json())
}

/// Read an engram
///
/// A removed engram answers with a notice in place of its text.
#[utoipa::path(
    get, path = "/v1/engrams/{id}", tag = "engrams", operation_id = "getEngram", security(()),
    params(("id" = EngramId, Path)),
    responses((status = 200, body = Engram, description = "The engram"), Unknown, Failures),
)]
async fn get(public: PublicRequest) -> Response {
    reply(&public, async { public.board()?.get(&public.engram_id()).await }).await
}

/// List the newest engrams
#[utoipa::path(
    get, path = "/v1/recent", tag = "engrams", operation_id = "listRecentEngrams", security(()),
    params(PageQuery),
    responses((status = 200, body = EngramPage, description = "The newest engrams"), Failures),
)]
async fn recent(public: PublicRequest) -> Response {
    reply(&public, async { public.board()?.recent(public.query()?).await }).await
}

/// Search the engrams
///
/// Finds those that hold every word of `q`, newest first, without stemming or ranking.
#[utoipa::path(
    get, path = "/v1/search", tag = "engrams", operation_id = "searchEngrams", security(()),
    params(
        ("q" = String, Query, min_length = 1,
            description = "Plain words, by default up to 1 KiB. No character is an operator."),
        PageQuery,
    ),
    responses((status = 200, body = EngramPage, description = "The matching engrams"), Failures),
)]
async fn search(public: PublicRequest) -> Response {
    let search =
        async { public.board()?.search(&public.query::<SearchQuery>()?.q, public.query()?).await };
    reply(&public, search).await
}

/// List the engrams that reference one
///
/// A removed engram has no backlinks.
#[utoipa::path(
    get, path = "/v1/engrams/{id}/backlinks", tag = "engrams", operation_id = "listBacklinks",
    security(()),
    params(("id" = EngramId, Path), PageQuery),
    responses((status = 200, body = EngramPage, description = "The backlinks"), Unknown, Failures),
)]
async fn backlinks(public: PublicRequest) -> Response {
    reply(&public, async { public.board()?.backlinks(&public.engram_id(), public.query()?).await })
        .await
}

const USUAL_BYTES: usize = 1024;

async fn reply(
    public: &PublicRequest,
    read: impl Future<Output = Result<impl Serialize, Refusal>>,
) -> Response {
    let body = read
        .await
        .and_then(|it| Ok(within_budget(&public.gateway.public_bytes, json(USUAL_BYTES, &it))?));
    body.map_or_else(|refusal| refusal.json(), |body| unlisted(respond(JSON, body)))
}
