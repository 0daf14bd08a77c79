//! A document's passages, and an index of their vectors. No I/O, no async.
//!
//! [`passages`] cuts a document in a way that depends on nothing else, so the workers that embed
//! it and the replicas that search it agree on every [`PassageKey`].

mod index;
mod key;
mod packed;
mod passage;
mod pieces;
mod rows;
mod vector;

#[cfg(test)]
mod tests;

pub use index::{Nearest, PassageSimilarity, VectorIndex};
pub use key::{ModelId, PassageKey};
pub use passage::{Passage, passages, windows, without_link_targets};
pub use pieces::{MAX_PIECE_CHARS, Piece, lines, pieces};
pub use vector::Vector;
