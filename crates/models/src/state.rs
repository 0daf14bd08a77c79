//! A model together with the revision that it shows.

use std::{ops::Deref, time::Instant};

use commonplace_store::LogPosition;
use commonplace_types::RevisionId;
use jiff::Timestamp;
use tokio::sync::OwnedRwLockReadGuard;

use crate::cache::PastKey;

/// A model and where it stands.
#[derive(Default)]
pub(crate) struct State<M> {
    pub(crate) model: M,
    /// `None` until loaded, and while the model is being changed: a failure or panic halfway
    /// leaves it to be loaded afresh.
    pub(crate) position: Option<LogPosition>,
    /// When the last query that brought it to the head began.
    pub(crate) confirmed_at: Option<Instant>,
    /// Documents that a past model lacks because their text was erased.
    pub(crate) redacted: usize,
}

impl<M> State<M> {
    /// Whether the model may answer a request whose head check began at `checked_at`, and found `head`.
    ///
    /// A larger counter proves nothing, since the database may have been restored meanwhile.
    pub(crate) fn is_fresh(&self, head: RevisionId, checked_at: Instant) -> bool {
        self.position.is_some_and(|at| at.revision == head || self.confirmed_at > Some(checked_at))
    }

    /// Gives the model to change. It counts as not loaded until it is given a position again.
    pub(crate) fn begin_change(&mut self) -> &mut M {
        self.position = None;
        &mut self.model
    }
}

impl<M: Default + Send + 'static> State<M> {
    /// Empties the model. It is freed on another thread, as that may take long.
    pub(crate) fn clear(&mut self) {
        let old = std::mem::take(self.begin_change());
        tokio::task::spawn_blocking(|| drop(old));
    }
}

/// A model at one revision, which stays there while the view lives. Commits to the tenant wait for
/// it, so never hold one while waiting on a client.
pub struct View<M> {
    pub(crate) state: OwnedRwLockReadGuard<State<M>>,
    pub(crate) position: LogPosition,
    pub(crate) time: Timestamp,
    /// Which past model it is of, if not of the present one.
    pub(crate) past: Option<PastKey>,
}

impl<M> View<M> {
    /// The revision that it shows.
    pub fn revision(&self) -> RevisionId {
        self.position.revision
    }

    /// The time by which staleness is judged: the head check's, or a past revision's own.
    pub fn time(&self) -> Timestamp {
        self.time
    }

    /// How many documents it lacks because their text was erased.
    pub fn redacted(&self) -> u32 {
        self.state.redacted as u32
    }
}

impl<M> Deref for View<M> {
    type Target = M;

    fn deref(&self) -> &M {
        &self.state.model
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_model_that_differs_from_the_head_is_fresh_only_if_confirmed_after_the_head_check() {
        let revision = |seq| RevisionId::new([1; 32], seq);
        let (checked_at, second) =
            (Instant::now() + Duration::from_secs(1), Duration::from_secs(1));
        let position = Some(LogPosition { revision: revision(5), ..LogPosition::ABSENT });
        let mut state =
            State::<()> { position, confirmed_at: Some(checked_at - second), ..State::default() };
        let fresh_for =
            |state: &State<()>| [4, 5, 6].map(|it| state.is_fresh(revision(it), checked_at));
        assert_eq!(fresh_for(&state), [false, true, false]);
        state.confirmed_at = Some(checked_at + second);
        assert_eq!(fresh_for(&state), [true; 3]);
        state.begin_change();
        assert_eq!(fresh_for(&state), [false; 3]);
    }
}
