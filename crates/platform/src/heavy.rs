//! Keeps long computations off the threads that serve other requests.

/// Text of this size takes about a millisecond to compile and index.
const HEAVY_BYTES: usize = 64 << 10;

/// Whether work on `bytes` of text is too long to do among other requests.
pub fn is_heavy(bytes: usize) -> bool {
    bytes >= HEAVY_BYTES
}

/// Runs `work`, whose cost is like that of processing `bytes` of text. If that is long, the
/// runtime's other tasks move to another thread meanwhile; if not, it saves the hand-over.
pub fn heavy<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    if is_heavy(bytes) { tokio::task::block_in_place(work) } else { work() }
}
