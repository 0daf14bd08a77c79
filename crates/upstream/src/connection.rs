//! The connection to one replica, and what a failure on it means.

use std::{error::Error as StdError, iter, time::Duration};

use commonplace_runtime::{Call, grpc::error_in};
use commonplace_types::{Error, Result, Token};
use tokio::sync::watch;
use tonic::{Code, ConnectError, Request, Response, Status, transport::Channel};

/// What a call does, which decides whether it may be made twice.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    Read,
    Write,
    /// A write that the service makes at most once, however often it is sent.
    KeyedWrite,
}

impl Effect {
    /// The effect of a write whose request has this field `idempotency_key`.
    pub fn of_write(key: &str) -> Self {
        if key.is_empty() { Self::Write } else { Self::KeyedWrite }
    }
}

/// What the last probe or call showed of a replica, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Health {
    Serving,
    /// Not reached, or shutting down. Trying it anyway is cheap.
    Away,
    /// It is silent while another replica answers, so calls that are safe to retry should move.
    Hung,
}

/// A channel and its health.
pub struct Connection {
    channel: Channel,
    health: watch::Sender<Health>,
}

impl Connection {
    pub(crate) fn new(channel: Channel) -> Self {
        Self { channel, health: watch::Sender::new(Health::Away) }
    }

    /// The channel, to make a generated client from.
    pub fn channel(&self) -> Channel {
        self.channel.clone()
    }

    pub(crate) fn health(&self) -> Health {
        *self.health.borrow()
    }

    pub(crate) fn set_health(&self, health: Health) {
        self.health.send_if_modified(|known| std::mem::replace(known, health) != health);
    }

    /// Awaits a call on this connection. If the transport fails, the error is *unavailable* when nothing
    /// can have been written and *indeterminate* otherwise.
    pub async fn send<T>(
        &self,
        effect: Effect,
        call: impl Future<Output = Result<Response<T>, Status>>,
    ) -> Result<T> {
        let hung = async {
            let _ = self.health.subscribe().wait_for(|health| *health == Health::Hung).await;
        };
        let status = tokio::select! {
            biased;
            outcome = call => match outcome {
                Ok(response) => return Ok(response.into_inner()),
                Err(status) => status,
            },
            // A write with no idempotency key cannot be retried, so it keeps waiting.
            () = hung, if effect != Effect::Write => Status::unavailable("the replica hangs"),
        };
        if let Some(error) = error_in(&status) {
            return Err(error);
        }
        let never_ran = never_ran(&status);
        if never_ran && self.health() == Health::Serving {
            self.set_health(Health::Away);
        }
        Err(if never_ran || effect == Effect::Read {
            Error::unavailable(describe(&status))
        } else {
            Error::indeterminate(describe(&status))
        })
    }
}

/// Whether a transport failure proves that the replica did not begin the call.
fn never_ran(status: &Status) -> bool {
    status.code() == Code::Unimplemented
        || causes(status).any(|cause| {
            cause.is::<ConnectError>()
                || cause.downcast_ref().is_some_and(hyper::Error::is_canceled)
                || cause.downcast_ref().is_some_and(was_turned_away)
        })
}

/// HTTP/2's two promises that a stream was not processed (RFC 9113, section 8.7).
fn was_turned_away(error: &h2::Error) -> bool {
    error.is_remote()
        && match error.reason() {
            Some(h2::Reason::NO_ERROR) => error.is_go_away(),
            reason => reason == Some(h2::Reason::REFUSED_STREAM),
        }
}

fn causes(status: &Status) -> impl Iterator<Item = &(dyn StdError + 'static)> {
    iter::successors(status.source(), |&cause| cause.source())
}

fn describe(status: &Status) -> String {
    let root = causes(status).last().map(|cause| format!(": {cause}")).unwrap_or_default();
    format!("{:?}: {}{root}", status.code(), status.message())
}

/// The error for a stream of answers that broke.
pub(crate) fn stream_error(status: Status) -> Error {
    error_in(&status).unwrap_or_else(|| Error::unavailable(describe(&status)))
}

/// `message` with a bearer token, a deadline for the answer to begin, and the
/// identity and trace of the current call.
pub fn request<M>(message: M, token: Option<&Token>, deadline: Duration) -> Request<M> {
    let mut request = Request::new(message);
    request.set_timeout(deadline);
    let mut add = |name: &'static str, value: &str| {
        if let Ok(value) = value.parse() {
            request.metadata_mut().insert(name, value);
        }
    };
    if let Some(token) = token {
        add("authorization", &format!("Bearer {}", token.secret()));
    }
    if let Some(call) = Call::current() {
        add("x-request-id", call.request_id());
        if let Some(traceparent) = call.traceparent() {
            add("traceparent", &traceparent);
        }
    }
    request
}
