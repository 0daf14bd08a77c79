//! Reads a tenant's log for its watchers. Those at the same cursor share one read.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use commonplace_proto::v1;
use commonplace_runtime::Reservation;
use commonplace_store::{
    Head, PgPool,
    changes::{self, Subject},
    history,
};
use commonplace_types::{Error, Result, RevisionId, TenantName};
use prost::Message;
use tokio::{sync::Mutex, time::Instant};

use super::ReadResources;
use crate::wire;

/// A page holds at most this many commits, and about this many changes.
const COMMITS_PER_PAGE: usize = 64;
const CHANGES_PER_PAGE: u32 = 1000;
const REMEMBERED_PAGES: usize = 16;
/// After this a page is read again, since a prune or a restore may have taken its commits away.
const PAGE_LIFETIME: Duration = Duration::from_secs(5);

/// Consecutive commits, at least one, each with its message.
pub(super) struct Page {
    pub(super) commits: Vec<(RevisionId, v1::WatchResponse)>,
    /// The tenant's incarnation, and the cursor that the page follows.
    start: (Option<i64>, Option<RevisionId>),
    read_at: Instant,
    _reservation: Option<Arc<Reservation>>,
}

/// The pages that were read last for one tenant.
#[derive(Default)]
pub(super) struct RecentPages(Mutex<VecDeque<Arc<Page>>>);

impl RecentPages {
    /// Like [`Page::read`], but the page may be one that another watcher has read.
    pub(super) async fn get(
        &self,
        resources: &ReadResources,
        head: &Head,
        cursor: Option<RevisionId>,
    ) -> Result<Arc<Page>> {
        let mut pages = self.0.lock().await;
        pages.retain(|page| page.read_at.elapsed() < PAGE_LIFETIME);
        let fits = |page: &&Arc<Page>| {
            let is_within_head = page.commits.iter().all(|(id, _)| id.seq() <= head.revision.seq());
            page.start == (head.incarnation, cursor) && is_within_head
        };
        if let Some(page) = pages.iter().find(fits) {
            return Ok(Arc::clone(page));
        }
        let page = Page::read(resources, head, cursor).await?;
        pages.truncate(REMEMBERED_PAGES - 1);
        pages.push_front(Arc::clone(&page));
        Ok(page)
    }
}

impl Page {
    /// The commits that follow `cursor`, which must not be at `head`. They count among the tenant's answers.
    pub(super) async fn read(
        resources: &ReadResources,
        head: &Head,
        cursor: Option<RevisionId>,
    ) -> Result<Arc<Self>> {
        let _turn = resources.queries.take(&head.tenant).await?;
        let commits = commits_after(&resources.pool, &head.tenant, cursor, head.revision).await?;
        // A message takes about twice its encoding in memory.
        let bytes = commits.iter().map(|(_, message)| 2 * message.encoded_len()).sum();
        let _reservation = resources.responses.reserve(&head.tenant, bytes)?;
        Ok(Arc::new(Self {
            commits,
            start: (head.incarnation, cursor),
            read_at: Instant::now(),
            _reservation,
        }))
    }
}

async fn commits_after(
    pool: &PgPool,
    tenant: &TenantName,
    cursor: Option<RevisionId>,
    head: RevisionId,
) -> Result<Vec<(RevisionId, v1::WatchResponse)>> {
    let first = cursor.map_or(0, RevisionId::seq) + 1;
    let numbers: Vec<_> = (first..=head.seq()).take(COMMITS_PER_PAGE).collect();
    let mut commits = history::revisions(pool, tenant, &numbers).await?;
    let mut change_count = 0;
    commits.retain(|commit| {
        let fits = change_count < CHANGES_PER_PAGE;
        change_count = change_count.saturating_add(commit.change_count);
        fits
    });
    let numbers: Vec<_> = commits.iter().map(|commit| commit.id.seq()).collect();
    let changes = changes::made_by(pool, tenant, &numbers, Subject::All, CHANGES_PER_PAGE).await?;

    let follows = commits.first().is_some_and(|next| match cursor {
        Some(cursor) => next.parent == cursor,
        None => next.id.seq() == 1,
    });
    // A prune between the two queries would have taken changes away.
    let expected: u32 = commits.iter().map(|it| it.change_count.min(CHANGES_PER_PAGE)).sum();
    if !follows || changes.len() != expected as usize {
        let cause = match cursor {
            Some(_) => "history does not continue from that revision",
            None => "the start of history was pruned",
        };
        return Err(Error::conflict(format!("{cause}: read afresh, then watch from there")));
    }
    let mut changes = changes.iter().peekable();
    let message = |commit: history::Revision| {
        let (id, change_count, mut versions) = (commit.id, commit.change_count, Vec::new());
        while let Some(logged) = changes.next_if(|it| it.revision_number == id.seq()) {
            versions.push(wire::version(&logged.change.address, logged.change.after));
        }
        let (cursor, commit) = (id.to_string(), Some(wire::revision(commit)));
        (id, v1::WatchResponse { cursor, change_count, changes: versions, commit })
    };
    Ok(commits.into_iter().map(message).collect())
}
