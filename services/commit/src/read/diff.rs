//! Pages of the differences between two revisions.

use commonplace_catalog::{Address, DocumentHash};
use commonplace_models::{Head, RevisionId, find_revision, rows};
use commonplace_postgres::Query;
use commonplace_proto::v1;
use commonplace_runtime::{Error, Result, offload};
use sqlx::{PgPool, Row};

use super::patch::unified;
use crate::{limits, texts};

/// A page ends once the texts that it compares come to this.
const TEXT_PER_PAGE: usize = 2 << 20;

/// The first `$5` addresses after `$4` that were changed in the range, each with its hash at both
/// ends and their length. It takes at most a page from each revision, so paging through a large
/// import does not read all of it for every page.
const CHANGED: &str = "
    SELECT address, older, newer,
           (SELECT coalesce(sum(octet_length(content)), 0) FROM texts
            WHERE tenant = $1 AND hash = ANY (ARRAY[older, newer]))
    FROM (
        SELECT address,
               (SELECT before FROM changes
                WHERE tenant || '/' || address = $1 || '/' || page.address AND seq > $2
                ORDER BY seq LIMIT 1) AS older,
               (SELECT after FROM changes
                WHERE tenant || '/' || address = $1 || '/' || page.address AND seq <= $3
                ORDER BY seq DESC LIMIT 1) AS newer
        FROM (
            SELECT DISTINCT touched.address
            FROM generate_series($2 + 1, $3) AS revision, LATERAL (
                SELECT address FROM changes WHERE tenant = $1 AND seq = revision AND address > $4
                ORDER BY address LIMIT $5
            ) touched
            ORDER BY address LIMIT $5
        ) page OFFSET 0
    ) ends";

/// A document that differs, with its hashes at `from` and `to`.
type Differing = (Address, [Option<DocumentHash>; 2]);

pub(crate) async fn diff(
    pool: &PgPool,
    head: &Head,
    request: v1::DiffRequest,
) -> Result<v1::DiffResponse> {
    let limit = limits::page(request.limit, 100, 1000)?;
    let from = RevisionId::parse("from", &request.from)?;
    let (to, after) = match (&request.after, &request.to) {
        (Some(cursor), _) => parse_cursor(cursor)
            .ok_or_else(|| Error::invalid("after must be the next of an earlier page"))?,
        (None, Some(to)) => (RevisionId::parse("to", to)?, String::new()),
        (None, None) => (head.revision, String::new()),
    };
    let tenant = &*head.tenant;
    // The range comes from the caller, so it is checked before it is walked.
    find_revision(pool, tenant, from).await?;
    find_revision(pool, tenant, to).await?;

    let (mut page, mut next) = (Vec::new(), Some(after));
    while page.is_empty()
        && let Some(after) = next
    {
        (page, next) = differing(pool, tenant, [from, to], after, limit).await?;
    }
    let hashes = |side: usize| page.iter().filter_map(|it| it.1[side]).collect::<Vec<_>>();
    let old = texts::fetch(pool, tenant, hashes(0), from.seq()).await?;
    let new = texts::fetch(pool, tenant, hashes(1), to.seq()).await?;
    // A prune in the meantime would have made it look as if less had changed.
    find_revision(pool, tenant, if from.seq() < to.seq() { from } else { to }).await?;

    // Comparing can take far longer than reading, even for short texts.
    let cost = old.iter().chain(&new).flatten().map(|text| text.len() * 8).sum();
    let changes = offload(cost, || differences(page, old, new));
    let next = next.map(|address| format!("{to}{}", hex::encode(address)));
    Ok(v1::DiffResponse { revision: to.to_string(), changes, next })
}

fn parse_cursor(cursor: &str) -> Option<(RevisionId, String)> {
    let (to, address) = cursor.split_at_checked(64)?;
    let address = String::from_utf8(hex::decode(address).ok()?).ok()?;
    rows::address(&address).ok()?;
    Some((RevisionId::parse("after", to).ok()?, address))
}

/// A page of documents that differ, and the address to go on after. It may be empty, if they were
/// all changed and changed back.
async fn differing(
    pool: &PgPool,
    tenant: &str,
    [from, to]: [RevisionId; 2],
    after: String,
    limit: usize,
) -> Result<(Vec<Differing>, Option<String>)> {
    let (older, newer) = (from.seq().min(to.seq()), from.seq().max(to.seq()));
    let changed = sqlx::query(CHANGED).bind(tenant).bind(older).bind(newer).bind(after);
    let changed = changed.bind(limit as i64 + 1).fetch_all(pool);
    let changed = changed.within("postgres diff", texts::LIMIT).await?;

    let (mut page, mut bytes) = (Vec::new(), 0);
    for (index, row) in changed.iter().enumerate() {
        if index == limit || bytes >= TEXT_PER_PAGE {
            return Ok((page, Some(changed[index - 1].get(0))));
        }
        let mut hashes = [rows::hash(row, 1), rows::hash(row, 2)];
        if from.seq() > to.seq() {
            hashes.reverse();
        }
        if hashes[0] != hashes[1] {
            bytes += row.get::<i64, _>(3) as usize;
            page.push((rows::address(row.get(0))?, hashes));
        }
    }
    Ok((page, None))
}

/// `old` and `new` hold the text of each hash of their side, or `None` for one that was erased.
fn differences(
    page: Vec<Differing>,
    old: Vec<Option<String>>,
    new: Vec<Option<String>>,
) -> Vec<v1::Difference> {
    let (mut old, mut new) = (old.into_iter(), new.into_iter());
    let difference = |(address, [before, after]): Differing| {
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
