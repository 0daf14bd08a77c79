//! An answer other than success, in the forms of both APIs.

use std::time::Duration;

use axum::{body::Body, response::Response};
use commonplace_proto::v1::Failure;
use commonplace_runtime::{Error, Reason};
use http::{
    HeaderValue, StatusCode,
    header::{RETRY_AFTER, WWW_AUTHENTICATE},
};

use super::{JSON, TEXT, answer};

/// A status and what to tell the caller.
#[derive(Debug)]
pub(crate) struct Refusal {
    pub status: StatusCode,
    /// Its reason is unspecified for a refusal that only HTTP has, such as 408 or 429.
    pub failure: Box<Failure>,
    pub retry_after_seconds: Option<u64>,
}

impl Refusal {
    /// A refusal that has no gRPC counterpart.
    pub(crate) fn new(status: StatusCode, message: impl Into<String>) -> Self {
        let failure = Box::new(Failure { message: message.into(), ..Failure::default() });
        Self { status, failure, retry_after_seconds: None }
    }

    /// A 404 for a path that names no route.
    pub(crate) fn no_route() -> Self {
        Self::new(StatusCode::NOT_FOUND, "no such route")
    }

    /// A 405. The router adds `Allow`.
    pub(crate) fn wrong_method() -> Self {
        Self::new(StatusCode::METHOD_NOT_ALLOWED, "method not allowed")
    }

    /// A 429, for a budget that has room again after `wait`.
    pub(crate) fn rate_limited(message: impl Into<String>, wait: Duration) -> Self {
        let seconds = wait.as_secs() + u64::from(wait.subsec_nanos() > 0);
        let retry_after_seconds = Some(seconds.max(1));
        Self { retry_after_seconds, ..Self::new(StatusCode::TOO_MANY_REQUESTS, message) }
    }

    /// The stable cause.
    pub(crate) fn reason(&self) -> Reason {
        self.failure.reason()
    }

    /// What the caller is told.
    pub(crate) fn message(&self) -> &str {
        &self.failure.message
    }

    /// As `{"error": "…"}`, with a `code` if a write may have landed.
    pub(crate) fn json(&self) -> Response {
        let mut body = serde_json::json!({ "error": self.message() });
        if self.reason() == Reason::IndeterminateCommit {
            body["code"] = "INDETERMINATE_COMMIT".into();
        }
        self.with_body(JSON, body.to_string())
    }

    /// As plain text.
    pub(crate) fn text(&self) -> Response {
        self.with_body(TEXT, self.message().to_owned())
    }

    /// This refusal's status and headers, around any body.
    pub(crate) fn with_body(&self, media_type: &'static str, body: impl Into<Body>) -> Response {
        let mut response = answer(media_type, body);
        *response.status_mut() = self.status;
        if let Some(seconds) = self.retry_after_seconds {
            response.headers_mut().insert(RETRY_AFTER, seconds.into());
        }
        if self.status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let status = error.http_status();
        let retry_after_seconds = (status == StatusCode::SERVICE_UNAVAILABLE).then_some(1);
        Self { status, failure: Box::new(error.report()), retry_after_seconds }
    }
}
