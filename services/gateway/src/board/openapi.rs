//! The refusals of the engram API, as the OpenAPI document describes them.

#![expect(dead_code, reason = "these types only describe")]

use utoipa::{IntoResponses, ToSchema};

/// Why a request was refused.
#[derive(ToSchema)]
pub(super) struct EngramError {
    error: String,
    /// `INDETERMINATE_COMMIT` if a write may have landed, and otherwise absent.
    code: Option<String>,
}

/// What any route can answer.
#[derive(IntoResponses)]
pub(super) enum Failures {
    /// Malformed input, or a reference that is not a visible engram
    #[response(status = 400)]
    Invalid(EngramError),
    /// The query string is over 5,120 bytes
    #[response(status = 414)]
    LongQuery(EngramError),
    /// A rate limit is reached
    #[response(status = 429, headers(("Retry-After" = u32, description = "Seconds to wait")))]
    Limited(EngramError),
    /// The headers are over 16 KiB
    #[response(status = 431)]
    LongHeaders(EngramError),
    /// The service is busy or away
    #[response(status = 503, headers(("Retry-After" = u32, description = "Seconds to wait")))]
    Unavailable(EngramError),
}

/// There is no such engram
#[derive(IntoResponses)]
#[response(status = 404)]
pub(super) struct Unknown(EngramError);

/// What only a write can answer.
#[derive(IntoResponses)]
pub(super) enum BodyFailures {
    /// A browser sent it from another origin
    #[response(status = 403)]
    ForeignOrigin(EngramError),
    /// The body took over 10 seconds
    #[response(status = 408)]
    Slow(EngramError),
    /// The body, the content or the references are over their limit
    #[response(status = 413)]
    TooLarge(EngramError),
    /// The body is compressed, or is not `application/json`
    #[response(status = 415)]
    Unsupported(EngramError),
}
