//! How an [`Error`] travels in a gRPC status.

use commonplace_proto::v1::Failure;
use commonplace_types::{Error, Reason, Result};
use prost::Message;
use tonic::{Code, Status};
use tonic_types::pb;

use crate::log_cause;

const FAILURE_TYPE: &str = "type.googleapis.com/commonplace.v1.Failure";
const ERROR_INFO_TYPE: &str = "type.googleapis.com/google.rpc.ErrorInfo";
/// The trailers hold a status's message twice more, beside the whole one in the `Failure`.
const MAX_SUMMARY_BYTES: usize = 200;

/// What a gRPC method returns.
pub type Reply<T> = Result<tonic::Response<T>, tonic::Status>;

/// Runs the body of a gRPC method, and answers with its message or its error.
pub async fn reply<T>(body: impl Future<Output = Result<T>>) -> Reply<T> {
    body.await.map(tonic::Response::new).map_err(status)
}

/// What the caller is told of `error`. Its hidden cause is logged.
pub fn failure(error: Error) -> Failure {
    log_cause(&error);
    Failure::from(&error)
}

/// The status that ends a call with `error`. Its hidden cause is logged.
pub fn status(error: Error) -> Status {
    let code = code(error.reason());
    let failure = failure(error);
    let info = pb::ErrorInfo {
        reason: failure.reason_name().into(),
        domain: "commonplace".into(),
        ..Default::default()
    };
    let summary = &failure.message[..failure.message.floor_char_boundary(MAX_SUMMARY_BYTES)];
    let details = vec![
        prost_types::Any { type_url: ERROR_INFO_TYPE.into(), value: info.encode_to_vec() },
        prost_types::Any { type_url: FAILURE_TYPE.into(), value: failure.encode_to_vec() },
    ];
    let status = pb::Status { code: code.into(), message: summary.into(), details };
    Status::with_details(code, summary, status.encode_to_vec().into())
}

/// The error that one of our services sent, or `None` if the status came from the transport, in
/// which case the call may or may not have run.
pub fn error_in(status: &Status) -> Option<Error> {
    let details = pb::Status::decode(status.details()).ok()?.details;
    let failure = details.iter().find(|any| any.type_url == FAILURE_TYPE)?;
    Failure::decode(failure.value.as_slice()).ok().map(Error::from)
}

fn code(reason: Reason) -> Code {
    match reason {
        Reason::Invalid => Code::InvalidArgument,
        Reason::Unauthenticated => Code::Unauthenticated,
        Reason::Forbidden => Code::PermissionDenied,
        Reason::NotFound | Reason::Redacted => Code::NotFound,
        Reason::Conflict => Code::Aborted,
        Reason::TooLarge => Code::OutOfRange,
        Reason::KeyReused => Code::FailedPrecondition,
        Reason::Unavailable => Code::Unavailable,
        Reason::Overloaded => Code::ResourceExhausted,
        Reason::IndeterminateCommit => Code::Unknown,
        Reason::Internal => Code::Internal,
    }
}
