//! Reads the parts of a request, with refusals that name the field.

use std::{error::Error as _, time::Duration};

use axum::{
    body::{Body, HttpBody},
    extract::{FromRequestParts, Path, Query},
};
use commonplace_proto::v1::Scope;
use commonplace_runtime::{Error, Result, offload};
use http::{HeaderName, StatusCode, request::Parts};
use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeOwned},
};
use utoipa::IntoParams;

use super::unknown::unknown_key;
use crate::{
    caller::Caller,
    edge::{BodyLimit, Buffered, Refusal, SMALL_BODY, read_body},
};

/// For every JSON body but a transaction's. It fits 1,000 of the longest ids.
const REQUEST: BodyLimit = BodyLimit { bytes: 4 << 20, deadline: Duration::from_secs(30) };

/// The query of a route that can read the past.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct At {
    /// Read this revision in place of the head.
    at: Option<String>,
}

/// The revision that `?at=` names, or an empty string for the head.
pub(super) fn at(request: &Parts) -> Result<String> {
    if request.uri.query().is_none() {
        return Ok(String::new());
    }
    filled("at", query::<At>(request)?.at)
}

/// `value` for a gRPC field in which empty means absent, so that empty itself has to be refused.
pub(super) fn filled(name: &str, value: Option<String>) -> Result<String> {
    if value.as_deref() == Some("") {
        return Err(Error::invalid(format!("{name} must not be empty")));
    }
    Ok(value.unwrap_or_default())
}

pub(crate) fn query<T: DeserializeOwned>(request: &Parts) -> Result<T> {
    Query::try_from_uri(&request.uri).map(|Query(query)| query).map_err(|rejection| {
        let cause = rejection.source().map(ToString::to_string).unwrap_or_default();
        Error::invalid(format!("invalid query: {cause}"))
    })
}

pub(super) async fn path<T: DeserializeOwned + Send>(request: &mut Parts) -> Result<T> {
    let parsed = Path::from_request_parts(request, &()).await;
    parsed.map(|Path(path)| path).map_err(|rejection| Error::invalid(rejection.body_text()))
}

/// The value of the header `name`.
pub(super) fn header(request: &Parts, name: &'static str) -> Result<Option<String>> {
    let value = request.headers.get(name).map(|value| value.to_str().map(str::to_owned));
    value.transpose().map_err(|_| Error::invalid(format!("{name} must be printable ASCII")))
}

/// The request's `Idempotency-Key`, or an empty string.
pub(crate) fn idempotency_key(request: &Parts) -> Result<String> {
    filled("Idempotency-Key", header(request, "Idempotency-Key")?)
}

/// The entity tags in all headers `name`, as written: with their quotes and any `W/`.
pub(super) fn entity_tags<'a>(
    request: &'a Parts,
    name: &HeaderName,
) -> impl Iterator<Item = &'a str> + use<'a> {
    let lists = request.headers.get_all(name).into_iter().filter_map(|list| list.to_str().ok());
    let tags = lists.flat_map(|list| {
        // A tag may hold commas, as a bundle's name may.
        let mut quoted = false;
        list.split(move |character| {
            quoted ^= character == '"';
            character == ',' && !quoted
        })
    });
    tags.map(str::trim).filter(|tag| !tag.is_empty())
}

/// The tags of `If-None-Match` for its weak comparison: bare, with `*` for any.
pub(super) fn held_tags(request: &Parts) -> impl Iterator<Item = &str> {
    entity_tags(request, &http::header::IF_NONE_MATCH)
        .map(|tag| tag.strip_prefix("W/").unwrap_or(tag))
        .filter(|tag| *tag != "\"*\"")
        .map(|tag| tag.trim_matches('"'))
}

/// Refuses a read whose `If-Match` does not name `tag`. The comparison is the strong one, which
/// no weak tag passes.
pub(super) fn check_if_match(request: &Parts, tag: &str) -> Result<(), Refusal> {
    let mut wanted = entity_tags(request, &http::header::IF_MATCH).peekable();
    if wanted.peek().is_none() || wanted.any(|it| it == "*" || it.trim_matches('"') == tag) {
        return Ok(());
    }
    Err(Refusal::new(StatusCode::PRECONDITION_FAILED, "If-Match names no current strong ETag"))
}

/// Reads a body. One that may be large is read only for a token that has `scope`.
pub(super) async fn body(
    caller: &Caller,
    scope: Scope,
    body: Body,
    limit: BodyLimit,
) -> Result<Buffered, Refusal> {
    let is_small = body.size_hint().upper().is_some_and(|bytes| bytes <= SMALL_BODY as u64);
    if !is_small && scope == Scope::Read {
        // Asked of the search service, so that reads go on while the commit service is away.
        Box::pin(caller.snapshot(String::new())).await?;
    } else if !is_small {
        Box::pin(caller.require(scope)).await?;
    }
    read_body(body, limit, &caller.gateway().bytes).await
}

/// Reads a body that is small enough to be read before its token has been checked.
pub(super) async fn small_body(caller: &Caller, body: Body) -> Result<Buffered, Refusal> {
    read_body(body, BodyLimit { bytes: SMALL_BODY, ..REQUEST }, &caller.gateway().bytes).await
}

/// Reads a JSON body of ordinary size.
pub(super) async fn json_body<T: DeserializeOwned>(
    caller: &Caller,
    scope: Scope,
    content: Body,
) -> Result<T, Refusal> {
    Ok(parse(&body(caller, scope, content, REQUEST).await?)?)
}

/// The JSON object in `text`. A key that `T` does not know, at any depth, is refused.
pub(super) fn parse<T: DeserializeOwned>(text: &[u8]) -> Result<T> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    // serde would take an array for a struct.
    if !text.trim_ascii_start().starts_with(b"{") {
        return Err(Error::invalid("expected a JSON object"));
    }
    offload(text.len(), || {
        let (mut json, mut unknown) = (serde_json::Deserializer::from_slice(text), None);
        let parsed = serde_ignored::deserialize(&mut json, |skipped| {
            unknown = unknown.take().or_else(|| unknown_key::<T>(&skipped));
        });
        // This comes first, because a misspelt key is the cause of a missing one.
        if let Some(error) = unknown {
            return Err(error);
        }
        parsed.and_then(|parsed| json.end().map(|()| parsed)).map_err(|error| {
            // Keeping track of the field is slow, so only a failure pays for it.
            let mut json = serde_json::Deserializer::from_slice(text);
            let located = serde_path_to_error::deserialize::<_, T>(&mut json).err();
            let cause = located.map_or(error.to_string(), |error| error.to_string());
            Error::invalid(format!("invalid JSON: {cause}"))
        })
    })
}

/// A JSON number without a fraction, however written. One past 64 bits becomes the nearest that
/// fits, for the service to clamp or refuse.
#[derive(Clone, Copy)]
pub(crate) struct Whole(i64);

impl<'de> Deserialize<'de> for Whole {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match serde_json::Number::deserialize(deserializer)?.as_f64() {
            Some(number) if number.fract() == 0.0 => Ok(Self(number as i64)),
            _ => Err(de::Error::custom("expected a whole number")),
        }
    }
}

impl Whole {
    /// The number as a count of things, so at least zero.
    pub(crate) fn count(self) -> usize {
        usize::try_from(self.0.max(0)).unwrap_or(usize::MAX)
    }
}

impl From<Whole> for i64 {
    fn from(whole: Whole) -> Self {
        whole.0
    }
}
