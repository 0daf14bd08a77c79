//! Text analysis and a BM25 index that adds and removes one document at a time.
//!
//! A document is a dense `u32` slot chosen by the caller. Its [`DocumentTerms`] is computed apart from
//! any index, so that the costly part of an update runs in parallel and outside any lock. A
//! ranking depends only on which documents the index holds, never on how they got there.

mod analysis;
mod bm25;
mod coverage;
mod densest;
mod document_terms;
mod index;
mod passage;
mod postings;
mod query;
mod rank;
mod stop_words;
mod variants;

#[cfg(test)]
mod tests;

pub use analysis::Languages;
pub use document_terms::{DocumentTerms, Fields};
pub use index::Index;
pub use passage::{PassageScorer, Topic};
pub use query::Query;
pub use rank::{Hit, Scope};
