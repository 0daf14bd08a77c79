//! What the user can do about a request that failed.

use commonplace_client::{Error, Refusal};

/// The message of `error`, followed by advice if it came from a request.
pub(crate) fn explain(error: &anyhow::Error) -> String {
    match error.downcast_ref().and_then(advice) {
        Some(advice) => format!("{error:#}\n{advice}"),
        None => format!("{error:#}"),
    }
}

fn advice(error: &Error) -> Option<String> {
    let advice = match error {
        Error::Unreachable { .. } => {
            "Start a server with `commonplace up --detach`, or check --url."
        }
        Error::Interrupted(_) => "Try again.",
        Error::Unreadable(_) => "If that is another kind of server, check --url.",
        Error::Refused(refusal) => match refusal.status {
            300..=399 => "Redirects are not followed: pass the final address as --url.",
            401 => "Pass a valid --token; `commonplace token create` makes one.",
            403 => "Check --tenant, or pass a --token that may do this.",
            422 => "A write under this --idempotency-key has landed: see `commonplace history`.",
            429 | 502..=504 => {
                let seconds = refusal.retry_after.unwrap_or_default().as_secs().max(1);
                return Some(format!("Try again in {seconds} s."));
            }
            _ => return None,
        },
        _ => return None,
    };
    Some(advice.into())
}

/// Whether `error` is an outage, which a command that runs for long should wait out.
pub(super) fn is_outage(error: &anyhow::Error) -> bool {
    match error.downcast_ref() {
        Some(Error::InDoubt { last, .. }) => last.is_transient(),
        other => other.is_some_and(Error::is_transient),
    }
}

/// The refusal behind `error`, if it has this status.
pub(super) fn refusal(error: &anyhow::Error, status: u16) -> Option<&Refusal> {
    error.downcast_ref().and_then(Error::refusal).filter(|refusal| refusal.status == status)
}
