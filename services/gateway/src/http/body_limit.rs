//! The sizes of bodies.

use std::time::Duration;

/// Bodies up to this size are bounded by the number of connections, and so need no reservation.
pub(crate) const SMALL_BODY_BYTES: usize = 32 << 10;

/// What a route accepts.
#[derive(Clone, Copy)]
pub(crate) struct BodyLimit {
    pub bytes: usize,
    /// For the whole body, so that a trickle cannot hold a connection.
    pub deadline: Duration,
}
