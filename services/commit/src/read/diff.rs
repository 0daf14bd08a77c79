//! Pages of the differences between two revisions.

use commonplace_proto::v1;
use commonplace_runtime::{Cost, offload};
use commonplace_store::{
    Head, PgPool,
    history::{self, require_revision},
    texts,
};
use commonplace_types::{Address, DocumentHash, Error, Result, RevisionId, TenantName};

use super::patch::unified;
use crate::limits;

/// A page ends once the texts that it compares come to this.
const TEXT_BYTES_PER_PAGE: usize = 2 << 20;
/// Comparing two texts can take this many times as long as reading them.
const PASSES_TO_COMPARE: usize = 8;

/// A document that differs. A hash is `None` where it does not exist.
struct DifferingDocument {
    address: Address,
    before: Option<DocumentHash>,
    after: Option<DocumentHash>,
}

pub(crate) async fn diff(
    pool: &PgPool,
    head: &Head,
    request: v1::DiffRequest,
) -> Result<v1::DiffResponse> {
    let limit = limits::page(request.limit, 100, 1000)?;
    let from = RevisionId::parse("from", &request.from)?;
    let (to, mut cursor) = match (&request.after, &request.to) {
        (Some(cursor), _) => parse_cursor(cursor)
            .map(|(to, address)| (to, Some(address)))
            .ok_or_else(|| Error::invalid_field("after", "must be the next of an earlier page"))?,
        (None, Some(to)) => (RevisionId::parse("to", to)?, None),
        (None, None) => (head.revision, None),
    };
    let tenant = &head.tenant;
    // The range comes from the caller, so it is checked before it is walked.
    require_revision(pool, tenant, from).await?;
    require_revision(pool, tenant, to).await?;

    let page = loop {
        let page = next_page(pool, tenant, [from, to], &mut cursor, limit).await?;
        if !page.is_empty() || cursor.is_none() {
            break page;
        }
    };
    let old: Vec<_> = page.iter().filter_map(|document| document.before).collect();
    let new: Vec<_> = page.iter().filter_map(|document| document.after).collect();
    let old = texts::fetch(pool, tenant, &old, Some(from)).await?;
    let new = texts::fetch(pool, tenant, &new, Some(to)).await?;
    // A prune in the meantime would have made it look as if less had changed.
    require_revision(pool, tenant, if from.seq() < to.seq() { from } else { to }).await?;

    let bytes: usize = old.iter().chain(&new).flatten().map(String::len).sum();
    let changes = offload(Cost::text(bytes * PASSES_TO_COMPARE), || differences(page, old, new));
    let next = cursor.map(|address| format!("{to}{}", hex::encode(address.as_str())));
    Ok(v1::DiffResponse { revision: to.to_string(), changes, next })
}

/// A cursor is the revision `to`, followed by the hex of the address to go on after.
fn parse_cursor(cursor: &str) -> Option<(RevisionId, Address)> {
    let (to, address) = cursor.split_at_checked(64)?;
    let address = String::from_utf8(hex::decode(address).ok()?).ok()?;
    Some((RevisionId::parse("after", to).ok()?, address.parse().ok()?))
}

/// The documents after `cursor` that differ. It moves `cursor` on, or clears it at the end. A page
/// may be empty before that, if its documents were all changed and changed back.
async fn next_page(
    pool: &PgPool,
    tenant: &TenantName,
    [from, to]: [RevisionId; 2],
    cursor: &mut Option<Address>,
    limit: usize,
) -> Result<Vec<DifferingDocument>> {
    let is_backwards = from.seq() > to.seq();
    let range = if is_backwards { [to, from] } else { [from, to] };
    let touched = history::touched_between(pool, tenant, range, cursor.as_ref(), limit + 1).await?;

    let (mut page, mut bytes) = (Vec::new(), 0);
    for (index, document) in touched.into_iter().enumerate() {
        if index == limit || bytes >= TEXT_BYTES_PER_PAGE {
            return Ok(page);
        }
        *cursor = Some(document.address.clone());
        if document.older != document.newer {
            let (older, newer) = (document.older, document.newer);
            let (before, after) = if is_backwards { (newer, older) } else { (older, newer) };
            bytes += document.bytes;
            page.push(DifferingDocument { address: document.address, before, after });
        }
    }
    *cursor = None;
    Ok(page)
}

/// `old` and `new` hold the text of each hash of their side, or `None` for one that was erased.
fn differences(
    page: Vec<DifferingDocument>,
    old: Vec<Option<String>>,
    new: Vec<Option<String>>,
) -> Vec<v1::Difference> {
    let (mut old, mut new) = (old.into_iter(), new.into_iter());
    let difference = |DifferingDocument { address, before, after }| {
        let (old, new) = (before.and_then(|_| old.next()?), after.and_then(|_| new.next()?));
        let redacted = old.is_some() != before.is_some() || new.is_some() != after.is_some();
        v1::Difference {
            bundle: address.bundle().into(),
            path: address.path().into(),
            before: before.map(|hash| hash.to_string()),
            after: after.map(|hash| hash.to_string()),
            patch: (!redacted).then(|| unified(&address, old.as_deref(), new.as_deref())),
            redacted,
        }
    };
    page.into_iter().map(difference).collect()
}
