//! The replicas of one service, and the choice among them.

use std::{cmp::Reverse, net::SocketAddr, sync::Arc};

use commonplace_types::{Error, Reason, Result};
use parking_lot::RwLock;
use smallvec::SmallVec;

use crate::{
    affinity::Affinity,
    connection::{Connection, Effect, Health},
};

const MAX_ATTEMPTS: usize = 3;

/// What a caller keeps for each replica of a service: its gRPC clients and batchers.
pub trait Client: Send + Sync + 'static {
    /// The label of the service in logs and metrics.
    const NAME: &'static str;
    /// Its name in the gRPC health protocol.
    const SERVICE: &'static str;
    /// What a new replica's client needs besides its connection.
    type Settings: Send + Sync + 'static;

    /// The client of a replica that was just found.
    fn new(connection: &Arc<Connection>, settings: &Self::Settings) -> Self;
}

/// One process of a service.
pub struct Replica<C> {
    pub connection: Arc<Connection>,
    pub client: C,
    pub(crate) address: SocketAddr,
}

/// The replicas that a service's names stand for just now.
pub struct Pool<C> {
    pub(crate) replicas: RwLock<Vec<Arc<Replica<C>>>>,
}

impl<C: Client> Pool<C> {
    /// Whether any replica is serving.
    pub fn is_live(&self) -> bool {
        self.replicas.read().iter().any(|replica| replica.connection.health() == Health::Serving)
    }

    /// Whether affinity can make a difference.
    pub fn has_choice(&self) -> bool {
        self.replicas.read().len() > 1
    }

    /// Makes `attempt` on the best replica, and on the next while it fails in a way that makes
    /// another try safe. It never waits between tries, so an outage is reported at once.
    pub async fn call<T, F: Future<Output = Result<T>>>(
        &self,
        affinity: Affinity,
        effect: Effect,
        attempt: impl Fn(Arc<Replica<C>>) -> F,
    ) -> Result<T> {
        let mut tried = SmallVec::<SocketAddr, MAX_ATTEMPTS>::new();
        let mut failure: Option<Error> = None;
        while tried.len() < MAX_ATTEMPTS
            && let Some(replica) = self.choose(affinity, &tried)
        {
            tried.push(replica.address);
            let error = match attempt(replica).await {
                Ok(answer) => return Ok(answer),
                Err(error) => error,
            };
            match error.reason() {
                Reason::IndeterminateCommit if effect == Effect::KeyedWrite => {
                    failure = Some(error)
                }
                // The first failure stands: a write that may have landed is still in doubt.
                Reason::Unavailable => failure = failure.or(Some(error)),
                // Passing the load on would spread an overload, and the tenant, to other replicas.
                Reason::Overloaded => return Err(failure.unwrap_or(error)),
                // These errors precede the idempotency check, so an earlier attempt stays in doubt.
                Reason::Unauthenticated | Reason::Forbidden | Reason::Internal => {
                    let doubt = failure.filter(|it| it.reason() == Reason::IndeterminateCommit);
                    return Err(doubt.unwrap_or(error));
                }
                _ => return Err(error),
            }
        }
        Err(failure.unwrap_or_else(Self::empty))
    }

    /// The best replica, for a call that cannot be made twice.
    pub fn pick(&self, affinity: Affinity) -> Result<Arc<Replica<C>>> {
        self.choose(affinity, &[]).ok_or_else(Self::empty)
    }

    /// The first `count` replicas that are serving, in the order that `affinity` prefers them.
    pub fn serving(&self, affinity: Affinity, count: usize) -> Vec<Arc<Replica<C>>> {
        let mut tried = Vec::new();
        let next = || self.choose(affinity, &tried).inspect(|it| tried.push(it.address));
        let ranked =
            std::iter::from_fn(next).take_while(|it| it.connection.health() == Health::Serving);
        ranked.take(count).collect()
    }

    fn empty() -> Error {
        Error::unavailable(format_args!("no {} replica has been found", C::NAME))
    }

    /// Rendezvous hashing among the healthiest: when a replica comes or goes, only the keys that
    /// rank it first move.
    fn choose(&self, affinity: Affinity, tried: &[SocketAddr]) -> Option<Arc<Replica<C>>> {
        let replicas = self.replicas.read();
        if let ([only], []) = (replicas.as_slice(), tried) {
            return Some(Arc::clone(only));
        }
        let (key, spread) = match affinity {
            Affinity::Any => (rand::random(), 1),
            Affinity::Tenant { key, spread } => (key, spread),
        };
        let mut ranked: SmallVec<_, 16> = replicas
            .iter()
            .filter(|replica| !tried.contains(&replica.address))
            .map(|replica| {
                (
                    replica.connection.health(),
                    Reverse(Affinity::key((key, replica.address))),
                    replica,
                )
            })
            .collect();
        ranked.sort_unstable_by_key(|&(health, score, _)| (health, score));
        let best = ranked.first()?.0;
        let equals = ranked.iter().take(spread).take_while(|(health, ..)| *health == best).count();
        Some(Arc::clone(ranked[rand::random_range(0..equals)].2))
    }
}

#[cfg(test)]
mod tests;
