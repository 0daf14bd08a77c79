//! Decides what each write changes. Nothing here does I/O.
//!
//! A request is checked and compiled into a [`Write`]. Its [`Intent`] is then planned on a [`Draft`]
//! of the tenant's catalog. Whatever that needs from the database is passed in, or asked for with
//! [`Stop::NeedsTexts`]. The result is an [`Outcome`] for the caller, and rows for the store.

mod draft;
mod idempotency;
mod import;
mod note;
mod outcome;
mod redact;
mod remember;
mod renames;
mod revert;
mod secret;
mod step;
#[cfg(test)]
mod tests;
mod texts;
mod transaction;
mod whole;
mod write;

pub(crate) use draft::{Draft, Stop};
pub(crate) use idempotency::IdempotencyKey;
pub(crate) use import::{Import, Merged, apply_import, replacements};
pub(crate) use outcome::Outcome;
pub(crate) use redact::{Redaction, Targets, choose_versions};
pub(crate) use revert::{EarlierTexts, Revert};
pub(crate) use whole::delete_bundle;
pub(crate) use write::{Intent, Repeat, Write};
