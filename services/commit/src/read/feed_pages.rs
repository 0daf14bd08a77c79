//! Reads a tenant's log for its watchers. Those at the same cursor share one read.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use commonplace_proto::v1;
use commonplace_store::{
    PgPool,
    changes::{self, Subject},
    history,
};
use commonplace_types::{Error, Result, RevisionId, TenantName};
use tokio::{sync::Mutex, time::Instant};

use crate::wire;

/// A page holds at most this many commits, and about this many changes.
const COMMITS_PER_PAGE: usize = 64;
const CHANGES_PER_PAGE: u32 = 1000;
const REMEMBERED_PAGES: usize = 16;
/// After this a page is read again, since a prune or a restore may have taken its commits away.
const PAGE_LIFETIME: Duration = Duration::from_secs(5);

/// Consecutive commits, at least one, each with its message.
pub(super) type Page = Arc<[(RevisionId, v1::WatchResponse)]>;

/// The pages that were read last, each with the cursor that it follows.
#[derive(Default)]
pub(super) struct RecentPages(Mutex<VecDeque<(Option<RevisionId>, Instant, Page)>>);

impl RecentPages {
    /// Like [`read`], but the page may be one that another watcher has read. One is read at a time.
    pub(super) async fn get(
        &self,
        pool: &PgPool,
        tenant: &TenantName,
        cursor: Option<RevisionId>,
        head: RevisionId,
    ) -> Result<Page> {
        let mut pages = self.0.lock().await;
        pages.retain(|(_, read_at, _)| read_at.elapsed() < PAGE_LIFETIME);
        let is_within_head =
            |page: &Page| page.iter().all(|(revision, _)| revision.seq() <= head.seq());
        if let Some((.., page)) =
            pages.iter().find(|(after, _, page)| *after == cursor && is_within_head(page))
        {
            return Ok(Arc::clone(page));
        }
        let page = read(pool, tenant, cursor, head).await?;
        pages.truncate(REMEMBERED_PAGES - 1);
        pages.push_front((cursor, Instant::now(), Arc::clone(&page)));
        Ok(page)
    }
}

/// The commits that follow `cursor`, which must not be `head`.
pub(super) async fn read(
    pool: &PgPool,
    tenant: &TenantName,
    cursor: Option<RevisionId>,
    head: RevisionId,
) -> Result<Page> {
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
