//! The change feed. It reads the log, so it has no gaps; commit events only wake it sooner.

use std::{pin::pin, sync::Arc, time::Duration};

use commonplace_models::CommitEvent;
use commonplace_proto::v1;
use commonplace_runtime::{Capacity, PerKey, Reservation, Shutdown, cores};
use commonplace_store::{Authenticator, Head};
use commonplace_types::{Result, RevisionId};
use futures_util::{Stream, StreamExt, stream};
use parking_lot::Mutex;
use tokio::{
    sync::watch,
    time::{Instant, sleep_until, timeout},
};

use super::{
    ReadResources,
    feed_pages::{Page, RecentPages},
};

/// The cursor before a tenant's first commit.
const START: &str = "start";
/// One tenant may have half of these.
const MAX_WATCHERS: usize = 8192;
/// How often the head and the token are checked when no event comes.
const POLL_INTERVAL: Duration = Duration::from_secs(1);
const HEARTBEAT: Duration = Duration::from_secs(15);
/// For each core, a tenant's watchers get a page this often, and later by so much for each commit in it. That
/// is a few times what they cost here and in a gateway, which leaves most of the time to other tenants.
const TIME_PER_PAGE: Duration = Duration::from_micros(600);
const TIME_PER_COMMIT: Duration = Duration::from_micros(100);
/// How far the watchers may run ahead of that pace, so that a few of them never wait.
const BURST: Duration = Duration::from_millis(10);

/// All the watchers of this replica.
pub(crate) struct Watchers {
    resources: Arc<ReadResources>,
    authenticator: Authenticator,
    shutdown: Shutdown,
    audiences: PerKey<Audience>,
    capacity: Capacity,
    cores: u32,
}

/// What the watchers of one tenant share.
struct Audience {
    commits: watch::Sender<()>,
    pages: RecentPages,
    /// When the pages given out so far are due at the tenant's pace.
    due: Mutex<Instant>,
}

impl Audience {
    /// Takes `time` of the tenant's pace, and gives when that starts.
    fn take(&self, time: Duration) -> Instant {
        let mut due = self.due.lock();
        let start = Instant::now().max(*due);
        *due = start + time;
        start - BURST
    }
}

impl Watchers {
    pub(crate) fn new(
        resources: Arc<ReadResources>,
        authenticator: Authenticator,
        shutdown: Shutdown,
    ) -> Arc<Self> {
        let (audiences, capacity) = (PerKey::default(), Capacity::new("watchers", MAX_WATCHERS));
        Arc::new(Self {
            resources,
            authenticator,
            shutdown,
            audiences,
            capacity,
            cores: cores() as u32,
        })
    }

    /// Wakes a tenant's watchers for each of its commits.
    pub(crate) async fn follow(self: Arc<Self>, events: impl Stream<Item = CommitEvent>) {
        let mut events = pin!(events);
        while let Some(event) = events.next().await {
            if let Some(audience) = self.audiences.get(&event.tenant) {
                audience.commits.send_replace(());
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
        let audience = self.audiences.get_or_make(&head.tenant, || {
            let (commits, pages) = Default::default();
            Arc::new(Audience { commits, pages, due: Mutex::new(Instant::now()) })
        });
        let mut watcher = Watcher {
            watchers: Arc::clone(self),
            _reservation: self.capacity.share_of(&head.tenant).reserve(1)?,
            commits: audience.commits.subscribe(),
            audience,
            head,
            cursor,
            page: None,
            sent: 0,
        };
        // A commit may have come between the head check and the subscription.
        watcher.commits.mark_changed();
        let first = watcher.heartbeat();
        // Before the stream begins, so that a bad `after` fails the call itself.
        if watcher.is_behind() {
            watcher.page = Some(Page::read(&self.resources, &watcher.head, cursor).await?);
        }

        let later = stream::try_unfold(watcher, async |mut watcher| {
            watcher.next().await.map(|message| Some((message, watcher)))
        });
        let messages = stream::iter([Ok(first)]).chain(later);
        Ok(messages.take_until(self.shutdown.closing.clone().cancelled_owned()))
    }
}

struct Watcher {
    watchers: Arc<Watchers>,
    audience: Arc<Audience>,
    /// From the latest check of its token.
    head: Arc<Head>,
    /// The last revision that it was sent; `None` before the first.
    cursor: Option<RevisionId>,
    /// Until all of it has been sent.
    page: Option<Arc<Page>>,
    /// How much of the page it was sent.
    sent: usize,
    commits: watch::Receiver<()>,
    _reservation: Reservation,
}

impl Watcher {
    async fn next(&mut self) -> Result<v1::WatchResponse> {
        let began = Instant::now();
        loop {
            if let Some((revision, message)) =
                self.page.as_ref().and_then(|it| it.commits.get(self.sent))
            {
                (self.cursor, self.sent) = (Some(*revision), self.sent + 1);
                return Ok(message.clone());
            }
            (self.page, self.sent) = (None, 0);
            if began.elapsed() >= HEARTBEAT {
                return Ok(self.heartbeat());
            }
            let Watchers { resources, authenticator, cores, .. } = &*self.watchers;
            if self.is_behind() || timeout(POLL_INTERVAL, self.commits.changed()).await.is_ok() {
                let start = self.audience.take(TIME_PER_PAGE / *cores);
                if start > Instant::now() {
                    sleep_until(start).await;
                }
            }
            self.commits.mark_unchanged();
            self.head = authenticator.readmit(&self.head).await?;
            if self.is_behind() {
                let page = self.audience.pages.get(resources, &self.head, self.cursor).await?;
                self.audience.take(TIME_PER_COMMIT * page.commits.len() as u32 / *cores);
                self.page = Some(page);
            }
        }
    }

    fn is_behind(&self) -> bool {
        self.cursor != self.head.revision.committed()
    }

    fn heartbeat(&self) -> v1::WatchResponse {
        let cursor = self.cursor.map_or(START.into(), |cursor| cursor.to_string());
        v1::WatchResponse { cursor, ..v1::WatchResponse::default() }
    }
}
