//! Why a request failed, and what that says of a write.

use std::{fmt, iter::successors, time::Duration};

use commonplace_api::{Code, Version};
use reqwest::StatusCode;
use serde::Deserialize;

/// Enough for any message of the gateway's, and for the gist of a proxy's error page.
const MAX_MESSAGE_BYTES: usize = 2000;

/// The result of a request.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a request failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A URL, token, name or key cannot be put in a request.
    #[error("{0}")]
    Unsendable(String),
    /// No connection could be made, so nothing was sent.
    #[error("cannot reach {endpoint}: {cause}")]
    Unreachable {
        /// The gateway's address.
        endpoint: String,
        /// What the operating system or TLS said.
        cause: String,
    },
    /// The connection broke or timed out. The request may have arrived.
    #[error("the connection was lost: {0}")]
    Interrupted(String),
    /// The server answered with an error.
    #[error("{0}")]
    Refused(Box<Refusal>),
    /// The server answered with success, but not as Commonplace does.
    #[error("the answer is not one that Commonplace gives: {0}")]
    Unreadable(String),
    /// An attempt at a write may have landed, and no later attempt could tell.
    #[error("the write may or may not have landed. Its last attempt: {last}")]
    InDoubt {
        /// Repeat the same write under this key within 24 hours, and it lands exactly once. See
        /// [`Client::with_idempotency_key`](crate::Client::with_idempotency_key).
        idempotency_key: String,
        /// Why the last attempt failed.
        last: Box<Error>,
    },
}

/// An answer other than success, from the gateway or from a proxy in front of it.
#[derive(Debug, Default, Deserialize)]
#[non_exhaustive]
pub struct Refusal {
    /// The HTTP status.
    #[serde(skip)]
    pub status: u16,
    /// How long the server asked the client to wait.
    #[serde(skip)]
    pub retry_after: Option<Duration>,
    /// The stable cause. A proxy gives none. Nor does the board, or a refusal that comes before a
    /// route is chosen, such as of an unknown path.
    pub code: Option<Code>,
    /// For people and models.
    #[serde(alias = "error")]
    pub message: String,
    /// The key, parameter or header that is at fault, such as `changes[2].path`.
    pub field: Option<String>,
    /// The documents whose preconditions failed, with their current hashes.
    #[serde(default)]
    pub conflicts: Vec<Version>,
    /// The body was not the gateway's JSON, so a proxy may have answered.
    #[serde(skip)]
    is_foreign: bool,
}

impl Error {
    /// The server's answer, if it refused.
    pub fn refusal(&self) -> Option<&Refusal> {
        match self {
            Self::Refused(refusal) => Some(refusal),
            _ => None,
        }
    }

    /// Whether this is an outage or a rate limit, so that the same call may succeed later. A write
    /// in doubt is not: only a repeat under its key is safe.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Unreachable { .. } | Self::Interrupted(_) => true,
            Self::Refused(refusal) => matches!(refusal.status, 429 | 502..=504),
            Self::Unsendable(_) | Self::Unreadable(_) | Self::InDoubt { .. } => false,
        }
    }

    pub(crate) fn interrupted(error: reqwest::Error) -> Self {
        Self::Interrupted(root_cause(error))
    }

    pub(crate) fn timed_out() -> Self {
        Self::Interrupted("the server did not answer in time".into())
    }

    /// Whether an attempt at a write that failed in this way may have been committed all the same.
    pub(crate) fn may_have_landed(&self) -> bool {
        match self {
            Self::Refused(refusal) => refusal.status >= 500 && !refusal.is_gateways_own_503(),
            other => matches!(other, Self::Interrupted(_)),
        }
    }

    /// Whether no attempt under the same key has landed. The server judges a write's content only
    /// if it has no answer stored for its key. A refusal of the token, say, shows nothing, and a
    /// streamed body may be refused as malformed before its key is looked up.
    pub(crate) fn proves_unwritten(&self, is_streamed: bool) -> bool {
        self.refusal().is_some_and(|refusal| match refusal.status {
            400 => !refusal.is_foreign && !is_streamed,
            status => status == 409,
        })
    }
}

/// The innermost message of `error`, which is the one that says what happened.
pub(crate) fn root_cause(error: reqwest::Error) -> String {
    let error: &dyn std::error::Error = &error.without_url();
    successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}

impl Refusal {
    /// Reads `body` as the gateway's JSON, or else keeps its start as the message.
    pub(crate) fn new(status: StatusCode, retry_after: Option<Duration>, body: &str) -> Self {
        let refusal = serde_json::from_str(body).unwrap_or_else(|_| Self {
            message: body[..body.floor_char_boundary(MAX_MESSAGE_BYTES)].trim().into(),
            is_foreign: true,
            ..Self::default()
        });
        Self { status: status.as_u16(), retry_after, ..refusal }
    }

    /// Whether the gateway itself says that it wrote nothing. A proxy's 503 has no `Retry-After`,
    /// and one whose body was lost may have had the code of a write in doubt.
    fn is_gateways_own_503(&self) -> bool {
        self.status == 503
            && self.retry_after.is_some()
            && !self.message.is_empty()
            && self.code != Some(Code::IndeterminateCommit)
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let status =
            StatusCode::from_u16(self.status).map_or(self.status.to_string(), |it| it.to_string());
        match self.message.as_str() {
            "" => write!(f, "the server answered {status}")?,
            message => write!(f, "{message} ({status})")?,
        }
        self.conflicts.iter().try_for_each(|Version { bundle, path, hash }| match hash {
            Some(hash) => write!(f, "\n  {bundle}/{path} has the hash {hash}"),
            None => write!(f, "\n  {bundle}/{path} does not exist"),
        })
    }
}
