//! Pages of a tenant's revisions, narrowed by time, author, bundle or document.

use std::ops::RangeInclusive;

use commonplace_proto::{convert::revision_field, v1};
use commonplace_store::{
    Head, PgPool,
    changes::{self, Subject},
    documents::{logged_bundle, logged_spelling},
    find_revisions, history,
};
use commonplace_types::{Address, Error, Result, RevisionId, RevisionPrefix, TimeRange};

use crate::{limits, wire};

const CHANGES_PER_REVISION: u32 = 20;

pub(crate) async fn history(
    pool: &PgPool,
    head: &Head,
    request: v1::ListHistoryRequest,
) -> Result<v1::ListHistoryResponse> {
    let (tenant, limit) = (&head.tenant, limits::page(request.limit, 20, 100)?);
    if request.author.as_ref().is_some_and(|name| name.contains(char::is_control)) {
        return Err(Error::invalid_field("author", "must not hold a control character"));
    }
    let (bundle, former);
    let subject = match (&request.bundle, &request.path) {
        (None, None) => Subject::All,
        (Some(name), None) => {
            Address::check_bundle(name)?;
            bundle = logged_bundle(pool, tenant, name).await?;
            Subject::Bundle(&bundle)
        }
        (Some(bundle), Some(path)) => {
            let address = logged_spelling(pool, tenant, &Address::new(bundle, path)?).await?;
            former = changes::former_addresses(pool, tenant, &address, head.revision).await?;
            Subject::Document(&former)
        }
        (None, Some(_)) => return Err(Error::invalid_field("bundle", "is required with path")),
    };

    // One more than the page, to learn whether there is a next.
    let (range, wanted) =
        (range(pool, head, &request).await?, (subject, request.author.as_deref()));
    let numbers = find_revisions::newest(pool, tenant, range, wanted, limit + 1).await?;
    let found = history::revisions(pool, tenant, &numbers).await?;
    let has_more = found.len() > limit;
    let found: Vec<_> = found.into_iter().rev().take(limit).collect();

    let numbers: Vec<_> = found.iter().map(|revision| revision.id.seq()).collect();
    let changes = changes::made_by(pool, tenant, &numbers, subject, CHANGES_PER_REVISION).await?;
    let with_changes = |revision: history::Revision| {
        let own = changes.iter().filter(|it| it.revision_number == revision.id.seq());
        let changes = own.map(|it| wire::changed_path(&it.change)).collect();
        v1::Revision { changes, change_count: revision.change_count, ..wire::revision(revision) }
    };
    let revisions: Vec<_> = found.into_iter().map(with_changes).collect();
    let next = revisions.last().filter(|_| has_more).map(|last| last.revision.clone());
    Ok(v1::ListHistoryResponse { revision: revision_field(head.revision), revisions, next })
}

/// The numbers of the revisions that the request's cursor, times and revisions leave.
async fn range(
    pool: &PgPool,
    head: &Head,
    request: &v1::ListHistoryRequest,
) -> Result<RangeInclusive<i64>> {
    let (mut oldest, mut newest) = (1, head.revision.seq());
    let number_of = async |field, text| {
        let prefix = RevisionPrefix::parse(field, text)?;
        history::resolve_prefix(pool, &head.tenant, field, prefix).await.map(RevisionId::seq)
    };
    let mut since = request.since.as_deref();
    if let Some(revision) = since.take_if(|since| names_revision(since)) {
        oldest = number_of("since", revision).await? + 1;
    }
    let times = TimeRange::parse(since, request.until.as_deref(), head.now)?;
    if let Some(start) = times.start {
        oldest = find_revisions::first_from(pool, &head.tenant, head.revision, start).await?;
    }
    if let Some(end) = times.end {
        newest = find_revisions::first_from(pool, &head.tenant, head.revision, end).await? - 1;
    }
    if let Some(revision) = &request.revision {
        let only = number_of("revision", revision).await?;
        (oldest, newest) = (oldest.max(only), newest.min(only));
    }
    if let Some(cursor) = &request.before {
        let cursor = RevisionId::parse("before", cursor)
            .map_err(|_| Error::invalid_field("before", "must be the next of an earlier page"))?;
        newest = newest.min(cursor.seq() - 1);
    }
    Ok(oldest..=newest)
}

/// A span of days, such as `365d`, could also be the start of a revision. It is taken for a span.
fn names_revision(since: &str) -> bool {
    let is_days =
        since.len() <= 4 && since.strip_suffix('d').is_some_and(|it| it.parse::<u32>().is_ok());
    RevisionPrefix::parse("since", since).is_ok() && !is_days
}
