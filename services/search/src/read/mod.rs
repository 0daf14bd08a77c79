//! The reads: one file for each call, and no I/O in any.

mod concepts;
mod context;
pub(crate) mod manifest;
mod outlines;
mod ranking;
mod request;
mod search;
mod selection;
mod snapshot;

pub(crate) use request::{Read, ReadContext};
