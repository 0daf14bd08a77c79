//! Pages of a tenant's revisions, or of one document's.

use commonplace_proto::{convert::revision_field, v1};
use commonplace_store::{Head, PgPool, documents::logged_spelling, history};
use commonplace_types::{Address, Error, Result, RevisionId};

use crate::{limits, wire};

pub(crate) async fn history(
    pool: &PgPool,
    head: &Head,
    request: v1::ListHistoryRequest,
) -> Result<v1::ListHistoryResponse> {
    let limit = limits::page(request.limit, 20, 100)?;
    let mut newest = head.revision.seq();
    if let Some(cursor) = &request.before {
        let cursor = RevisionId::parse("before", cursor)
            .map_err(|_| Error::invalid_field("before", "must be the next of an earlier page"))?;
        newest = newest.min(cursor.seq() - 1);
    }

    // One more than the page, to learn whether there is a next.
    let numbers = match (&request.bundle, &request.path) {
        (None, None) => (1..=newest).rev().take(limit + 1).collect(),
        (Some(bundle), Some(path)) => {
            let address = logged_spelling(pool, &head.tenant, &Address::new(bundle, path)?).await?;
            history::numbers_changing(pool, &head.tenant, &address, newest, limit + 1).await?
        }
        _ => return Err(Error::invalid("bundle and path must be given together")),
    };
    let found = history::revisions(pool, &head.tenant, &numbers).await?;
    let has_more = found.len() > limit;
    let revisions: Vec<_> = found.into_iter().rev().take(limit).map(wire::revision).collect();
    let next = revisions.last().filter(|_| has_more).map(|last| last.revision.clone());
    Ok(v1::ListHistoryResponse { revision: revision_field(head.revision), revisions, next })
}
