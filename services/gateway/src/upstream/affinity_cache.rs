//! The tenant of each token, by which its requests are routed.

use quick_cache::sync::Cache;

const REMEMBERED_TOKENS: usize = 100_000;

/// Remembers each token's tenant, since most requests name none. Both are kept as their
/// `Affinity::key`. A wrong or missing entry only sends a request elsewhere, and changes no answer.
pub(crate) struct AffinityCache(pub Cache<u64, u64>);

impl AffinityCache {
    pub(crate) fn new() -> Self {
        Self(Cache::new(REMEMBERED_TOKENS))
    }
}
