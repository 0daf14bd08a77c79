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
//! A request that meets an outage or a rate limit is repeated for up to 15 seconds. Each write has an
//! idempotency key, so it lands at most once. If its outcome is still unknown after that, the error is
//! [`Error::InDoubt`], whose key makes a later repeat safe. Any other error means that nothing was
//! written, except [`Error::Unreadable`].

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
