//! Rate limits: token buckets that all gateways share through Redis.
//!
//! Only a request near a limit waits for Redis. One whose bucket is known to be empty is refused
//! here, and one whose buckets hold plenty is let through and reported with the next batch.

mod buckets;
mod options;
mod redis;
mod source;
mod spending;
mod valid_tokens;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use commonplace_runtime::{Batcher, metrics::METRICS, traced};
use commonplace_types::Token;
use http::HeaderMap;

use self::{
    buckets::{Buckets, Charge, Key, Shortage},
    options::Budget,
    redis::Redis,
    source::Proxies,
    spending::Spending,
    valid_tokens::ValidTokens,
};
pub(crate) use self::{options::LimitOptions, source::Source};
use crate::http::{Peer, Refusal};

/// How long Redis may go without hearing of a debt.
const SETTLE_AFTER: Duration = Duration::from_millis(100);

/// What a public request does, which decides the buckets that it spends from.
#[derive(Clone, Copy)]
pub(crate) enum Public {
    Write,
    Search,
    Recent,
    Read,
    Docs,
}

/// Decides which requests may go on.
pub(crate) struct Limiter {
    proxies: Proxies,
    spending: Arc<Batcher<Spending>>,
    valid_tokens: ValidTokens,
}

impl Limiter {
    /// Starts connecting. `secret` is one that all gateways have, and that Redis does not.
    pub(crate) fn start(options: &LimitOptions, secret: &str) -> anyhow::Result<Self> {
        let redis = Redis::new(options, secret)?;
        let limiter = Self {
            proxies: options.trusted_proxies.clone().unwrap_or_default(),
            spending: Batcher::new(Spending::new(Arc::clone(&redis), options.rates)),
            valid_tokens: ValidTokens::new(redis),
        };
        limiter.settle_after(Duration::ZERO);
        Ok(limiter)
    }

    /// The source of a request.
    pub(crate) fn source(&self, peer: Peer, headers: &HeaderMap) -> Source {
        self.proxies.source(peer, headers)
    }

    /// Spends from the budgets of `source` and of the public as a whole.
    pub(crate) async fn admit_public(&self, source: Source, kind: Public) -> Result<(), Refusal> {
        let (own, global) = match kind {
            Public::Write => (Budget::Write, Some(Budget::GlobalWrite)),
            Public::Search => (Budget::Search, Some(Budget::GlobalSearch)),
            Public::Recent => (Budget::Recent, None),
            Public::Read => (Budget::Read, None),
            Public::Docs => (Budget::Docs, None),
        };
        let mut charge = Charge::from([Key { budget: own, owner: source.0 }]);
        let globals = global.into_iter().chain([Budget::GlobalAll]);
        charge.extend(globals.map(|budget| Key { budget, owner: 0 }));
        self.admit(charge).await
    }

    /// Spends from the quota of `token`, if the request has one. A source that has
    /// failed to authenticate too often is refused, unless its token is known to be valid.
    pub(crate) async fn admit_token(
        &self,
        source: Source,
        token: Option<&Token>,
    ) -> Result<(), Refusal> {
        let lockout = self.buckets().check(&[failures_of(source)], Instant::now());
        let Some(token) = token else { return Ok(lockout?) };
        let token = hash(token);
        if lockout.is_err() && !self.valid_tokens.contains(token).await {
            return Ok(lockout?);
        }
        self.admit(Charge::from([Key { budget: Budget::Token, owner: token }])).await
    }

    /// Notes that a service accepted `token`.
    pub(crate) fn token_accepted(&self, token: &Token) {
        self.valid_tokens.accepted(hash(token));
    }

    /// Counts a failed authentication against `source`, whose `token` was wrong or missing.
    pub(crate) fn token_rejected(&self, source: Source, token: Option<&Token>) {
        let (failure, now) = ([failures_of(source)], Instant::now());
        let mut buckets = self.buckets();
        if let Some(token) = token {
            self.valid_tokens.rejected(hash(token), buckets.check(&failure, now).is_err());
        }
        if buckets.borrow(&failure, now) {
            self.settle_after(SETTLE_AFTER);
        }
    }

    async fn admit(&self, charge: Charge) -> Result<(), Refusal> {
        {
            let (mut buckets, now) = (self.buckets(), Instant::now());
            buckets.check(&charge, now)?;
            if self.spending.work().redis.is_away() {
                buckets.spend(&charge, now);
                return Ok(());
            }
            if buckets.has_credit(&charge, now) {
                if buckets.borrow(&charge, now) {
                    self.settle_after(SETTLE_AFTER);
                }
                return Ok(());
            }
        }
        Ok(traced("redis rate limit", self.spending.submit(charge)).await??)
    }

    fn buckets(&self) -> parking_lot::MutexGuard<'_, Buckets> {
        self.spending.work().buckets.lock()
    }

    fn settle_after(&self, delay: Duration) {
        let spending = Arc::clone(&self.spending);
        tokio::spawn(async move {
            tokio::time::sleep(delay).await;
            // If this empty charge is shed, others are queued, and their batch reports the debts.
            let _ = spending.submit(Charge::new()).await;
        });
    }
}

fn failures_of(source: Source) -> Key {
    Key { budget: Budget::FailedAuth, owner: source.0 }
}

fn hash(token: &Token) -> u128 {
    u128::from_le_bytes(blake3::hash(token.secret().as_bytes()).as_bytes().as_chunks().0[0])
}

impl From<Shortage> for Refusal {
    fn from(Shortage { budget, wait }: Shortage) -> Self {
        let (name, what) = budget.names();
        METRICS.refused(name);
        Self::rate_limited(format!("rate limit reached: too many {what}"), wait)
    }
}

#[cfg(test)]
mod tests;
