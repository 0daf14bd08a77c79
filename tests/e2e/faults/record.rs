//! What clients asked and saw, and what was there at the end.

use std::{fmt, ops::Range};

/// When an operation began and ended, on one counter that all clients share.
pub(super) type Span = Range<u64>;

#[derive(Clone, Default)]
pub(super) struct Record {
    /// A write's place here is its number, which it leaves in its text and commit message.
    pub(super) writes: Vec<Write>,
    pub(super) reads: Vec<Read>,
    /// The revisions that each watcher was given.
    pub(super) feeds: Vec<Vec<String>>,
    pub(super) engrams: Vec<Engram>,
    pub(super) engram_reads: Vec<EngramRead>,
    /// Requests that got no answer, or a 503.
    pub(super) failed: usize,

    /// At the end: each revision, oldest first, and the write that made it.
    pub(super) history: Vec<(String, usize)>,
    /// At the end: the writes whose lines are in the journal.
    pub(super) journal: Vec<usize>,
}

#[derive(Clone)]
pub(super) struct Write {
    pub(super) span: Span,
    pub(super) target: Target,
    pub(super) outcome: Outcome,
}

#[derive(Clone, Copy)]
pub(super) enum Target {
    /// Both documents of a pair, if they still hold what write `replaces` left.
    Pair { pair: usize, replaces: usize },
    /// One more line in the journal, with no precondition to stop a second try from adding another.
    Journal,
    /// The first write, which makes all the documents.
    Everything,
}

#[derive(Clone, PartialEq)]
pub(super) enum Outcome {
    Committed { revision: String },
    Refused,
    Unknown,
}

#[derive(Clone)]
pub(super) struct Read {
    pub(super) span: Span,
    pub(super) route: &'static str,
    pub(super) revision: String,
    pub(super) pair: usize,
    /// The write whose text each document of the pair showed.
    pub(super) saw: [Option<usize>; 2],
}

#[derive(Clone, Default)]
pub(super) struct Engram {
    /// Its id, and when that was acknowledged.
    pub(super) acknowledged: Option<(String, u64)>,
    /// When its removal was first tried.
    pub(super) removal_began: Option<u64>,
    /// When its removal was acknowledged.
    pub(super) removed: Option<u64>,
    /// At the end: the ids of the rows that hold its text.
    pub(super) stored: Vec<String>,
}

#[derive(Clone)]
pub(super) struct EngramRead {
    pub(super) span: Span,
    pub(super) engram: usize,
    pub(super) shown: bool,
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ended = |outcome| self.writes.iter().filter(|write| write.outcome == outcome).count();
        let removed = self.engrams.iter().filter(|engram| engram.removed.is_some()).count();
        write!(f, "{} writes ({} commits, ", self.writes.len(), self.history.len())?;
        write!(f, "{} refused, {} unknown), ", ended(Outcome::Refused), ended(Outcome::Unknown))?;
        write!(
            f,
            "{} reads, {} engrams ({removed} removed), ",
            self.reads.len(),
            self.engrams.len()
        )?;
        write!(f, "{} engram reads, {} failed requests", self.engram_reads.len(), self.failed)
    }
}
