//! Turns requests into entries of a tenant's log.
//!
//! A request is checked and compiled into a [`Write`], which queues for its tenant's `writer`.
//! That plans each waiting write onto a `draft` of the catalog, and `store`s them all in one
//! statement that also advances the head.

mod draft;
mod import;
mod redact;
mod replay;
mod request;
mod restore;
mod secret;
mod staging;
mod store;
mod transaction;
mod writer;

pub(crate) use replay::forget_diagnostics;
pub(crate) use request::{Outcome, Write};
pub(crate) use staging::receive;
pub(crate) use store::lock_head;
pub(crate) use writer::Writers;
