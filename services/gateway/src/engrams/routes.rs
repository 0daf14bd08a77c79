//! The routes of the engram API. Their doc comments are its OpenAPI description.

use axum::{extract::Request, response::Response};
use http::{HeaderValue, StatusCode, header::LOCATION};
use serde::{Deserialize, Serialize};

use super::{
    Draft, Page, PageQuery, Record, Visit, guards,
    openapi::{BodyFailures, Failures, Unknown},
    shapes::{self, EngramId},
};
use crate::edge::{JSON, Refusal, answer, held, json, unlisted};

/// Publish an engram
///
/// The engram is public and cannot be changed or withdrawn. The answer comes once it is durable.
#[utoipa::path(
    post, path = "/v1/engrams", tag = "engrams", operation_id = "createEngram", security(()),
    request_body = Draft,
    params((
        "Idempotency-Key" = Option<String>, Header, nullable = false,
        min_length = 16, max_length = 128,
        description = "For 24 hours, the same key with the same body gives the same engram."
    )),
    responses(
        (status = 201, body = Record, description = "Published",
            headers(("Location" = String, description = "Where to read it"))),
        BodyFailures, Failures,
    ),
)]
pub(super) async fn create(visit: Visit, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let created = async {
        guards::check_origin(&head, visit.gateway.options.board.public_url.as_ref())?;
        guards::check_media_type(&head.headers)?;
        let key = guards::idempotency_key(&head.headers)?;
        let record = visit.board()?.post(guards::read_draft(&visit.gateway, body), key).await?;
        // Not `reply`: a write that has landed must not be refused for want of room.
        let mut response = unlisted(answer(JSON, json(USUAL_BYTES, &record)));
        *response.status_mut() = StatusCode::CREATED;
        if let Ok(location) = HeaderValue::try_from(shapes::url(record.id())) {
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
    responses((status = 200, body = Record, description = "The engram"), Unknown, Failures),
)]
pub(super) async fn get(visit: Visit) -> Response {
    reply(&visit, async { visit.board()?.get(&visit.engram_id()).await }).await
}

/// List the newest engrams
#[utoipa::path(
    get, path = "/v1/recent", tag = "engrams", operation_id = "listRecentEngrams", security(()),
    params(PageQuery),
    responses((status = 200, body = Page, description = "The newest engrams"), Failures),
)]
pub(super) async fn recent(visit: Visit) -> Response {
    reply(&visit, async { visit.board()?.recent(visit.query()?).await }).await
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
    responses((status = 200, body = Page, description = "The matching engrams"), Failures),
)]
pub(super) async fn search(visit: Visit) -> Response {
    #[derive(Deserialize)]
    struct Words {
        #[serde(default)]
        q: String,
    }
    let search = async { visit.board()?.search(&visit.query::<Words>()?.q, visit.query()?).await };
    reply(&visit, search).await
}

/// List the engrams that reference one
///
/// A removed engram has no backlinks.
#[utoipa::path(
    get, path = "/v1/engrams/{id}/backlinks", tag = "engrams", operation_id = "listBacklinks",
    security(()),
    params(("id" = EngramId, Path), PageQuery),
    responses((status = 200, body = Page, description = "The backlinks"), Unknown, Failures),
)]
pub(super) async fn backlinks(visit: Visit) -> Response {
    reply(&visit, async { visit.board()?.backlinks(&visit.engram_id(), visit.query()?).await })
        .await
}

const USUAL_BYTES: usize = 1024;

async fn reply(
    visit: &Visit,
    read: impl Future<Output = Result<impl Serialize, Refusal>>,
) -> Response {
    let body =
        read.await.and_then(|it| Ok(held(&visit.gateway.public_bytes, json(USUAL_BYTES, &it))?));
    body.map_or_else(|refusal| refusal.json(), |body| unlisted(answer(JSON, body)))
}
