//! Sends each tenant's requests to the same few replicas, so that only those hold it in memory.

use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;

/// Which replicas a call prefers. Any would answer it correctly.
#[derive(Clone, Copy)]
pub enum Affinity {
    Any,
    /// One of the `spread` replicas that every gateway ranks first for `key`.
    Tenant {
        key: u64,
        spread: usize,
    },
}

impl Affinity {
    /// The same number for the same value, in every process.
    pub fn key(value: impl Hash) -> u64 {
        FixedState::default().hash_one(value)
    }
}
