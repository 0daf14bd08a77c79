//! The tokens that a service has accepted, here or behind another gateway.
//!
//! This only exempts a token from the limit on failed authentication. It authenticates nobody.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use commonplace_runtime::{BatchWork, Batcher};
use commonplace_types::Result;
use quick_cache::sync::Cache;

use super::redis::Redis;

const KIND: &str = "valid_token";
const MAX_TOKENS: usize = 100_000;
const REDIS_TTL: Duration = Duration::from_secs(30 * 24 * 3600);
/// A Redis that has lost its data hears of a token in use again after this long.
const ANNOUNCE_EVERY: Duration = Duration::from_mins(10);
/// Only a source that is locked out waits for this. It turns a flood into a few lookups a second.
const LOOKUP_PAUSE: Duration = Duration::from_millis(50);

/// Tokens are identified by their hash.
pub(super) struct ValidTokens {
    announced: Cache<u128, Instant>,
    lookups: Arc<Batcher<Lookups>>,
}

impl ValidTokens {
    pub(super) fn new(redis: Arc<Redis>) -> Self {
        Self { announced: Cache::new(MAX_TOKENS), lookups: Batcher::new(Lookups(redis)) }
    }

    pub(super) async fn contains(&self, token: u128) -> bool {
        self.announced.contains_key(&token) || self.lookups.submit(token).await.unwrap_or(false)
    }

    pub(super) fn accepted(&self, token: u128) {
        if self.announced.get(&token).is_none_or(|at| at.elapsed() > ANNOUNCE_EVERY) {
            self.announced.insert(token, Instant::now());
            self.tell(token, |key| redis::Cmd::set_ex(key, "", REDIS_TTL.as_secs()));
        }
    }

    /// Forgets `token`. If it was `exempted`, Redis may hold it though this gateway does not.
    pub(super) fn rejected(&self, token: u128, exempted: bool) {
        if self.announced.remove(&token).is_some() || exempted {
            self.tell(token, redis::Cmd::del);
        }
    }

    fn tell(&self, token: u128, command: impl FnOnce(String) -> redis::Cmd) {
        let redis = Arc::clone(&self.lookups.work().0);
        let command = command(redis.key(KIND, token));
        tokio::spawn(async move { query::<()>(&redis, &command).await });
    }
}

struct Lookups(Arc<Redis>);

impl BatchWork for Lookups {
    type Item = u128;
    type Output = bool;

    const NAME: &'static str = "valid_tokens";
    const MAX_WEIGHT: usize = 2048;

    async fn run(&self, tokens: Vec<u128>) -> Result<Vec<Result<bool>>> {
        tokio::time::sleep(LOOKUP_PAUSE).await;
        let keys: Vec<String> = tokens.iter().map(|&token| self.0.key(KIND, token)).collect();
        let found = query::<Vec<Option<String>>>(&self.0, redis::cmd("MGET").arg(keys)).await;
        let found = found.unwrap_or_else(|| vec![None; tokens.len()]);
        Ok(found.iter().map(|value| Ok(value.is_some())).collect())
    }
}

async fn query<T: redis::FromRedisValue>(redis: &Arc<Redis>, command: &redis::Cmd) -> Option<T> {
    redis.ask(|mut connection| async move { command.query_async(&mut connection).await }).await
}
