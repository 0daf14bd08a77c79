//! Passages' vectors, and the queue of documents that need them.
//!
//! A commit writes none of this. Embed replicas follow each log into the [`queue`], and take
//! documents from it under a [`lease`]. Search replicas read the [`vectors`].

pub mod lease;
pub mod models;
pub mod queue;
pub mod vectors;
