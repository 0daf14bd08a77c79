//! The writes that are more than one document's bytes: remember, transact, bundle deletion, restore, revert
//! and redaction.

use axum::response::Response;
use commonplace_api as api;
use commonplace_proto::v1;
use commonplace_upstream::Effect;
use http::StatusCode;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::{
    convert,
    extract::{IdempotencyKey, Json, Path},
    respond::{Answer, empty, receipt_json, with_revision, written_json},
    route::{Route, TRANSACTION_BODY},
};
use crate::caller::Caller;

pub(super) fn routes() -> Vec<Route> {
    vec![
        routes!(remember).into(),
        Route::from(routes!(transact)).with_body_limit(TRANSACTION_BODY),
        routes!(delete_bundle).into(),
        routes!(restore).into(),
        routes!(revert).into(),
        routes!(redact).into(),
    ]
}

/// Store a fact as a note of its own, unless it is known, and give what is known near it
#[utoipa::path(post, path = "/v1/remember", security(("token" = ["write"])),
    params(IdempotencyKey), request_body = api::Fact,
    responses((status = 200, description = "Stored, or already known", body = api::Remembered)))]
async fn remember(caller: Caller, key: IdempotencyKey, Json(fact): Json<api::Fact>) -> Answer {
    let done = caller.remember(fact, key.into_field()).await?;
    Ok(written_json(&done.revision, &done))
}

/// Commit up to 1,000 changes as one revision, or none of them
#[utoipa::path(post, path = "/v1/transact", security(("token" = ["write"])),
    params(IdempotencyKey), request_body = api::Transaction,
    responses(
        (status = 200, description = "Committed", body = api::Transacted),
        (status = 409, description = "A precondition failed", body = api::Failure),
    ))]
async fn transact(
    caller: Caller,
    key: IdempotencyKey,
    Json(input): Json<api::Transaction>,
) -> Answer {
    let done =
        caller.transact(convert::transaction(input, caller.tenant(), key.into_field())?).await?;
    Ok(transacted(done.receipt, done.documents))
}

fn transacted(receipt: Option<v1::Receipt>, documents: Vec<v1::Version>) -> Response {
    let documents = documents.into_iter().map(convert::version).collect();
    let done = api::Transacted { receipt: convert::receipt(receipt), documents };
    receipt_json(&done.receipt, &done)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct BundlePath {
    bundle: String,
}

/// Delete every document of a bundle, as one revision
#[utoipa::path(delete, path = "/v1/bundles/{bundle}", security(("token" = ["write"])),
    params(BundlePath, IdempotencyKey), responses((status = 204, description = "Committed")))]
async fn delete_bundle(
    caller: Caller,
    Path(path): Path<BundlePath>,
    key: IdempotencyKey,
) -> Answer {
    let (tenant, idempotency_key) = (caller.tenant(), key.into_field());
    let effect = Effect::of_write(&idempotency_key);
    let message = v1::DeleteBundleRequest { tenant, bundle: path.bundle, idempotency_key };
    let done = caller.commit(effect, message, async |client, request| {
        client.commit().delete_bundle(request).await
    });
    let revision = done.await?.receipt.unwrap_or_default().revision;
    Ok(with_revision(&revision, 0, empty(StatusCode::NO_CONTENT)))
}

/// Publish an older revision's documents as a new revision
#[utoipa::path(post, path = "/v1/restore", security(("token" = ["write"])),
    params(IdempotencyKey), request_body = api::Restoration,
    responses(
        (status = 200, description = "Committed", body = api::Receipt),
        (status = 409, description = "The head has moved, or the revision cannot be restored", body = api::Failure),
    ))]
async fn restore(
    caller: Caller,
    key: IdempotencyKey,
    Json(input): Json<api::Restoration>,
) -> Answer {
    let done =
        caller.restore(convert::restoration(input, caller.tenant(), key.into_field())).await?;
    let receipt = convert::receipt(done.receipt);
    Ok(receipt_json(&receipt, &receipt))
}

/// Undo one revision, or its change to one document, and keep what was changed after it
#[utoipa::path(post, path = "/v1/revert", security(("token" = ["write"])),
    params(IdempotencyKey), request_body = api::Reversion,
    responses(
        (status = 200, description = "Committed; with no `documents`, it was already undone", body = api::Transacted),
        (status = 409, description = "A later change overlaps, or the revision cannot be undone", body = api::Failure),
    ))]
async fn revert(caller: Caller, key: IdempotencyKey, Json(input): Json<api::Reversion>) -> Answer {
    let done = caller.revert(convert::reversion(input, caller.tenant(), key.into_field())).await?;
    Ok(transacted(done.receipt, done.documents))
}

/// Erase the text of past versions; needs the admin scope
#[utoipa::path(post, path = "/v1/redact", security(("token" = ["admin"])),
    params(IdempotencyKey), request_body = api::Redaction,
    responses(
        (status = 200, description = "Erased", body = api::Redacted),
        (status = 409, description = "A current document holds that text", body = api::Failure),
    ))]
async fn redact(caller: Caller, key: IdempotencyKey, Json(input): Json<api::Redaction>) -> Answer {
    let message = v1::RedactRequest {
        tenant: caller.tenant(),
        bundle: input.bundle.unwrap_or_default(),
        path: input.path.unwrap_or_default(),
        hash: input.hash,
        containing: input.containing,
        idempotency_key: key.into_field(),
    };
    let effect = Effect::of_write(&message.idempotency_key);
    let done = caller
        .commit(effect, message, async |client, request| client.commit().redact(request).await);
    let v1::RedactResponse { receipt, hashes, kept, in_messages } = done.await?;
    let kept = kept.into_iter().map(convert::version).collect();
    let done = api::Redacted { receipt: convert::receipt(receipt), hashes, kept, in_messages };
    Ok(receipt_json(&done.receipt, &done))
}
