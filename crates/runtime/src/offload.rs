//! Keeps long computations from holding up the other requests on their thread.

use std::{iter::Sum, num::NonZero, ops::Add, thread};

use tokio::{runtime::Handle, task::block_in_place};

/// Text of this size takes about a millisecond to compile and index.
const LARGE_BYTES: usize = 64 << 10;
/// Handling a document takes about as long as this much text, however short it is.
const BYTES_PER_DOCUMENT: usize = 512;

/// How long a computation takes, stated as what it handles. The rates are kept here alone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cost(usize);

impl Cost {
    /// For work that may be as large as a tenant.
    pub const UNBOUNDED: Self = Self(usize::MAX);

    /// One pass over this much text.
    pub const fn text(bytes: usize) -> Self {
        Self(bytes)
    }

    /// Handling this many documents, apart from their text.
    pub const fn documents(count: usize) -> Self {
        Self(count.saturating_mul(BYTES_PER_DOCUMENT))
    }

    /// Whether the work is too long to do among other requests.
    pub fn is_large(self) -> bool {
        self.0 >= LARGE_BYTES
    }

    /// The amount of text that costs as much.
    pub fn as_bytes(self) -> usize {
        self.0
    }
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), Self::add)
    }
}

/// How many cores this process may use.
pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get)
}

/// Runs `work`. If its `cost` is large, the runtime's other tasks move to another thread meanwhile.
/// Small work is not worth that hand-over.
pub fn offload<T>(cost: Cost, work: impl FnOnce() -> T) -> T {
    if cost.is_large() { block_in_place(work) } else { work() }
}

/// Like [`offload`], and awaits `other`. If `work` is large, the two go on at the same time.
pub async fn offload_beside<F: Future>(
    cost: Cost,
    work: impl FnOnce() + Send,
    other: F,
) -> F::Output {
    if !cost.is_large() {
        work();
        return other.await;
    }
    block_in_place(|| {
        thread::scope(|scope| {
            scope.spawn(work);
            Handle::current().block_on(other)
        })
    })
}
