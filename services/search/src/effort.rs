//! Tells quick reads from slow ones, before the slow part runs.
//!
//! A read declares each step's cost as it learns it. It is first tried among other requests with a
//! small allowance; if that runs out, it starts over where it holds up no one.

use commonplace_types::Error;

/// The most effort of a read that runs in a batch. Efforts are rough nanoseconds, and decide where a
/// read runs, never what it answers.
const QUICK_READ_NANOS: usize = 600_000;
/// The cost of sending a byte, which also keeps a quick answer under 100 KB.
pub(crate) const PER_BYTE_SENT: usize = 6;
/// The cost of scanning a byte of text for words or blocks.
pub(crate) const PER_BYTE_SCANNED: usize = 3;
/// The cost of looking up a concept and writing its row or id.
pub(crate) const PER_CONCEPT: usize = 400;

/// How much a read may still do.
pub(crate) struct Effort {
    spent: usize,
    allowed: usize,
}

/// Why a read gave no answer.
#[derive(Debug)]
pub(crate) enum Halt {
    Refused(Error),
    /// It needs more effort than it was allowed.
    Slow,
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Halt::Refused(error)
    }
}

impl Effort {
    pub(crate) fn quick() -> Self {
        Effort { spent: 0, allowed: QUICK_READ_NANOS }
    }

    pub(crate) fn unlimited() -> Self {
        Effort { spent: 0, allowed: usize::MAX }
    }

    /// Declares work on `count` things that cost `each`.
    pub(crate) fn spend(&mut self, count: usize, each: usize) -> Result<(), Halt> {
        self.spent = self.spent.saturating_add(count.saturating_mul(each));
        if self.spent > self.allowed { Err(Halt::Slow) } else { Ok(()) }
    }

    /// Declares work that may be as large as the tenant.
    pub(crate) fn spend_unbounded(&mut self) -> Result<(), Halt> {
        self.spend(1, usize::MAX)
    }

    pub(crate) fn spent(&self) -> usize {
        self.spent.min(self.allowed)
    }
}
