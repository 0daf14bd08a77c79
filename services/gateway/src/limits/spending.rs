//! Spends from the rate limits' token buckets in Redis, with one script call for each batch.
//! The call also reports the *debts*: what this gateway has spent without asking Redis first.

use std::{sync::Arc, time::Instant};

use commonplace_runtime::BatchWork;
use commonplace_types::Result;
use foldhash::HashMap;
use parking_lot::Mutex;
use redis::Script;

use super::{
    buckets::{Buckets, Charge, Key, Shortage},
    options::Rates,
    redis::Redis,
};

pub(super) struct Spending {
    pub(super) buckets: Mutex<Buckets>,
    pub(super) redis: Arc<Redis>,
    rates: Rates,
    script: Script,
}

impl Spending {
    pub(super) fn new(redis: Arc<Redis>, rates: Rates) -> Self {
        let script = Script::new(include_str!("spend.lua"));
        Self { buckets: Mutex::new(Buckets::new(rates)), redis, rates, script }
    }

    /// Whether each charge was paid and what is left in each bucket, or `None` if Redis is away.
    async fn spend_in_redis(&self, charges: &[Charge]) -> Option<(Vec<bool>, Vec<(Key, f64)>)> {
        let debts = self.buckets.lock().take_debts();
        let mut keys: Vec<Key> = debts.keys().chain(charges.iter().flatten()).copied().collect();
        let mut lua_indexes = HashMap::default();
        keys.retain(|&key| {
            let next = lua_indexes.len() + 1;
            *lua_indexes.entry(key).or_insert(next) == next
        });

        let mut script = self.script.prepare_invoke();
        let mut buckets = Vec::new();
        for key in &keys {
            script.key(self.redis.key(key.budget.names().0, key.owner));
            buckets.push([self.rates.per_minute(key.budget), debts.get(key).copied().unwrap_or(0)]);
        }
        let charges: Vec<Vec<usize>> = charges
            .iter()
            .map(|charge| charge.iter().map(|key| lua_indexes[key]).collect())
            .collect();
        script.arg(crate::http::json(0, &buckets)).arg(crate::http::json(0, &charges));

        let script = &script;
        let invoke = |mut connection| async move { script.invoke_async(&mut connection).await };
        let (paid, levels): (Vec<bool>, Vec<f64>) = self.redis.ask(invoke).await?;
        Some((paid, keys.into_iter().zip(levels).collect()))
    }
}

impl BatchWork for Spending {
    /// An empty charge spends nothing, and is submitted only to get the debts reported.
    type Item = Charge;
    type Output = Result<(), Shortage>;

    const NAME: &'static str = "rate_limits";
    const MAX_WEIGHT: usize = 1024;

    async fn run(&self, charges: Vec<Charge>) -> Result<Vec<Result<Self::Output>>> {
        let answer = self.spend_in_redis(&charges).await;
        let (mut buckets, now) = (self.buckets.lock(), Instant::now());
        let Some((paid, levels)) = answer else {
            let spend_locally = |charge: &Charge| {
                Ok(buckets.check(charge, now).map(|()| buckets.spend(charge, now)))
            };
            return Ok(charges.iter().map(spend_locally).collect());
        };
        for (key, level) in levels {
            buckets.set_shared_level(key, level, now);
        }
        // Levels only fall within the script, so a bucket that refused a charge is still short.
        let verdict = |(charge, paid): (&Charge, bool)| {
            Ok(if paid { Ok(()) } else { buckets.check(charge, now) })
        };
        Ok(charges.iter().zip(paid).map(verdict).collect())
    }
}
