//! Sends each tenant's requests to the same few replicas, so that only those hold it in memory.

use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;
use quick_cache::sync::Cache;

const REMEMBERED_TOKENS: usize = 100_000;

/// Which replicas a call prefers. Any would answer it correctly.
#[derive(Clone, Copy)]
pub(crate) enum Affinity {
    Any,
    /// One of the `spread` replicas that every gateway ranks first for `key`.
    Tenant {
        key: u64,
        spread: usize,
    },
}

impl Affinity {
    /// The same number for the same value, in every gateway.
    pub(crate) fn key(value: impl Hash) -> u64 {
        FixedState::default().hash_one(value)
    }
}

/// Remembers each token's tenant, since most requests name none. Both are kept as their
/// [`Affinity::key`]. A wrong or missing entry only sends a request elsewhere, and changes no answer.
pub(crate) struct AffinityCache(pub Cache<u64, u64>);

impl AffinityCache {
    pub(crate) fn new() -> Self {
        Self(Cache::new(REMEMBERED_TOKENS))
    }
}
