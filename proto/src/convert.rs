//! Converts between the contract's fields and the types that the code works with.
//!
//! In many fields an empty string means "none". That convention ends here, and becomes an `Option`.

use commonplace_types::{Conflict, Error, Reason, Result, RevisionId, Scope, Stamp, TenantName};
use jiff::Timestamp;

use crate::v1;

/// Each reason, with its value in the contract.
const REASONS: [(Reason, v1::Reason); 12] = [
    (Reason::Invalid, v1::Reason::Invalid),
    (Reason::Unauthenticated, v1::Reason::Unauthenticated),
    (Reason::Forbidden, v1::Reason::Forbidden),
    (Reason::NotFound, v1::Reason::NotFound),
    (Reason::Conflict, v1::Reason::Conflict),
    (Reason::Redacted, v1::Reason::Redacted),
    (Reason::TooLarge, v1::Reason::TooLarge),
    (Reason::KeyReused, v1::Reason::KeyReused),
    (Reason::Unavailable, v1::Reason::Unavailable),
    (Reason::Overloaded, v1::Reason::Overloaded),
    (Reason::IndeterminateCommit, v1::Reason::IndeterminateCommit),
    (Reason::Internal, v1::Reason::Internal),
];

/// A string field's value, unless it is empty.
pub fn non_empty(field: &str) -> Option<&str> {
    (!field.is_empty()).then_some(field)
}

/// The tenant that a request's field `tenant` names, if it names one.
pub fn parse_tenant(field: &str) -> Result<Option<TenantName>> {
    non_empty(field).map(str::parse).transpose()
}

/// The revision in the request's field `name`, if it has one.
pub fn parse_revision(name: &str, field: &str) -> Result<Option<RevisionId>> {
    non_empty(field).map(|text| RevisionId::parse(name, text)).transpose()
}

/// A response's field `revision`, which is empty for a tenant without commits.
pub fn revision_field(revision: RevisionId) -> String {
    revision.committed().map(|revision| revision.to_string()).unwrap_or_default()
}

/// An instant for a message.
pub fn to_proto_time(time: Timestamp) -> prost_types::Timestamp {
    prost_types::Timestamp { seconds: time.as_second(), nanos: time.subsec_nanosecond() }
}

/// The instant in a message, unless it is out of range.
pub fn from_proto_time(time: prost_types::Timestamp) -> Option<Timestamp> {
    Timestamp::new(time.seconds, time.nanos).ok()
}

impl v1::Failure {
    /// The reason as logs and `google.rpc.ErrorInfo` spell it, such as `NOT_FOUND`.
    pub fn reason_name(&self) -> &'static str {
        self.reason().as_str_name().trim_start_matches("REASON_")
    }
}

impl From<Scope> for v1::Scope {
    fn from(scope: Scope) -> Self {
        match scope {
            Scope::Read => Self::Read,
            Scope::Write => Self::Write,
            Scope::Admin => Self::Admin,
        }
    }
}

impl From<v1::Scope> for Scope {
    fn from(scope: v1::Scope) -> Self {
        match scope {
            v1::Scope::Read | v1::Scope::Unspecified => Self::Read,
            v1::Scope::Write => Self::Write,
            v1::Scope::Admin => Self::Admin,
        }
    }
}

impl From<&Stamp> for v1::Stamp {
    fn from(stamp: &Stamp) -> Self {
        Self { updated: Some(to_proto_time(stamp.updated)), author: stamp.author.to_string() }
    }
}

impl From<&Conflict> for v1::Conflict {
    fn from(conflict: &Conflict) -> Self {
        let Conflict { bundle, path, hash } = conflict.clone();
        Self { bundle, path, hash }
    }
}

/// Leaves out the error's cause.
impl From<&Error> for v1::Failure {
    fn from(error: &Error) -> Self {
        let reason = REASONS.iter().find(|(reason, _)| *reason == error.reason());
        Self {
            reason: reason.map_or(v1::Reason::Unspecified, |&(_, sent)| sent).into(),
            message: error.message().into(),
            field: error.field().map(Into::into),
            conflicts: error.conflicts().iter().map(Into::into).collect(),
            revision: error.revision().map(revision_field).unwrap_or_default(),
        }
    }
}

/// A reason that this release does not know becomes [`Reason::Internal`].
impl From<v1::Failure> for Error {
    fn from(failure: v1::Failure) -> Self {
        let reason = REASONS.iter().find(|(_, sent)| *sent == failure.reason());
        let v1::Failure { message, field, conflicts, revision, .. } = failure;
        let conflict = |v1::Conflict { bundle, path, hash }| Conflict { bundle, path, hash };
        let mut error = Self::new(reason.map_or(Reason::Internal, |&(reason, _)| reason), message)
            .with_conflicts(conflicts.into_iter().map(conflict).collect());
        if let Ok(Some(revision)) = parse_revision("revision", &revision) {
            error = error.at_revision(revision);
        }
        match field {
            Some(field) => error.in_field(field),
            None => error,
        }
    }
}
