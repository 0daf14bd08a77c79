//! The reads: one file for each call, and no I/O in any.

mod concepts;
mod context;
mod fusion;
mod grep;
mod hits;
mod list;
pub(crate) mod manifest;
mod outlines;
mod position;
mod ranking;
mod request;
mod search;
mod selection;
mod similarity;
mod snapshot;

pub(crate) use request::{Read, ReadContext};
