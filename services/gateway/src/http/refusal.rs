//! An answer other than success, in the forms of both APIs.

use std::time::Duration;

use axum::{body::Body, response::Response};
use commonplace_api::{Code, Failure, Version};
use commonplace_runtime::log_cause;
use commonplace_types::{Conflict, Error};
use http::{
    HeaderValue, StatusCode,
    header::{RETRY_AFTER, WWW_AUTHENTICATE},
};

use super::response::{JSON, TEXT, respond};

/// What to tell a caller whose request failed.
#[derive(Clone, Debug)]
pub(crate) struct Refusal {
    pub failure: Box<Failure>,
    /// The tenant's revision that it was made from.
    pub revision: Option<String>,
    pub retry_after_seconds: Option<u64>,
}

impl Refusal {
    /// For what the gateway refuses by itself. Unlike an [`Error`]'s, the message may be long.
    pub(crate) fn new(code: Code, message: impl Into<String>) -> Self {
        let failure = Failure { code, message: message.into(), field: None, conflicts: Vec::new() };
        Self { failure: Box::new(failure), revision: None, retry_after_seconds: None }
    }

    /// A 404 for a path that names no route.
    pub(crate) fn no_route() -> Self {
        Self::new(Code::NotFound, "no such route")
    }

    /// A 405. The router adds `Allow`.
    pub(crate) fn wrong_method() -> Self {
        Self::new(Code::MethodNotAllowed, "method not allowed")
    }

    /// A 429, for a budget that allows a request again after `wait`.
    pub(crate) fn rate_limited(message: impl Into<String>, wait: Duration) -> Self {
        let seconds = wait.as_secs() + u64::from(wait.subsec_nanos() > 0);
        Self { retry_after_seconds: Some(seconds.max(1)), ..Self::new(Code::RateLimited, message) }
    }

    pub(crate) fn code(&self) -> Code {
        self.failure.code
    }

    pub(crate) fn status(&self) -> StatusCode {
        StatusCode::from_u16(self.code().status()).expect("every code has a valid status")
    }

    pub(crate) fn message(&self) -> &str {
        &self.failure.message
    }

    /// In the board's form, `{"error": "…"}`, with a `code` if a write may have landed.
    pub(crate) fn json(&self) -> Response {
        let mut body = serde_json::json!({ "error": self.message() });
        if self.code() == Code::IndeterminateCommit {
            body["code"] = serde_json::json!(self.code());
        }
        self.with_body(JSON, body.to_string())
    }

    /// As plain text.
    pub(crate) fn text(&self) -> Response {
        self.with_body(TEXT, self.message().to_owned())
    }

    /// This refusal's status and headers, around any body.
    pub(crate) fn with_body(&self, media_type: &'static str, body: impl Into<Body>) -> Response {
        let mut response = respond(media_type, body);
        *response.status_mut() = self.status();
        if let Some(seconds) = self.retry_after_seconds {
            response.headers_mut().insert(RETRY_AFTER, seconds.into());
        }
        if self.code() == Code::Unauthenticated {
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

/// This is where an error leaves the gateway, so its hidden cause is logged.
impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        log_cause(&error);
        let mut refusal = Self::new(error.reason().into(), error.message());
        let version = |Conflict { bundle, path, hash }| Version { bundle, path, hash };
        refusal.failure.conflicts = error.conflicts().iter().cloned().map(version).collect();
        refusal.failure.field = error.field().map(Into::into);
        refusal.revision = error.revision().map(|revision| revision.to_string());
        refusal.retry_after_seconds =
            (refusal.status() == StatusCode::SERVICE_UNAVAILABLE).then_some(1);
        refusal
    }
}
