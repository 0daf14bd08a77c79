//! Builds responses.

use std::sync::Arc;

use axum::{body::Body, response::Response};
use bytes::Bytes;
use commonplace_runtime::{Capacity, Cost, offload};
use commonplace_types::Result;
use http::{
    HeaderName, HeaderValue,
    header::{CACHE_CONTROL, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS},
};
use serde::Serialize;

use super::body_limit::SMALL_BODY_BYTES;

pub(crate) const JSON: &str = "application/json";
pub(crate) const TEXT: &str = "text/plain; charset=utf-8";

/// A 200 with a body of this media type.
pub(crate) fn respond(media_type: &'static str, body: impl Into<Body>) -> Response {
    let mut response = Response::new(body.into());
    // Room for the headers that are added on the way out.
    response.headers_mut().reserve(6);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    response
}

/// `value` as JSON, which is expected to take about `size` bytes.
pub(crate) fn json(size: usize, value: &impl Serialize) -> Vec<u8> {
    let mut text = Vec::with_capacity(size + size / 8 + 128);
    offload(Cost::text(size), || serde_json::to_writer(&mut text, value))
        .expect("answers are valid JSON");
    text
}

/// `content` as a body that, if it is large, keeps its size reserved in `capacity` until it has been sent.
pub(crate) fn within_budget(capacity: &Capacity, content: Vec<u8>) -> Result<Bytes> {
    if content.len() <= SMALL_BODY_BYTES {
        return Ok(content.into());
    }
    Ok(Arc::new(capacity.reserve(content.len())?).keep_for(content))
}

/// Keeps an answer out of caches and search engines, and from being taken for another type.
pub(crate) fn unlisted(mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(HeaderName::from_static("x-robots-tag"), HeaderValue::from_static("noindex"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}
