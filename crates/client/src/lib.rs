//! The Rust client of Commonplace's HTTP API. The `commonplace` command line is built on it.
//!
//! ```no_run
#![doc = include_str!("../examples/remember.rs")]
//! ```
//!
//! Requests and answers are the types of [`api`].
//!
//! # Retries
//!
//! A request that meets an outage or a rate limit is repeated for up to 15 seconds, unless its first
//! attempt cannot even connect.
//!
//! A write of knowledge or of an engram has an idempotency key, so it lands at most once. If its
//! outcome is still unknown after the retries, the error is [`Error::InDoubt`], whose key makes a later
//! repeat safe. After [`Error::Unreadable`] it has probably landed. Any other error means that this
//! call wrote nothing.
//!
//! An operator's changes and [`Client::post_mcp`] have no key. They are sent once.

#![warn(missing_docs)]

mod admin;
mod answer;
mod client;
mod endpoint;
mod engrams;
mod error;
mod lines;
mod mcp;
mod reads;
mod writes;

pub use answer::Answer;
pub use client::Client;
pub use commonplace_api as api;
pub use commonplace_types::Address;
pub use endpoint::Endpoint;
pub use error::{Error, Refusal, Result};
pub use lines::{Feed, Listing};
pub use reads::Source;
