//! Keeps long computations off the threads that serve other requests.

use std::thread;

use tokio::{runtime::Handle, task::block_in_place};

/// Text of this size takes about a millisecond to compile and index.
const HEAVY_BYTES: usize = 64 << 10;

/// Whether work on `bytes` of text is too long to do among other requests.
pub fn is_heavy(bytes: usize) -> bool {
    bytes >= HEAVY_BYTES
}

/// Runs `work`, whose cost is like that of processing `bytes` of text. If that is long, the
/// runtime's other tasks move to another thread meanwhile; if not, it saves the hand-over.
pub fn offload<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    if is_heavy(bytes) { block_in_place(work) } else { work() }
}

/// Like [`offload`], and awaits `other`. If `work` is long, the two go on at once.
pub async fn offload_beside<F: Future>(
    bytes: usize,
    work: impl FnOnce() + Send,
    other: F,
) -> F::Output {
    if !is_heavy(bytes) {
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
