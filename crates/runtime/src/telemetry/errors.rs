//! Logs what went wrong on our side.

use std::sync::atomic::{AtomicI64, Ordering};

use commonplace_proto::v1;
use commonplace_types::{Error, Reason};

use super::call::Call;

/// Logs the cause that `error` hides from the caller, if it has one. Call it once, where the error
/// leaves the process or is dropped.
pub fn log_cause(error: &Error) {
    // An outage fails every request in the same way, so it gets one line a second.
    static LAST_OUTAGE: AtomicI64 = AtomicI64::new(0);
    let Some(cause) = error.cause() else { return };
    let call = Call::current();
    let request_id = call.as_ref().map(Call::request_id);
    let trace_id = call.as_ref().and_then(Call::trace_id);
    let second = jiff::Timestamp::now().as_second();
    if error.reason() == Reason::Internal {
        tracing::error!(request_id, trace_id, cause, "internal error");
    } else if LAST_OUTAGE.swap(second, Ordering::Relaxed) != second {
        let reason = v1::Failure::from(error).reason_name();
        tracing::warn!(request_id, trace_id, cause, reason, "dependency failed");
    }
}
