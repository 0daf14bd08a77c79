//! This gateway's own copy of the token buckets.
//!
//! Others can only have taken more from a bucket, so a copy that is empty is enough to refuse.
//! While Redis is away, the copies are the limit.

use std::time::{Duration, Instant};

use foldhash::HashMap;
use quick_cache::unsync::Cache;
use smallvec::SmallVec;

use super::options::{Budget, Rates};

/// A bucket that is evicted counts as full again, until Redis says otherwise.
const MAX_BUCKETS: usize = 200_000;
/// A bucket that holds this much is far from refusing anyone, and is spent on credit.
const MIN_LEVEL_FOR_CREDIT: f64 = 10_000.0;
/// The most of a bucket that one gateway may spend before Redis hears of it.
const CREDIT_SHARE: f64 = 1.0 / 16.0;

/// Names a bucket.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub(super) budget: Budget,
    /// A source, the hash of a token, or zero for everyone.
    pub(super) owner: u128,
}

/// The buckets that one request spends from: all of them, or none.
pub(super) type Charge = SmallVec<Key, 3>;

/// The bucket that keeps a request waiting longest, and for how long.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Shortage {
    pub(super) budget: Budget,
    pub(super) wait: Duration,
}

pub(super) struct Buckets {
    rates: Rates,
    levels: Cache<Key, (f64, Instant)>,
    /// What was spent here that Redis has not heard of.
    debts: HashMap<Key, u32>,
}

impl Buckets {
    pub(super) fn new(rates: Rates) -> Self {
        Self { rates, levels: Cache::new(MAX_BUCKETS), debts: HashMap::default() }
    }

    fn limit(&self, key: Key) -> f64 {
        self.rates.per_minute(key.budget).into()
    }

    fn level(&self, key: Key, now: Instant) -> f64 {
        let limit = self.limit(key);
        let Some(&(level, at)) = self.levels.get(&key) else { return limit };
        limit.min(level + now.duration_since(at).as_secs_f64() * limit / 60.0)
    }

    /// Refuses a charge that one of its buckets cannot pay.
    pub(super) fn check(&self, charge: &[Key], now: Instant) -> Result<(), Shortage> {
        let shortage = |&key: &Key| {
            let lack = 1.0 - self.level(key, now);
            let wait = || Duration::from_secs_f64(lack * 60.0 / self.limit(key));
            (lack > 0.0).then(|| Shortage { budget: key.budget, wait: wait() })
        };
        charge.iter().filter_map(shortage).max_by_key(|shortage| shortage.wait).map_or(Ok(()), Err)
    }

    /// Whether a charge may be spent now and reported to Redis later.
    pub(super) fn has_credit(&self, charge: &[Key], now: Instant) -> bool {
        charge.iter().all(|&key| {
            let level = self.level(key, now);
            let debt = self.debts.get(&key).copied().unwrap_or(0);
            level >= MIN_LEVEL_FOR_CREDIT && f64::from(debt) < level * CREDIT_SHARE
        })
    }

    /// Spends from the copies alone, even below zero.
    pub(super) fn spend(&mut self, charge: &[Key], now: Instant) {
        for &key in charge {
            self.levels.insert(key, (self.level(key, now) - 1.0, now));
        }
    }

    /// Spends, and notes it for Redis. Tells whether nothing was owed before.
    pub(super) fn borrow(&mut self, charge: &[Key], now: Instant) -> bool {
        let was_settled = self.debts.is_empty();
        self.spend(charge, now);
        for &key in charge {
            *self.debts.entry(key).or_default() += 1;
        }
        was_settled
    }

    pub(super) fn take_debts(&mut self) -> HashMap<Key, u32> {
        std::mem::take(&mut self.debts)
    }

    /// Adopts a level from Redis, less what has been borrowed since it was asked.
    pub(super) fn set_shared_level(&mut self, key: Key, level: f64, now: Instant) {
        let debt = self.debts.get(&key).copied().unwrap_or(0);
        self.levels.insert(key, (level - f64::from(debt), now));
    }
}
