//! Tells when two remembered notes say the same thing.

use std::num::NonZero;

use crate::name::{fold, one_line};

/// A hash of a note's text that ignores letter case, spacing and the full stop at its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FactKey(NonZero<u64>);

impl FactKey {
    /// The `type` of the documents that have a key.
    pub const KIND: &str = "memory";

    /// The key of a note whose body is `text`.
    pub fn of(text: &str) -> Self {
        let hash = blake3::hash(fold(one_line(text).trim_end_matches(['.', '。'])).as_bytes());
        Self(NonZero::<u64>::MIN | u64::from_le_bytes(hash.as_bytes().as_chunks().0[0]))
    }
}
