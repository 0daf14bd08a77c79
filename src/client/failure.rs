//! Why a request failed, and what the user can do about it.

use std::{fmt, time::Duration};

use reqwest::{Response, StatusCode};
use serde::Deserialize;

use super::{api::header, connection::Gateway, doubt::InDoubt};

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
    retry_after: Option<Duration>,
    code: Option<String>,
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

    pub(super) fn late() -> Self {
        Self::Interrupted("the server did not answer in time".into())
    }

    /// Whether a write that failed in this way may have been committed all the same.
    pub(super) fn may_have_landed(&self) -> bool {
        match self {
            Self::Unreachable { .. } => false,
            Self::Interrupted(_) => true,
            Self::Refused(refusal) => refusal.status.is_server_error() && !refusal.is_turned_away(),
        }
    }

    /// Whether no attempt under the same key has landed: the server judged the write itself, which
    /// it does only if the key has no answer. A refusal of the token, say, shows nothing.
    pub(super) fn proves_unwritten(&self) -> bool {
        matches!(self, Self::Refused(refusal) if matches!(refusal.status.as_u16(), 400 | 409))
    }

    /// What went wrong, without advice.
    pub(super) fn cause(&self) -> String {
        match self {
            Self::Unreachable { gateway, cause } => format!("cannot reach {gateway}: {cause}"),
            Self::Interrupted(cause) => format!("the connection was lost: {cause}"),
            Self::Refused(refusal) => refusal.cause(),
        }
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
            Self::Refused(refusal) => refusal.retry_after.unwrap_or_default(),
            _ => Duration::ZERO,
        }
    }
}

/// Whether `error` is an outage, which a command that runs for long should wait out.
pub(super) fn is_outage(error: &anyhow::Error) -> bool {
    let in_doubt = error.downcast_ref().map(|doubt: &InDoubt| &doubt.failure);
    in_doubt.or(error.downcast_ref()).is_some_and(Failure::is_passing)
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
        Self { status, retry_after: seconds.map(Duration::from_secs), ..refusal }
    }

    /// Whether this is the gateway's own 503 for a request that wrote nothing. A proxy's has no
    /// `Retry-After`, and one whose body was lost may have had the code.
    fn is_turned_away(&self) -> bool {
        self.status == StatusCode::SERVICE_UNAVAILABLE
            && self.retry_after.is_some()
            && !self.message.is_empty()
            && self.code.as_deref() != Some("INDETERMINATE_COMMIT")
    }

    fn cause(&self) -> String {
        match self.message.as_str() {
            "" => format!("the server answered {}", self.status),
            message => format!("{message} ({})", self.status),
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause())?;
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
            422 => f.write_str(
                "\nA write under this --idempotency-key has landed: see `commonplace history`.",
            ),
            429 | 502..=504 => {
                write!(
                    f,
                    "\nTry again in {} s.",
                    self.retry_after.unwrap_or_default().as_secs().max(1)
                )
            }
            _ => Ok(()),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreachable { .. } => {
                write!(f, "{}\nStart a server with `commonplace up`, or check --url.", self.cause())
            }
            Self::Interrupted(_) => write!(f, "{}\nTry again.", self.cause()),
            Self::Refused(refusal) => refusal.fmt(f),
        }
    }
}

impl std::error::Error for Failure {}
