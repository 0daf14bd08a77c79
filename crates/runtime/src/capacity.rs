//! Bounds on what is in flight, which shed rather than queue.

use std::sync::Arc;

use bytes::Bytes;
use commonplace_types::{Error, Result};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::metrics::METRICS;

/// A fixed amount of something that requests hold while they run: calls, streams or bytes.
#[derive(Clone)]
pub struct Capacity {
    what: &'static str,
    free: Arc<Semaphore>,
}

/// A part of a [`Capacity`], given back on drop.
#[must_use]
pub struct Reservation(#[expect(dead_code, reason = "held for its drop")] OwnedSemaphorePermit);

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
        Self { what, free: Arc::new(Semaphore::new(size)) }
    }

    /// Takes `amount` now, or refuses as overloaded.
    pub fn reserve(&self, amount: usize) -> Result<Reservation> {
        let amount = u32::try_from(amount).unwrap_or(u32::MAX);
        Arc::clone(&self.free).try_acquire_many_owned(amount).map(Reservation).map_err(|_| {
            METRICS.refused(self.what);
            Error::overloaded(format!("too many {}: retry shortly", self.what))
        })
    }
}
