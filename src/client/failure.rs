//! Why a request failed, and what the user can do about it.

use std::{fmt, time::Duration};

use reqwest::{Response, StatusCode};
use serde::Deserialize;

use super::{api::header, connection::Gateway};

/// Enough for any message of ours, and for the gist of a proxy's error page.
const MAX_MESSAGE_BYTES: usize = 2000;

#[derive(Debug)]
pub(super) enum Failure {
    /// Nothing was sent.
    Unreachable {
        gateway: String,
        cause: String,
    },
    /// The request may or may not have arrived.
    Interrupted(String),
    Refused(Refusal),
}

/// An answer other than success.
#[derive(Debug, Default, Deserialize)]
pub(super) struct Refusal {
    #[serde(skip)]
    pub(super) status: StatusCode,
    #[serde(skip)]
    retry_after: Duration,
    #[serde(alias = "error")]
    message: String,
    #[serde(default)]
    pub(super) conflicts: Vec<Version>,
}

/// A document's place, and its hash unless it does not exist.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct Version {
    pub(super) bundle: String,
    pub(super) path: String,
    pub(super) hash: Option<String>,
}

impl Failure {
    pub(super) fn of_transport(gateway: &Gateway, error: reqwest::Error) -> Self {
        if error.is_connect() || error.is_builder() {
            return Self::Unreachable { gateway: gateway.to_string(), cause: root_cause(error) };
        }
        Self::interrupted(error)
    }

    pub(super) fn interrupted(error: reqwest::Error) -> Self {
        Self::Interrupted(root_cause(error))
    }

    /// Whether the same request may succeed later.
    pub(super) fn is_passing(&self) -> bool {
        match self {
            Self::Unreachable { .. } | Self::Interrupted(_) => true,
            Self::Refused(refusal) => matches!(refusal.status.as_u16(), 429 | 502..=504),
        }
    }

    /// How long the server asked to be left alone.
    pub(super) fn retry_after(&self) -> Duration {
        match self {
            Self::Refused(refusal) => refusal.retry_after,
            _ => Duration::ZERO,
        }
    }
}

/// Whether `error` is an outage, which a command that runs for long should wait out.
pub(super) fn is_outage(error: &anyhow::Error) -> bool {
    error.downcast_ref().is_some_and(Failure::is_passing)
}

/// The refusal behind `error`, if it has this status.
pub(super) fn refusal(error: &anyhow::Error, status: StatusCode) -> Option<&Refusal> {
    match error.downcast_ref() {
        Some(Failure::Refused(refusal)) if refusal.status == status => Some(refusal),
        _ => None,
    }
}

fn root_cause(error: reqwest::Error) -> String {
    anyhow::Error::new(error.without_url()).root_cause().to_string()
}

impl Refusal {
    pub(super) async fn read(response: Response) -> Self {
        let status = response.status();
        let seconds = header(&response, "retry-after").and_then(|seconds| seconds.parse().ok());
        let body = response.text().await.unwrap_or_default();
        let refusal = serde_json::from_str(&body).unwrap_or_else(|_| Self {
            message: body[..body.floor_char_boundary(MAX_MESSAGE_BYTES)].trim().into(),
            ..Self::default()
        });
        Self { status, retry_after: Duration::from_secs(seconds.unwrap_or(0)), ..refusal }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.message.as_str() {
            "" => write!(f, "the server answered {}", self.status)?,
            message => write!(f, "{message} ({})", self.status)?,
        }
        for Version { bundle, path, hash } in &self.conflicts {
            match hash {
                Some(hash) => write!(f, "\n  {bundle}/{path} has the hash {hash}")?,
                None => write!(f, "\n  {bundle}/{path} does not exist")?,
            }
        }
        match self.status.as_u16() {
            300..=399 => {
                f.write_str("\nRedirects are not followed: pass the final address as --url.")
            }
            401 => f.write_str("\nPass a valid --token; `commonplace token create` makes one."),
            403 => f.write_str("\nCheck --tenant, or pass a --token that may do this."),
            429 | 502..=504 => write!(f, "\nTry again in {} s.", self.retry_after.as_secs().max(1)),
            _ => Ok(()),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreachable { gateway, cause } => write!(
                f,
                "cannot reach {gateway}: {cause}\n\
                 Start a server with `commonplace up`, or check --url."
            ),
            Self::Interrupted(cause) => write!(
                f,
                "the connection was lost: {cause}\n\
                 Try again; after a write, see first whether it landed."
            ),
            Self::Refused(refusal) => refusal.fmt(f),
        }
    }
}

impl std::error::Error for Failure {}
