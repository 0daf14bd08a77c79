//! One document's source, read and written under HTTP's own preconditions.

use std::time::Duration;

use axum::extract::FromRequestParts;
use commonplace_api::{self as api, Code};
use commonplace_proto::v1::{self, change::Operation};
use commonplace_types::Error;
use http::{
    HeaderValue, StatusCode,
    header::{CONTENT_ENCODING, CONTENT_RANGE, X_CONTENT_TYPE_OPTIONS},
    request::Parts,
};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::{
    convert,
    extract::{IdempotencyKey, Path, Query, WholeBody},
    preconditions::Preconditions,
    respond::{Answer, empty, with_etag, with_revision},
    route::Route,
};
use crate::{
    caller::Caller,
    http::{BodyLimit, Refusal, respond, within_budget},
};

const DOCUMENT_BODY: BodyLimit = BodyLimit { bytes: 16 << 20, deadline: Duration::from_mins(2) };

pub(super) fn routes() -> Vec<Route> {
    vec![
        routes!(read_document).into(),
        Route::from(routes!(write_document)).with_body_limit(DOCUMENT_BODY),
        routes!(delete_document).into(),
    ]
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct DocumentPath {
    bundle: String,
    /// Relative, with forward slashes, ending in `.md` or another Markdown extension.
    #[param(example = "tables/orders.md")]
    path: String,
}

/// Read a document, byte for byte
#[utoipa::path(get, path = "/v1/source/{bundle}/{path}", security(("token" = ["read"])),
    params(DocumentPath, api::At, Preconditions),
    responses(
        (status = 200, description = "The source", body = String, content_type = "text/markdown",
            headers(("ETag", description = "Its hash"))),
        (status = 304, description = "The caller holds this version"),
        (status = 410, description = "Its text was redacted", body = String),
        (status = 412, description = "`If-Match` names another version", body = String),
    ))]
async fn read_document(
    caller: Caller,
    Path(DocumentPath { bundle, path }): Path<DocumentPath>,
    Query(at): Query<api::At>,
    preconditions: Preconditions,
) -> Answer {
    let (tenant, at) = (caller.tenant(), convert::at(at)?);
    let read = caller.document(v1::ReadDocumentRequest { tenant, at, bundle, path }).await?;
    preconditions.check_if_match(&read.hash)?;
    let mut response = if preconditions.held_tags().any(|tag| tag == "*" || tag == read.hash) {
        empty(StatusCode::NOT_MODIFIED)
    } else {
        let content = within_budget(&caller.bytes(), read.content.into_bytes())?;
        respond("text/markdown; charset=utf-8", content)
    };
    response.headers_mut().insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    Ok(with_revision(&read.revision, 0, with_etag(&read.hash, response)?))
}

/// The hash that a `PUT` replaces, or `None` if it creates. Its headers are checked here, before the
/// body is read.
struct Replaces(Option<String>);

impl<S: Sync> FromRequestParts<S> for Replaces {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, state: &S) -> Result<Self, Refusal> {
        let preconditions = Preconditions::from_request_parts(request, state).await?;
        let (creates, replaces) = (preconditions.creates(), preconditions.replaces()?);
        if creates && replaces.is_some() {
            return Err(Error::invalid("send If-Match or If-None-Match, not both").into());
        }
        if !creates && replaces.is_none() {
            return Err(required("If-None-Match: * to create, or If-Match: \"<hash>\" to replace"));
        }
        if request.headers.get(CONTENT_ENCODING).is_some_and(|coding| coding != "identity") {
            return Err(Error::invalid_field(
                "Content-Encoding",
                "is not supported: send plain UTF-8",
            )
            .into());
        }
        if request.headers.contains_key(CONTENT_RANGE) {
            return Err(Error::invalid_field(
                "Content-Range",
                "is not supported: send the whole document",
            )
            .into());
        }
        Ok(Self(replaces))
    }
}

/// Create or replace a document, as a commit of its own
#[utoipa::path(put, path = "/v1/source/{bundle}/{path}", security(("token" = ["write"])),
    params(DocumentPath, Preconditions, IdempotencyKey),
    request_body(content = String, content_type = "text/markdown", description = "UTF-8, up to 16 MiB"),
    responses(
        (status = 204, description = "Committed", headers(("ETag", description = "The new hash"))),
        (status = 412, description = "The precondition failed", body = String),
        (status = 428, description = "No precondition was given", body = String),
    ))]
async fn write_document(
    caller: Caller,
    Replaces(replaces): Replaces,
    Path(document): Path<DocumentPath>,
    key: IdempotencyKey,
    WholeBody(body): WholeBody,
) -> Answer {
    let content = String::from_utf8(body).map_err(|error| {
        Error::invalid(format!("content is not UTF-8 at byte {}", error.utf8_error().valid_up_to()))
    })?;
    commit(&caller, document, replaces, Operation::Write(v1::Write { content }), key).await
}

/// Delete a document, as a commit of its own
#[utoipa::path(delete, path = "/v1/source/{bundle}/{path}", security(("token" = ["write"])),
    params(DocumentPath, ("If-Match" = String, Header, description = "The document's hash, in quotes"), IdempotencyKey),
    responses(
        (status = 204, description = "Committed"),
        (status = 412, description = "The precondition failed", body = String),
        (status = 428, description = "No precondition was given", body = String),
    ))]
async fn delete_document(
    caller: Caller,
    preconditions: Preconditions,
    Path(document): Path<DocumentPath>,
    key: IdempotencyKey,
) -> Answer {
    let hash =
        preconditions.replaces()?.ok_or_else(|| required("If-Match: \"<hash>\" to delete"))?;
    commit(&caller, document, Some(hash), Operation::Delete(v1::Delete {}), key).await
}

async fn commit(
    caller: &Caller,
    DocumentPath { bundle, path }: DocumentPath,
    replaces: Option<String>,
    operation: Operation,
    key: IdempotencyKey,
) -> Answer {
    let message = v1::TransactRequest {
        tenant: caller.tenant(),
        changes: vec![v1::Change { bundle, path, replaces, operation: Some(operation) }],
        idempotency_key: key.into_field(),
        brief: true,
        ..Default::default()
    };
    let done = caller.transact_one(message).await.map_err(|error| {
        let mut refusal = Refusal::from(error);
        if refusal.code() == Code::Conflict {
            refusal.failure.code = Code::PreconditionFailed;
        }
        refusal
    })?;
    let mut response = empty(StatusCode::NO_CONTENT);
    if let Some(hash) = done.documents.first().and_then(|document| document.hash.as_deref()) {
        response = with_etag(hash, response)?;
    }
    Ok(with_revision(&done.receipt.unwrap_or_default().revision, 0, response))
}

fn required(header: &str) -> Refusal {
    Refusal::new(Code::PreconditionRequired, format!("send {header}"))
}
