//! The one error type of the services, and its mapping to gRPC and HTTP.

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
};

use commonplace_proto::v1::{Conflict, Failure, Reason};
use http::StatusCode;
use prost::Message;
use tonic::{Code, Status};
use tonic_types::pb;

use crate::Call;

const FAILURE_TYPE: &str = "type.googleapis.com/commonplace.v1.Failure";
const ERROR_INFO_TYPE: &str = "type.googleapis.com/google.rpc.ErrorInfo";
/// A status travels in trailers, which clients commonly limit to 8 KiB.
const MAX_MESSAGE_BYTES: usize = 1500;
const MAX_STATUS_MESSAGE_BYTES: usize = 200;

/// The result of anything that answers a caller.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A refusal or fault, with a stable [`Reason`] and a message that is safe to show the caller.
#[derive(Clone, Debug)]
pub struct Error {
    failure: Box<Failure>,
    /// For the log only.
    cause: Option<Arc<str>>,
}

impl Error {
    /// A refusal for any reason.
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        let mut message = message.into();
        if message.len() > MAX_MESSAGE_BYTES {
            message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES));
            message.push('…');
        }
        Failure { reason: reason.into(), message, ..Failure::default() }.into()
    }

    /// Malformed input. The message names the field.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Reason::Invalid, message)
    }

    /// No such thing.
    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(Reason::NotFound, message)
    }

    /// A failed precondition.
    pub fn conflict(message: impl Into<String>) -> Self {
        Self::new(Reason::Conflict, message)
    }

    /// Past a limit of size or count, which the message names.
    pub fn too_large(message: impl Into<String>) -> Self {
        Self::new(Reason::TooLarge, message)
    }

    /// No room for the call now. Nothing was written.
    pub fn overloaded(message: impl Into<String>) -> Self {
        Self::new(Reason::Overloaded, message)
    }

    /// A dependency is away. Nothing was written.
    pub fn unavailable(cause: impl fmt::Display) -> Self {
        Self::new(Reason::Unavailable, "a dependency is unavailable: retry shortly").because(cause)
    }

    /// A write whose outcome is unknown.
    pub fn indeterminate(cause: impl fmt::Display) -> Self {
        let message = "the write may or may not have landed: \
            read again, or retry with the same idempotency key";
        Self::new(Reason::IndeterminateCommit, message).because(cause)
    }

    /// A fault of ours. The caller learns nothing of the cause.
    pub fn internal(cause: impl fmt::Display) -> Self {
        Self::new(Reason::Internal, "internal error").because(cause)
    }

    fn because(mut self, cause: impl fmt::Display) -> Self {
        self.cause = Some(cause.to_string().into());
        self
    }

    /// Names the documents whose preconditions failed.
    pub fn with_conflicts(mut self, conflicts: Vec<Conflict>) -> Self {
        self.failure.conflicts = conflicts;
        self
    }

    /// Names the revision that the refusal was made from.
    pub fn at_revision(mut self, revision: impl Into<String>) -> Self {
        self.failure.revision = revision.into();
        self
    }

    /// The stable cause.
    pub fn reason(&self) -> Reason {
        self.failure.reason()
    }

    /// What the caller is told.
    pub fn failure(&self) -> &Failure {
        &self.failure
    }

    /// The reason as callers see it, such as `CONFLICT`.
    pub fn code(&self) -> &'static str {
        self.reason().as_str_name().trim_start_matches("REASON_")
    }

    /// The HTTP status that stands for the reason.
    pub fn http_status(&self) -> StatusCode {
        self.statuses().1
    }

    fn statuses(&self) -> (Code, StatusCode) {
        match self.reason() {
            Reason::Invalid => (Code::InvalidArgument, StatusCode::BAD_REQUEST),
            Reason::Unauthenticated => (Code::Unauthenticated, StatusCode::UNAUTHORIZED),
            Reason::Forbidden => (Code::PermissionDenied, StatusCode::FORBIDDEN),
            Reason::NotFound => (Code::NotFound, StatusCode::NOT_FOUND),
            Reason::Conflict => (Code::Aborted, StatusCode::CONFLICT),
            Reason::Redacted => (Code::NotFound, StatusCode::GONE),
            Reason::TooLarge => (Code::OutOfRange, StatusCode::PAYLOAD_TOO_LARGE),
            Reason::KeyReused => (Code::FailedPrecondition, StatusCode::UNPROCESSABLE_ENTITY),
            Reason::Unavailable => (Code::Unavailable, StatusCode::SERVICE_UNAVAILABLE),
            Reason::Overloaded => (Code::ResourceExhausted, StatusCode::SERVICE_UNAVAILABLE),
            Reason::IndeterminateCommit => (Code::Unknown, StatusCode::SERVICE_UNAVAILABLE),
            Reason::Internal | Reason::Unspecified => {
                (Code::Internal, StatusCode::INTERNAL_SERVER_ERROR)
            }
        }
    }

    /// Logs the hidden cause, if there is one, and gives what the caller may see. Call it where
    /// the error leaves the process.
    pub fn report(self) -> Failure {
        // An outage fails every request in the same way, so it gets one line a second.
        static LAST_OUTAGE: AtomicI64 = AtomicI64::new(0);
        let Some(cause) = self.cause.as_deref() else { return *self.failure };
        let (request_id, trace_id) = Call::current_ids();
        let second = jiff::Timestamp::now().as_second();
        if self.reason() == Reason::Internal {
            tracing::error!(request_id, trace_id, cause, "internal error");
        } else if LAST_OUTAGE.swap(second, Ordering::Relaxed) != second {
            tracing::warn!(request_id, trace_id, cause, reason = self.code(), "dependency failed");
        }
        *self.failure
    }

    /// The error that one of our services sent, or `None` if the status came from the transport,
    /// in which case the call may or may not have run.
    pub fn sent_in(status: &Status) -> Option<Self> {
        let details = pb::Status::decode(status.details()).ok()?.details;
        let failure = details.iter().find(|any| any.type_url == FAILURE_TYPE)?;
        Failure::decode(failure.value.as_slice()).ok().map(Self::from)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.cause {
            Some(cause) => write!(f, "{} ({cause})", self.failure.message),
            None => f.write_str(&self.failure.message),
        }
    }
}

impl std::error::Error for Error {}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self { failure: Box::new(failure), cause: None }
    }
}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        let code = error.statuses().0;
        let info = pb::ErrorInfo {
            reason: error.code().into(),
            domain: "commonplace".into(),
            ..Default::default()
        };
        let failure = error.report();
        let summary = &failure.message;
        let summary = &summary[..summary.floor_char_boundary(MAX_STATUS_MESSAGE_BYTES)];
        let details = vec![
            prost_types::Any { type_url: ERROR_INFO_TYPE.into(), value: info.encode_to_vec() },
            prost_types::Any { type_url: FAILURE_TYPE.into(), value: failure.encode_to_vec() },
        ];
        let status = pb::Status { code: code.into(), message: summary.into(), details };
        Status::with_details(code, summary, status.encode_to_vec().into())
    }
}
