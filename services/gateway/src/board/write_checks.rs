//! What a write must pass before the service sees it.

use std::{sync::Arc, time::Duration};

use axum::{body::Body, extract::FromRequestParts, response::Response};
use commonplace_api::{Code, engrams::NewEngram};
use commonplace_types::Error;
use http::{
    HeaderMap,
    header::{CONTENT_ENCODING, CONTENT_TYPE, HOST, ORIGIN},
    request::Parts,
};

use crate::{
    gateway::Gateway,
    http::{BodyLimit, Refusal, read_body},
    options::Origin,
};

const BODY_DEADLINE: Duration = Duration::from_secs(10);

/// The headers of a write, once they have passed.
pub(super) struct WriteHeaders {
    pub idempotency_key: Option<String>,
}

impl FromRequestParts<Arc<Gateway>> for WriteHeaders {
    type Rejection = Response;

    async fn from_request_parts(
        head: &mut Parts,
        gateway: &Arc<Gateway>,
    ) -> Result<Self, Response> {
        let key = check_origin(head, gateway.options.board.public_url.as_ref())
            .and_then(|()| check_media_type(&head.headers))
            .and_then(|()| idempotency_key(&head.headers));
        Ok(Self { idempotency_key: key.map_err(|refusal| refusal.json())? })
    }
}

/// The host and port that a request was addressed to.
pub(crate) fn host(head: &Parts) -> &str {
    let header = || head.headers.get(HOST)?.to_str().ok();
    head.uri.authority().map(|authority| authority.as_str()).or_else(header).unwrap_or_default()
}

/// Refuses a write that another site's page made a browser send.
fn check_origin(head: &Parts, public_url: Option<&Origin>) -> Result<(), Refusal> {
    let is_ours = |origin: Origin| match public_url {
        Some(ours) => origin == *ours,
        // A proxy may have ended TLS, so the scheme is not known.
        None => ["http", "https"]
            .iter()
            .any(|scheme| format!("{scheme}://{}", host(head)).parse().as_ref() == Ok(&origin)),
    };
    let mut origins = head.headers.get_all(ORIGIN).iter();
    if origins.all(|origin| origin.to_str().is_ok_and(|text| text.parse().is_ok_and(is_ours))) {
        return Ok(());
    }
    Err(Refusal::new(Code::Forbidden, "a browser may not write from another origin"))
}

/// Refuses all but uncompressed JSON in UTF-8.
fn check_media_type(headers: &HeaderMap) -> Result<(), Refusal> {
    let unsupported = |message| Err(Refusal::new(Code::UnsupportedMediaType, message));
    let mut encodings = headers.get_all(CONTENT_ENCODING).iter();
    if encodings.any(|encoding| !encoding.as_bytes().eq_ignore_ascii_case(b"identity")) {
        return unsupported("the body must not be compressed");
    }
    let media_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let media_type = media_type.unwrap_or_default().to_ascii_lowercase();
    let mut parts = media_type.split(';').map(str::trim);
    let is_json = parts.next() == Some("application/json");
    let mut charsets = parts.filter_map(|part| part.strip_prefix("charset="));
    if !is_json || charsets.any(|charset| !matches!(charset.trim_matches('"'), "utf-8" | "utf8")) {
        return unsupported("Content-Type must be application/json, in UTF-8");
    }
    Ok(())
}

fn idempotency_key(headers: &HeaderMap) -> Result<Option<String>, Refusal> {
    let key = headers.get("idempotency-key").map(|key| String::from_utf8(key.as_bytes().into()));
    Ok(key.transpose().map_err(|_| Error::invalid("Idempotency-Key must be UTF-8"))?)
}

pub(super) async fn read_new_engram(gateway: &Gateway, body: Body) -> Result<NewEngram, Refusal> {
    let bytes = gateway.options.board.engram_max_body as usize;
    let body = read_body(body, BodyLimit { bytes, deadline: BODY_DEADLINE }, &gateway.public_bytes)
        .await?;
    // serde would also take an array of the fields.
    if !body.trim_ascii_start().starts_with(b"{") {
        return Err(Error::invalid("the body must be a JSON object").into());
    }
    let engram = serde_json::from_slice(&body);
    Ok(engram.map_err(|error| Error::invalid(format!("the body is not an engram: {error}")))?)
}
