//! Writes the knowledge API's answers: whole, streamed or refused.

use axum::{body::Body, response::Response};
use bytes::Bytes;
use commonplace_runtime::{Error, Reason, Result, offload, time};
use futures_util::{StreamExt, TryStreamExt, stream};
use http::{
    HeaderName, HeaderValue, StatusCode,
    header::{CACHE_CONTROL, ETAG},
};
use prost::Message;
use serde::Serialize;
use utoipa::ToSchema;

use super::receipt::Version;
use crate::{
    caller::Caller,
    edge::{self, JSON, Refusal, answer, held},
    upstream::{RemainingStream, StartedStream},
};

pub(super) const TSV: &str = "text/tab-separated-values; charset=utf-8";
const X_REVISION: HeaderName = HeaderName::from_static("x-revision");
const X_REDACTED: HeaderName = HeaderName::from_static("x-redacted");

/// What a route gives.
pub(super) type Answer = Result<Response, Refusal>;

/// A refusal that a client can switch on.
#[derive(Serialize, ToSchema)]
pub(crate) struct Coded {
    /// `CONFLICT` or `INDETERMINATE_COMMIT`.
    code: &'static str,
    message: String,
    /// The documents whose preconditions failed, with their current hashes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    conflicts: Vec<Version>,
}

/// A refusal as plain text, or as JSON where it has a code.
pub(super) fn refuse(refusal: Refusal) -> Response {
    let code = match refusal.reason() {
        Reason::Conflict if refusal.status == StatusCode::CONFLICT => "CONFLICT",
        Reason::IndeterminateCommit => "INDETERMINATE_COMMIT",
        _ => return made_from(&refusal.failure.revision, 0, refusal.text()),
    };
    let conflicts = refusal.failure.conflicts.iter().cloned().map(Version::from).collect();
    let coded = Coded { code, message: refusal.message().into(), conflicts };
    let body = edge::json(0, &coded);
    let response = refusal.with_body("application/json;charset=utf-8", body);
    made_from(&refusal.failure.revision, 0, response)
}

/// Names the revision behind `response`, and how many redacted documents it leaves out.
pub(super) fn made_from(revision: &str, redacted: u32, mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("private, no-cache"));
    if !revision.is_empty()
        && let Ok(revision) = HeaderValue::from_str(revision)
    {
        headers.insert(X_REVISION, revision);
    }
    if redacted > 0 {
        headers.insert(X_REDACTED, redacted.into());
    }
    response
}

/// Gives `response` a strong entity tag.
pub(super) fn tagged(tag: &str, mut response: Response) -> Result<Response> {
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

/// A 200 with the JSON of a read, which takes about `size` bytes.
pub(super) fn json(caller: &Caller, size: usize, value: &impl Serialize) -> Result<Response> {
    Ok(answer(JSON, held(&caller.gateway().bytes, edge::json(size, value))?))
}

/// A 200 with the JSON of a write. It has landed, so its answer is never shed.
pub(super) fn written(value: &impl Serialize) -> Response {
    answer(JSON, edge::json(0, value))
}

/// The text that `render` makes of each message, followed by `end`.
pub(super) fn streamed<M: Message + 'static>(
    caller: Caller,
    StartedStream { first, rest }: StartedStream<M>,
    mut render: impl FnMut(M, &mut Vec<u8>) + Send + 'static,
    end: &'static str,
) -> Body {
    let chunks = stream::iter([Ok(first)]).chain(messages(rest)).map(move |message| {
        let message = message?;
        let size = message.encoded_len();
        let mut text = Vec::with_capacity(size + size / 4);
        offload(size, || render(message, &mut text));
        held(&caller.gateway().bytes, text)
    });
    // An error breaks the connection, so that half an answer never passes for a whole one.
    let chunks = chunks.inspect_err(|error| drop(error.clone().report()));
    Body::from_stream(chunks.chain(stream::iter([Ok(Bytes::from(end))])))
}

fn messages<M>(rest: RemainingStream<M>) -> impl futures_util::Stream<Item = Result<M>> {
    stream::try_unfold(rest, |mut rest| async move {
        Ok(rest.next().await?.map(|message| (message, rest)))
    })
}

/// Appends `value` as JSON.
pub(super) fn push_json(text: &mut Vec<u8>, value: &impl Serialize) {
    serde_json::to_writer(text, value).expect("answers are valid JSON");
}

/// An instant in UTC, to the millisecond.
pub(crate) fn timestamp(instant: Option<prost_types::Timestamp>) -> Option<String> {
    instant.and_then(time::from_proto).map(|instant| format!("{instant:.3}"))
}

/// `None` for the empty revision of a tenant without commits.
pub(super) fn committed(revision: &str) -> Option<String> {
    (!revision.is_empty()).then(|| revision.into())
}
