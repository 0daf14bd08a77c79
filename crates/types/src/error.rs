//! The one error type of the services.

use std::fmt;

use crate::RevisionId;

/// A message may quote its request, and has to fit in gRPC trailers, commonly limited to 8 KiB.
const MAX_MESSAGE_BYTES: usize = 1500;

/// The result of anything that answers a caller.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The stable cause of an [`Error`], which a program can switch on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// Malformed input.
    Invalid,
    /// No valid token or key.
    Unauthenticated,
    /// Another tenant, or too small a scope.
    Forbidden,
    /// No such document, bundle, revision or engram.
    NotFound,
    /// A precondition failed, and nothing was committed.
    Conflict,
    /// The text was erased by a redaction.
    Redacted,
    /// Past a limit of size or count, which the message names.
    TooLarge,
    /// The idempotency key was used for another request.
    KeyReused,
    /// A dependency is away. Nothing was written.
    Unavailable,
    /// The replica has no capacity for the call. Nothing was written.
    Overloaded,
    /// The write may or may not have landed.
    IndeterminateCommit,
    /// A fault of ours.
    Internal,
}

/// A document that is not as a request expected.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conflict {
    /// Its bundle.
    pub bundle: String,
    /// Its path in the bundle.
    pub path: String,
    /// Its current hash, unless it does not exist.
    pub hash: Option<String>,
}

/// A refusal or a fault. All of it but its [cause](Self::cause) is safe to show the caller.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    reason: Reason,
    message: String,
    field: Option<String>,
    conflicts: Vec<Conflict>,
    revision: Option<RevisionId>,
    cause: Option<String>,
}

impl Error {
    /// A refusal for any reason. A long message is cut.
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        let mut message = message.into();
        if message.len() > MAX_MESSAGE_BYTES {
            message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES));
            message.push('…');
        }
        let (field, conflicts, revision, cause) = Default::default();
        Self(Box::new(Details { reason, message, field, conflicts, revision, cause }))
    }

    /// Malformed input, of which no single field is at fault.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Reason::Invalid, message)
    }

    /// A field that breaks a `rule`, such as `must not be empty`. The message is the two together.
    pub fn invalid_field(field: &str, rule: impl fmt::Display) -> Self {
        Self::invalid(format!("{field} {rule}")).in_field(field)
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

    /// No capacity for the call now. Nothing was written.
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

    /// Adds what went wrong on our side, for the log.
    pub fn because(mut self, cause: impl fmt::Display) -> Self {
        self.0.cause = Some(cause.to_string());
        self
    }

    /// Names the field that is at fault, and leaves the message as it is.
    pub fn in_field(mut self, field: impl Into<String>) -> Self {
        self.0.field = Some(field.into());
        self
    }

    /// Puts `parent`, such as `changes[2]`, before the field and before the message, which must
    /// start with that field.
    pub fn within(mut self, parent: impl fmt::Display) -> Self {
        self.0.message = format!("{parent}.{}", self.0.message);
        self.0.field = Some(match &self.0.field {
            Some(field) => format!("{parent}.{field}"),
            None => parent.to_string(),
        });
        self
    }

    /// Replaces `from` with `to` where the field and the message start with it, for a caller who
    /// knows that field by another name.
    pub fn rename_field(mut self, from: &str, to: &str) -> Self {
        let Details { field: Some(field), message, .. } = &mut *self.0 else { return self };
        if field.starts_with(from) {
            field.replace_range(..from.len(), to);
            if message.starts_with(from) {
                message.replace_range(..from.len(), to);
            }
        }
        self
    }

    /// Names the documents whose preconditions failed.
    pub fn with_conflicts(mut self, conflicts: Vec<Conflict>) -> Self {
        self.0.conflicts = conflicts;
        self
    }

    /// Names the tenant's revision that the refusal was made from, unless it has no commits.
    pub fn at_revision(mut self, revision: RevisionId) -> Self {
        self.0.revision = revision.committed();
        self
    }

    /// The stable cause.
    pub fn reason(&self) -> Reason {
        self.0.reason
    }

    /// What the caller is told.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The path of the request's field that is at fault, such as `changes[2].path`.
    pub fn field(&self) -> Option<&str> {
        self.0.field.as_deref()
    }

    /// The documents whose preconditions failed.
    pub fn conflicts(&self) -> &[Conflict] {
        &self.0.conflicts
    }

    /// The tenant's revision that the refusal was made from.
    pub fn revision(&self) -> Option<RevisionId> {
        self.0.revision
    }

    /// What went wrong on our side. It is for the log only.
    pub fn cause(&self) -> Option<&str> {
        self.0.cause.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0.cause {
            Some(cause) => write!(f, "{} ({cause})", self.0.message),
            None => f.write_str(&self.0.message),
        }
    }
}

impl std::error::Error for Error {}
