//! The change feed. It reads the log, so it has no gaps; commit events only wake it sooner.

use std::{collections::VecDeque, pin::pin, sync::Arc, time::Duration};

use commonplace_models::CommitEvent;
use commonplace_proto::v1;
use commonplace_runtime::{Capacity, PerKey, Reservation, Shutdown};
use commonplace_store::{
    Authenticator, Head, PgPool,
    changes::{self, Subject},
    history,
};
use commonplace_types::{Error, Result, RevisionId};
use futures_util::{Stream, StreamExt, stream};
use tokio::{
    sync::watch,
    time::{Instant, timeout},
};

use crate::wire;

/// The cursor before a tenant's first commit.
const START: &str = "start";
const MAX_WATCHERS: usize = 4096;
/// How often the head and the token are checked when no event comes.
const POLL_INTERVAL: Duration = Duration::from_secs(1);
const HEARTBEAT: Duration = Duration::from_secs(15);
/// A watcher holds at most this many commits, and about this many changes, that it has not read.
const COMMITS_PER_PAGE: usize = 64;
const CHANGES_PER_PAGE: u32 = 1000;

/// All the watchers of this replica.
pub(crate) struct Watchers {
    pool: PgPool,
    authenticator: Authenticator,
    shutdown: Shutdown,
    notifiers: PerKey<watch::Sender<()>>,
    capacity: Capacity,
}

impl Watchers {
    pub(crate) fn new(pool: PgPool, authenticator: Authenticator, shutdown: Shutdown) -> Arc<Self> {
        let capacity = Capacity::new("watchers", MAX_WATCHERS);
        Arc::new(Self { pool, authenticator, shutdown, notifiers: PerKey::default(), capacity })
    }

    /// Wakes a tenant's watchers for each of its commits.
    pub(crate) async fn follow(self: Arc<Self>, events: impl Stream<Item = CommitEvent>) {
        let mut events = pin!(events);
        while let Some(event) = events.next().await {
            if let Some(notifier) = self.notifiers.get(&event.tenant) {
                notifier.send_replace(());
            }
        }
    }

    /// Every commit after `after`. The log is read only as fast as the stream is.
    pub(crate) async fn watch(
        self: &Arc<Self>,
        head: Arc<Head>,
        after: Option<&str>,
    ) -> Result<impl Stream<Item = Result<v1::WatchResponse>> + use<>> {
        let cursor = match after {
            None => head.revision.committed(),
            Some(START) => None,
            Some(after) => Some(RevisionId::parse("after", after)?),
        };
        let notifier =
            self.notifiers.get_or_make(&head.tenant, || Arc::new(watch::Sender::new(())));
        let mut watcher = Watcher {
            watchers: Arc::clone(self),
            admitted: Arc::clone(&head),
            cursor,
            unread: VecDeque::new(),
            wakeups: notifier.subscribe(),
            _notifier: notifier,
            _reservation: self.capacity.reserve(1)?,
        };
        watcher.unread.push_back(watcher.heartbeat());
        // Before the stream begins, so that a bad `after` fails the call itself.
        watcher.read_up_to(head.revision).await?;

        let messages = stream::try_unfold(watcher, async |mut watcher| {
            watcher.next().await.map(|message| Some((message, watcher)))
        });
        Ok(messages.take_until(self.shutdown.closing.clone().cancelled_owned()))
    }
}

struct Watcher {
    watchers: Arc<Watchers>,
    admitted: Arc<Head>,
    /// The last revision that was read from the log; `None` before the first.
    cursor: Option<RevisionId>,
    unread: VecDeque<v1::WatchResponse>,
    wakeups: watch::Receiver<()>,
    _notifier: Arc<watch::Sender<()>>,
    _reservation: Reservation,
}

impl Watcher {
    async fn next(&mut self) -> Result<v1::WatchResponse> {
        let began = Instant::now();
        loop {
            if let Some(message) = self.unread.pop_front() {
                return Ok(message);
            }
            self.wakeups.mark_unchanged();
            let head = self.watchers.authenticator.readmit(&self.admitted).await?;
            self.read_up_to(head.revision).await?;
            if self.unread.is_empty() {
                if began.elapsed() >= HEARTBEAT {
                    return Ok(self.heartbeat());
                }
                let _ = timeout(POLL_INTERVAL, self.wakeups.changed()).await;
            }
        }
    }

    fn heartbeat(&self) -> v1::WatchResponse {
        let cursor = self.cursor.map_or(START.into(), |cursor| cursor.to_string());
        v1::WatchResponse { cursor, ..v1::WatchResponse::default() }
    }

    /// Reads the next page of commits, unless the cursor is at `head`.
    async fn read_up_to(&mut self, head: RevisionId) -> Result<()> {
        if self.cursor == head.committed() {
            return Ok(());
        }
        let (pool, tenant) = (&self.watchers.pool, &self.admitted.tenant);
        let first = self.cursor.map_or(0, RevisionId::seq) + 1;
        let numbers: Vec<_> = (first..=head.seq()).take(COMMITS_PER_PAGE).collect();
        let mut commits = history::revisions(pool, tenant, &numbers).await?;
        let mut change_count = 0;
        commits.retain(|commit| {
            let fits = change_count < CHANGES_PER_PAGE;
            change_count = change_count.saturating_add(commit.change_count);
            fits
        });
        let numbers: Vec<_> = commits.iter().map(|commit| commit.id.seq()).collect();
        let changes =
            changes::made_by(pool, tenant, &numbers, Subject::All, CHANGES_PER_PAGE).await?;

        let follows = commits.first().is_some_and(|next| match self.cursor {
            Some(cursor) => next.parent == cursor,
            None => next.id.seq() == 1,
        });
        // A prune between the two queries would have taken changes away.
        let expected: u32 = commits.iter().map(|it| it.change_count.min(CHANGES_PER_PAGE)).sum();
        if !follows || changes.len() != expected as usize {
            let cause = match self.cursor {
                Some(_) => "history does not continue from that revision",
                None => "the start of history was pruned",
            };
            return Err(Error::conflict(format!("{cause}: read afresh, then watch from there")));
        }
        let mut changes = changes.iter().peekable();
        for commit in commits {
            let mut versions = Vec::new();
            while let Some(logged) = changes.next_if(|it| it.revision_number == commit.id.seq()) {
                versions.push(wire::version(&logged.change.address, logged.change.after));
            }
            self.cursor = Some(commit.id);
            self.unread.push_back(v1::WatchResponse {
                cursor: commit.id.to_string(),
                change_count: commit.change_count,
                changes: versions,
                commit: Some(wire::revision(commit)),
            });
        }
        Ok(())
    }
}
