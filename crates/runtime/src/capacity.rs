//! Bounds on what is in flight, which shed rather than queue.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use bytes::Bytes;
use commonplace_types::{Error, Result};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{PerKey, metrics::METRICS};

/// A fixed amount of something that requests hold while they run: calls, streams or bytes.
#[derive(Clone)]
pub struct Capacity {
    what: &'static str,
    free: Arc<Semaphore>,
    held_by_owner: Arc<PerKey<AtomicUsize>>,
    /// Whose [share](Self::share_of) this is.
    owner: Option<Box<str>>,
}

/// A part of a [`Capacity`], given back on drop.
#[must_use]
pub struct Reservation {
    permit: OwnedSemaphorePermit,
    /// All that its owner holds.
    held: Option<Arc<AtomicUsize>>,
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if let Some(held) = &self.held {
            held.fetch_sub(self.permit.num_permits(), Relaxed);
        }
    }
}

impl Reservation {
    /// `content` as bytes that keep this reservation until the last of them is dropped.
    pub fn keep_for(self: Arc<Self>, content: impl AsRef<[u8]> + Send + 'static) -> Bytes {
        struct Held<C> {
            content: C,
            _reservation: Arc<Reservation>,
        }
        impl<C: AsRef<[u8]>> AsRef<[u8]> for Held<C> {
            fn as_ref(&self) -> &[u8] {
                self.content.as_ref()
            }
        }
        Bytes::from_owner(Held { content, _reservation: self })
    }
}

impl Capacity {
    /// A capacity of `size` of `what`, which names it in refusals and metrics.
    pub fn new(what: &'static str, size: usize) -> Self {
        let free = Arc::new(Semaphore::new(size));
        Self { what, free, held_by_owner: Arc::default(), owner: None }
    }

    /// The same capacity as `owner`, a tenant or a token, may use it.
    ///
    /// An owner that holds some gets more only while it leaves at least as much as it holds. So one
    /// owner can take half, a second half of the rest, and there is always room for a newcomer.
    pub fn share_of(&self, owner: &str) -> Self {
        Self { owner: Some(owner.into()), ..self.clone() }
    }

    /// Takes `amount` now, or refuses as overloaded.
    pub fn reserve(&self, amount: usize) -> Result<Reservation> {
        self.try_reserve(amount).ok_or_else(|| {
            METRICS.refused(self.what);
            Error::overloaded(format!("too many {}: retry shortly", self.what))
        })
    }

    fn try_reserve(&self, amount: usize) -> Option<Reservation> {
        let permit = Arc::clone(&self.free).try_acquire_many_owned(amount.try_into().ok()?).ok()?;
        let held = self.owner.as_ref().map(|it| self.held_by_owner.get_or_make(it, Arc::default));
        let before = held.as_ref().map_or(0, |held| held.fetch_add(amount, Relaxed));
        let reservation = Reservation { permit, held };
        (before == 0 || before + amount <= self.free.available_permits()).then_some(reservation)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_greedy_owner_gets_half_of_what_is_left_until_it_gives_some_back() {
        let capacity = Capacity::new("things", 64);
        let take_all =
            |owner| Vec::from_iter(std::iter::from_fn(|| capacity.share_of(owner).reserve(1).ok()));
        let mut held = ["a", "b", "c"].map(take_all);
        assert_eq!(held.each_ref().map(Vec::len), [32, 16, 8]);
        held[0].clear();
        assert_eq!(take_all("a").len(), 20);
        assert!(capacity.share_of("d").reserve(40).is_ok());
        assert!(capacity.share_of("d").reserve(41).is_err());
    }
}
