//! Which replicas a caller's tenant is at home on.
//!
//! Most requests name no tenant, so the gateway remembers each token's. That only steers requests:
//! a wrong or missing entry changes no answer.

use std::time::Duration;

use commonplace_runtime::{Reason, Result};
use quick_cache::sync::Cache;
use tokio::time::timeout;

use super::Caller;
use crate::upstream::{Affinity, Client, Pool};

const TOKENS: usize = 100_000;
/// Reads do not need the commit service, so they do not wait long for it.
const PATIENCE: Duration = Duration::from_secs(1);

/// The routing key of each recent token's tenant, by a hash of the token.
pub(crate) struct AffinityCache(Cache<u64, u64>);

impl AffinityCache {
    pub(crate) fn new() -> Self {
        Self(Cache::new(TOKENS))
    }
}

impl Caller {
    /// The `spread` replicas of `pool` that this caller's tenant prefers.
    pub(super) async fn affinity(
        &self,
        pool: &Pool<impl Client>,
        spread: usize,
    ) -> Result<Affinity> {
        if !pool.has_choice() {
            return Ok(Affinity::Any);
        }
        if !self.0.tenant.is_empty() {
            return Ok(Affinity::Tenant { key: Affinity::key(&self.0.tenant), spread });
        }
        let token = Affinity::key(&self.0.token);
        let key = match self.gateway().affinities.0.get(&token) {
            Some(key) => key,
            None => Box::pin(self.look_up_affinity(token)).await?.unwrap_or(token),
        };
        Ok(Affinity::Tenant { key, spread })
    }

    async fn look_up_affinity(&self, token: u64) -> Result<Option<u64>> {
        if !self.gateway().commit.is_live() {
            return Ok(None);
        }
        match timeout(PATIENCE, self.authenticate()).await {
            Ok(Ok(grant)) => {
                let key = Affinity::key(&grant.tenant);
                self.gateway().affinities.0.insert(token, key);
                Ok(Some(key))
            }
            Ok(Err(error)) if error.reason() == Reason::Unauthenticated => Err(error),
            _ => Ok(None),
        }
    }
}
