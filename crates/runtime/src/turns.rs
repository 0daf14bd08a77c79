//! Shares something that only a few can use at once, such as cores or connections, among tenants.

use std::sync::Arc;

use commonplace_types::{Error, Result};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{Capacity, PerKey, Reservation};

/// A tenant's work first queues among its own. So however much one tenant has waiting, only a little of it is
/// ahead of another's.
pub struct Turns {
    waiting: Capacity,
    running: Arc<Semaphore>,
    running_by_tenant: PerKey<Semaphore>,
    running_for_each: usize,
}

/// The right to run, given back on drop.
#[must_use]
pub struct Turn {
    _held: (OwnedSemaphorePermit, OwnedSemaphorePermit, Reservation),
}

impl Turns {
    /// Lets `running` of `what` run at once, and half of those for one tenant. Past `waiting`, it refuses.
    pub fn new(what: &'static str, running: usize, waiting: usize) -> Self {
        Self {
            waiting: Capacity::new(what, waiting),
            running: Arc::new(Semaphore::new(running)),
            running_by_tenant: PerKey::default(),
            running_for_each: running.div_ceil(2),
        }
    }

    /// Waits for a turn of `tenant`, or refuses as overloaded.
    pub async fn take(&self, tenant: &str) -> Result<Turn> {
        let reservation = self.waiting.share_of(tenant).reserve(1)?;
        let own = self
            .running_by_tenant
            .get_or_make(tenant, || Semaphore::new(self.running_for_each).into());
        let own = own.acquire_owned().await.map_err(Error::internal)?;
        let shared = Arc::clone(&self.running).acquire_owned().await.map_err(Error::internal)?;
        Ok(Turn { _held: (shared, own, reservation) })
    }
}

#[cfg(test)]
mod tests {
    use futures_util::{FutureExt, future::join_all};

    use super::*;

    #[tokio::test]
    async fn a_tenant_with_a_long_queue_is_only_one_turn_ahead_of_another() {
        let (turns, order) = (Turns::new("jobs", 1, 100), parking_lot::Mutex::new(String::new()));
        let job = async |tenant| {
            let _turn = turns.take(tenant).await.unwrap();
            tokio::task::yield_now().await;
            order.lock().push_str(tenant);
        };
        join_all(["a", "a", "a", "a", "b", "b"].map(job)).await;
        assert_eq!(*order.lock(), "ababaa");

        let turns = Turns::new("jobs", 2, 4);
        let (_running, mut waiting) = (turns.take("a").await, Box::pin(turns.take("a")));
        assert!((&mut waiting).now_or_never().is_none());
        assert!(turns.take("a").await.is_err() && turns.take("b").await.is_ok());
    }
}
