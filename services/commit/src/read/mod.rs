//! Answers from a tenant's source and log.

mod diff;
mod document;
mod feed;
mod feed_pages;
mod history;
mod listing;
mod patch;

pub(crate) use diff::diff;
pub(crate) use document::document;
pub(crate) use feed::Watchers;
pub(crate) use feed_pages::PageReader;
pub(crate) use history::history;
pub(crate) use listing::Listings;
