//! One document's source, read and written under HTTP's own preconditions.

use std::time::Duration;

use axum::body::Body;
use commonplace_proto::v1::{Change, Delete, ReadDocumentRequest, Scope, Write, change::Operation};
use commonplace_runtime::{Error, Reason};
use http::{
    HeaderValue, StatusCode,
    header::{CONTENT_ENCODING, CONTENT_RANGE, IF_MATCH, IF_NONE_MATCH, X_CONTENT_TYPE_OPTIONS},
    request::Parts,
};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{
    input::{self, At, entity_tags},
    output::{Answer, empty, made_from, tagged},
};
use crate::{
    caller::Caller,
    edge::{BodyLimit, Refusal, answer, held},
};

const DOCUMENT: BodyLimit = BodyLimit { bytes: 16 << 20, deadline: Duration::from_secs(120) };

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct Address {
    bundle: String,
    /// Relative, with forward slashes, ending in `.md` or another Markdown extension.
    #[param(example = "tables/orders.md")]
    path: String,
}

/// Read a document, byte for byte
#[utoipa::path(get, path = "/v1/source/{bundle}/{path}", operation_id = "read_document",
    params(Address, At, ("If-Match" = Option<String>, Header, nullable = false),
        ("If-None-Match" = Option<String>, Header, nullable = false)),
    responses(
        (status = 200, description = "The source", body = String, content_type = "text/markdown",
            headers(("ETag", description = "Its hash"))),
        (status = 304, description = "The caller holds this version"),
        (status = 410, description = "Its text was redacted", body = String),
        (status = 412, description = "`If-Match` names another version", body = String),
    ))]
pub(super) async fn read(caller: Caller, mut request: Parts, _: Body) -> Answer {
    let Address { bundle, path } = input::path(&mut request).await?;
    let at = input::at(&request)?;
    let read = caller.document(ReadDocumentRequest { tenant: caller.tenant(), at, bundle, path });
    let read = read.await?;
    input::check_if_match(&request, &read.hash)?;
    let mut response = if input::held_tags(&request).any(|tag| tag == "*" || tag == read.hash) {
        empty(StatusCode::NOT_MODIFIED)
    } else {
        let content = held(&caller.gateway().bytes, read.content.into_bytes())?;
        answer("text/markdown; charset=utf-8", content)
    };
    response.headers_mut().insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    Ok(made_from(&read.revision, 0, tagged(&read.hash, response)?))
}

/// Create or replace a document, as a commit of its own
#[utoipa::path(put, path = "/v1/source/{bundle}/{path}", operation_id = "write_document",
    params(Address,
        ("If-Match" = Option<String>, Header, nullable = false, description = "To replace: the document's hash, in quotes"),
        ("If-None-Match" = Option<String>, Header, nullable = false, description = "To create: `*`")),
    request_body(content = String, content_type = "text/markdown", description = "UTF-8, up to 16 MiB"),
    responses(
        (status = 204, description = "Committed", headers(("ETag", description = "The new hash"))),
        (status = 412, description = "The precondition failed", body = String),
        (status = 428, description = "No precondition was given", body = String),
    ))]
pub(super) async fn write(caller: Caller, request: Parts, body: Body) -> Answer {
    let creates = entity_tags(&request, &IF_NONE_MATCH).any(|tag| tag == "*");
    let replaces = expected_hash(&request)?;
    if creates && replaces.is_some() {
        return Err(Error::invalid("send If-Match or If-None-Match, not both").into());
    }
    if !creates && replaces.is_none() {
        return Err(required("If-None-Match: * to create, or If-Match: \"<hash>\" to replace"));
    }
    if request.headers.get(CONTENT_ENCODING).is_some_and(|coding| coding != "identity") {
        return Err(Error::invalid("Content-Encoding is not supported: send plain UTF-8").into());
    }
    if request.headers.contains_key(CONTENT_RANGE) {
        return Err(
            Error::invalid("Content-Range is not supported: send the whole document").into()
        );
    }
    let mut body = input::body(&caller, Scope::Write, body, DOCUMENT).await?;
    let content = String::from_utf8(body.take()).map_err(|error| {
        let offset = error.utf8_error().valid_up_to();
        Error::invalid(format!("content is not UTF-8 at byte {offset}"))
    })?;
    change(&caller, request, replaces, Operation::Write(Write { content })).await
}

/// Delete a document, as a commit of its own
#[utoipa::path(delete, path = "/v1/source/{bundle}/{path}", operation_id = "delete_document",
    params(Address, ("If-Match" = String, Header, description = "The document's hash, in quotes")),
    responses(
        (status = 204, description = "Committed"),
        (status = 412, description = "The precondition failed", body = String),
        (status = 428, description = "No precondition was given", body = String),
    ))]
pub(super) async fn delete(caller: Caller, request: Parts, _: Body) -> Answer {
    let hash =
        expected_hash(&request)?.ok_or_else(|| required("If-Match: \"<hash>\" to delete"))?;
    change(&caller, request, Some(hash), Operation::Delete(Delete {})).await
}

async fn change(
    caller: &Caller,
    mut request: Parts,
    replaces: Option<String>,
    operation: Operation,
) -> Answer {
    let Address { bundle, path } = input::path(&mut request).await?;
    let change = Change { bundle, path, replaces, operation: Some(operation) };
    let key = input::idempotency_key(&request)?;
    let done = caller.change(change, key, true).await.map_err(|error| {
        let mut refusal = Refusal::from(error);
        if refusal.reason() == Reason::Conflict {
            refusal.status = StatusCode::PRECONDITION_FAILED;
        }
        refusal
    })?;
    let mut response = empty(StatusCode::NO_CONTENT);
    if let Some(hash) = done.documents.first().and_then(|document| document.hash.as_deref()) {
        response = tagged(hash, response)?;
    }
    Ok(made_from(&done.receipt.unwrap_or_default().revision, 0, response))
}

/// The hash that `If-Match` names. `*` names none: a write must say which version it has seen.
fn expected_hash(request: &Parts) -> Result<Option<String>, Error> {
    let mut tags = entity_tags(request, &IF_MATCH).filter(|tag| *tag != "*");
    let Some(tag) = tags.next() else { return Ok(None) };
    if tags.next().is_some() {
        return Err(Error::invalid("If-Match must name one hash"));
    }
    Ok(Some(tag.trim_matches('"').into()))
}

fn required(header: &str) -> Refusal {
    Refusal::new(StatusCode::PRECONDITION_REQUIRED, format!("send {header}"))
}
