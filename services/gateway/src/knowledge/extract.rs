//! The extractors of the routes. Unlike axum's own, their refusals name the field.

use std::{error::Error as _, sync::Arc};

use axum::{
    body::HttpBody,
    extract::{self, FromRequest, FromRequestParts, Request},
};
use commonplace_runtime::{Cost, offload};
use commonplace_types::{Error, Result, Scope};
use http::{Extensions, HeaderMap, Uri, request::Parts};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use utoipa::IntoParams;

use super::convert::optional_field;
use crate::{
    caller::Caller,
    http::{BodyLimit, Buffered, Refusal, SMALL_BODY_BYTES, read_body},
};

/// What the guard leaves in a request's extensions. It lives until the handler returns.
pub(super) struct Admission {
    pub caller: Caller,
    pub scope: Scope,
    pub body_limit: BodyLimit,
    /// Keeps the body's memory reserved, for whatever the handler has made of it.
    pub body_memory: Mutex<Buffered>,
}

fn admission(extensions: &Extensions) -> &Arc<Admission> {
    extensions.get().expect("the guard runs before every handler")
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Refusal> {
        Ok(admission(&request.extensions).caller.clone())
    }
}

/// The query string. The guard has already refused parameters that the route does not declare.
pub(super) struct Query<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Refusal> {
        Ok(Self(parse_query(&request.uri)?))
    }
}

pub(crate) fn parse_query<T: DeserializeOwned>(uri: &Uri) -> Result<T> {
    extract::Query::try_from_uri(uri).map(|query| query.0).map_err(|rejection| {
        let cause = rejection.source().map(ToString::to_string).unwrap_or_default();
        let error = Error::invalid(format!("invalid query: {cause}"));
        // axum tells the parameter only as the start of its message.
        match cause.split_once(": ").filter(|(name, _)| !name.contains(' ')) {
            Some((name, _)) => error.in_field(name),
            None => error,
        }
    })
}

/// The parameters in the path.
pub(super) struct Path<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Path<T> {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, state: &S) -> Result<Self, Refusal> {
        let parsed = extract::Path::from_request_parts(request, state).await;
        Ok(Self(parsed.map_err(|rejection| Error::invalid(rejection.body_text()))?.0))
    }
}

/// The header `Idempotency-Key`.
#[derive(IntoParams)]
#[into_params(names("Idempotency-Key"), parameter_in = Header)]
pub(crate) struct IdempotencyKey(
    /// For 24 hours a repeat gets the first answer and commits nothing
    #[param(min_length = 1, max_length = 128, nullable = false)]
    pub Option<String>,
);

impl IdempotencyKey {
    pub(crate) fn of(headers: &HeaderMap) -> Result<Self> {
        let key = optional_field("Idempotency-Key", header(headers, "Idempotency-Key")?)?;
        Ok(Self(Some(key).filter(|key| !key.is_empty())))
    }

    /// The value for a gRPC request's field `idempotency_key`.
    pub(super) fn into_field(self) -> String {
        self.0.unwrap_or_default()
    }
}

impl<S: Sync> FromRequestParts<S> for IdempotencyKey {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Refusal> {
        Ok(Self::of(&request.headers)?)
    }
}

/// The value of the header `name`.
pub(super) fn header(headers: &HeaderMap, name: &'static str) -> Result<Option<String>> {
    let value = headers.get(name).map(|value| value.to_str().map(str::to_owned));
    value.transpose().map_err(|_| Error::invalid_field(name, "must be printable ASCII"))
}

/// The whole body, within the route's limit. A large one is read only once the token has been checked.
pub(super) struct WholeBody(pub Vec<u8>);

impl<S: Sync> FromRequest<S> for WholeBody {
    type Rejection = Refusal;

    async fn from_request(request: Request, _: &S) -> Result<Self, Refusal> {
        let (request, body) = request.into_parts();
        let Admission { caller, scope, body_limit, body_memory } =
            &**admission(&request.extensions);
        let most = body.size_hint().upper().unwrap_or(u64::MAX).min(body_limit.bytes as u64);
        match scope {
            _ if most <= SMALL_BODY_BYTES as u64 => {}
            Scope::Read => Box::pin(caller.check_token_for_reads()).await?,
            _ => _ = Box::pin(caller.require(*scope)).await?,
        }
        let mut body = read_body(body, *body_limit, &caller.bytes()).await?;
        let bytes = body.take();
        *body_memory.lock() = body;
        Ok(Self(bytes))
    }
}

/// A body of JSON, whatever its `Content-Type`.
pub(super) struct Json<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for Json<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, state: &S) -> Result<Self, Refusal> {
        Ok(Self(parse_json(&WholeBody::from_request(request, state).await?.0)?))
    }
}

pub(super) fn parse_json<T: DeserializeOwned>(text: &[u8]) -> Result<T> {
    offload(Cost::text(text.len()), || commonplace_api::parse(text))
}
