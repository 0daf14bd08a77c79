//! Why a request was refused.

use commonplace_types::Reason;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::documents::Version;

/// A refusal that a client can switch on.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Coded)]
pub struct Failure {
    pub code: Code,
    /// For people and models. Switch on `code`, not on this.
    pub message: String,
    /// The key, parameter or header that is at fault, such as `changes[2].path`, if one is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// The documents whose preconditions failed, with their current hashes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conflicts: Vec<Version>,
}

/// The stable cause of a refusal. Later releases may add others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Code {
    /// Malformed input, or an unknown key or parameter.
    Invalid,
    /// No valid token.
    Unauthenticated,
    /// Another tenant, or too small a scope.
    Forbidden,
    /// No such route, document, bundle or engram.
    NotFound,
    /// The route does not have that method.
    MethodNotAllowed,
    /// The body came too slowly.
    Timeout,
    /// A precondition failed, and nothing was committed. Read again, then retry.
    Conflict,
    /// The text was erased by a redaction.
    Redacted,
    /// `If-Match` or `If-None-Match` does not hold.
    PreconditionFailed,
    /// Past a limit of size or count, which the message names.
    TooLarge,
    /// The query string is too long.
    UriTooLong,
    /// The body is not of the type that the route takes.
    UnsupportedMediaType,
    /// The idempotency key was used for another request.
    KeyReused,
    /// The write needs `If-Match` or `If-None-Match`.
    PreconditionRequired,
    /// Past a quota. Wait for `Retry-After`.
    RateLimited,
    /// The headers are too long.
    HeadersTooLarge,
    /// A fault of the server's.
    Internal,
    /// A dependency is away. Nothing was written, so a retry is safe.
    Unavailable,
    /// The server is full. Nothing was written, so a later retry is safe.
    Overloaded,
    /// The write may or may not have landed. Retry only with the same idempotency key.
    IndeterminateCommit,
    /// A code that this release does not know. No server sends this name.
    #[serde(other)]
    Unknown,
}

impl Code {
    /// The HTTP status that a refusal with this code has.
    pub fn status(self) -> u16 {
        match self {
            Self::Invalid => 400,
            Self::Unauthenticated => 401,
            Self::Forbidden => 403,
            Self::NotFound => 404,
            Self::MethodNotAllowed => 405,
            Self::Timeout => 408,
            Self::Conflict => 409,
            Self::Redacted => 410,
            Self::PreconditionFailed => 412,
            Self::TooLarge => 413,
            Self::UriTooLong => 414,
            Self::UnsupportedMediaType => 415,
            Self::KeyReused => 422,
            Self::PreconditionRequired => 428,
            Self::RateLimited => 429,
            Self::HeadersTooLarge => 431,
            Self::Internal | Self::Unknown => 500,
            Self::Unavailable | Self::Overloaded | Self::IndeterminateCommit => 503,
        }
    }
}

impl From<Reason> for Code {
    fn from(reason: Reason) -> Self {
        match reason {
            Reason::Invalid => Self::Invalid,
            Reason::Unauthenticated => Self::Unauthenticated,
            Reason::Forbidden => Self::Forbidden,
            Reason::NotFound => Self::NotFound,
            Reason::Conflict => Self::Conflict,
            Reason::Redacted => Self::Redacted,
            Reason::TooLarge => Self::TooLarge,
            Reason::KeyReused => Self::KeyReused,
            Reason::Unavailable => Self::Unavailable,
            Reason::Overloaded => Self::Overloaded,
            Reason::IndeterminateCommit => Self::IndeterminateCommit,
            Reason::Internal => Self::Internal,
        }
    }
}
