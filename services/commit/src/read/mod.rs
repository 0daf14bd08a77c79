//! Answers from a tenant's source and log.

mod diff;
mod document;
mod feed;
mod feed_pages;
mod history;
mod listing;
mod patch;

use std::sync::Arc;

use commonplace_runtime::{Turns, grpc::ResponseBudget};
use commonplace_store::PgPool;

pub(crate) use diff::diff;
pub(crate) use document::document;
pub(crate) use feed::Watchers;
pub(crate) use history::history;
pub(crate) use listing::Listings;

/// What all reads of the log share.
pub(crate) struct ReadResources {
    pub(crate) pool: PgPool,
    /// Turns at the pool's connections, for all but commits.
    pub(crate) queries: Arc<Turns>,
    pub(crate) responses: ResponseBudget,
}
