//! Writes the routes' answers: whole, streamed or refused.

use axum::{body::Body, response::Response};
use bytes::Bytes;
use commonplace_api::{Code, Receipt};
use commonplace_proto::convert::non_empty;
use commonplace_runtime::{Cost, log_cause, offload};
use commonplace_types::{Error, Result};
use commonplace_upstream::StartedStream;
use futures_util::{StreamExt, TryStreamExt, stream};
use http::{
    HeaderName, HeaderValue, StatusCode,
    header::{CACHE_CONTROL, ETAG},
};
use prost::Message;
use serde::Serialize;

use crate::{
    caller::Caller,
    http::{JSON, Refusal, json, respond, within_budget},
};

pub(super) const TSV: &str = "text/tab-separated-values; charset=utf-8";
const X_REVISION: HeaderName = HeaderName::from_static("x-revision");
const X_REDACTED: HeaderName = HeaderName::from_static("x-redacted");

/// What a handler returns.
pub(super) type Answer = Result<Response, Refusal>;

/// Writes a refusal: as JSON if that was asked for or a client must act on its code, else as text.
pub(super) fn refuse(refusal: &Refusal, as_json: bool) -> Response {
    let response =
        if as_json || matches!(refusal.code(), Code::Conflict | Code::IndeterminateCommit) {
            refusal.with_body("application/json;charset=utf-8", json(0, &refusal.failure))
        } else {
            refusal.text()
        };
    with_revision(refusal.revision.as_deref().unwrap_or_default(), 0, response)
}

/// Adds the headers for a gRPC response's fields `revision` and `redacted`.
pub(super) fn with_revision(revision: &str, redacted: u32, mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("private, no-cache"));
    if let Some(Ok(revision)) = non_empty(revision).map(HeaderValue::from_str) {
        headers.insert(X_REVISION, revision);
    }
    if redacted > 0 {
        headers.insert(X_REDACTED, redacted.into());
    }
    response
}

/// Gives `response` a strong entity tag.
pub(super) fn with_etag(tag: &str, mut response: Response) -> Result<Response> {
    let tag = HeaderValue::try_from(["\"", tag, "\""].concat()).map_err(Error::internal)?;
    response.headers_mut().insert(ETAG, tag);
    Ok(response)
}

/// An answer without a body.
pub(super) fn empty(status: StatusCode) -> Response {
    let mut response = Response::default();
    *response.status_mut() = status;
    response
}

/// The answer to a read, whose JSON takes about `size` bytes. It fails if memory is short.
pub(super) fn read_json(caller: &Caller, size: usize, value: &impl Serialize) -> Result<Response> {
    Ok(respond(JSON, within_budget(&caller.bytes(), json(size, value))?))
}

/// The answer to a write that gave `receipt`. It has landed, so this cannot fail.
pub(super) fn receipt_json(receipt: &Receipt, value: &impl Serialize) -> Response {
    written_json(receipt.revision.as_deref().unwrap_or_default(), value)
}

/// The same for a write that left the tenant at `revision`.
pub(super) fn written_json(revision: &str, value: &impl Serialize) -> Response {
    with_revision(revision, 0, respond(JSON, json(0, value)))
}

/// The text that `render` makes of each message, followed by `end`.
pub(super) fn streamed<M: Message + 'static>(
    caller: Caller,
    StartedStream { first, rest }: StartedStream<M>,
    mut render: impl FnMut(M, &mut Vec<u8>) + Send + 'static,
    end: &'static str,
) -> Body {
    let later =
        stream::try_unfold(rest, async |mut rest| Ok(rest.next().await?.map(|it| (it, rest))));
    let chunks = stream::iter([Ok(first)]).chain(later).map(move |message: Result<M>| {
        let message = message?;
        let size = message.encoded_len();
        let mut text = Vec::with_capacity(size + size / 4);
        offload(Cost::text(size), || render(message, &mut text));
        within_budget(&caller.bytes(), text)
    });
    // An error breaks the connection, so that half an answer never passes for a whole one.
    Body::from_stream(chunks.inspect_err(log_cause).chain(stream::iter([Ok(Bytes::from(end))])))
}

/// Appends `value` as JSON.
pub(super) fn push_json(text: &mut Vec<u8>, value: &impl Serialize) {
    serde_json::to_writer(text, value).expect("answers are valid JSON");
}
