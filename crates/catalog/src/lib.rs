//! A tenant's documents with their ids, links, diagnostics, manifest and snapshot. No I/O, no async.
//!
//! Compile each [`Document`] on any thread, then [`Catalog::apply`] the [`Change`]s. Applying costs
//! what the changes affect, and everything a catalog answers (but for [`Slot`]s) depends only on
//! the documents it holds, never on the order in which they came.

mod apply;
mod catalog;
mod concept;
mod delta;
mod diagnostics;
mod digest;
mod document;
mod facts;
mod graph;
mod groups;
mod ids;
mod manifest;
mod moves;
mod paths;
mod resolve;
mod stamps;
mod style;
mod succession;
mod table;
mod tally;
#[cfg(test)]
mod tests;

pub use apply::Change;
pub use catalog::Catalog;
pub use concept::Concept;
pub use delta::Delta;
pub use diagnostics::{Diagnostic, Level};
pub use digest::COMPILER_VERSION;
pub use document::Document;
pub use moves::{MovePlan, Moves};
pub use style::relative_path;
pub use table::Slot;
