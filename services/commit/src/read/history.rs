//! Pages of a tenant's revisions, or of one document's.

use commonplace_catalog::Address;
use commonplace_models::{Head, RevisionId, rows::QUICK};
use commonplace_postgres::Query;
use commonplace_proto::v1;
use commonplace_runtime::{
    Error, Result,
    time::{from_micros, to_proto},
};
use sqlx::{PgExecutor, PgPool, Row};

use crate::{limits, wire};

const REVISIONS: &str = "
    SELECT id, parent, snapshot, (extract(epoch FROM created) * 1000000)::bigint, concepts,
           (SELECT bundles FROM bundle_lists WHERE tenant = $1 AND seq <= revisions.seq
            ORDER BY seq DESC LIMIT 1),
           author, message, changes
    FROM revisions WHERE tenant = $1 AND seq = ANY ($2) ORDER BY seq";

/// Which of the spellings `$2` is a document's now or, failing that, was one's before.
const SPELLING: &str = "
    SELECT place FROM unnest($2::text[]) WITH ORDINALITY AS spelling (address, place)
    ORDER BY (SELECT true FROM documents WHERE tenant = $1 AND address = spelling.address),
             (SELECT true FROM changes
              WHERE tenant || '/' || address = $1 || '/' || spelling.address LIMIT 1),
             place
    LIMIT 1";

/// `address` in the Unicode normal form under which the log knows its document.
pub(crate) async fn logged_spelling(
    database: impl PgExecutor<'_>,
    tenant: &str,
    address: &Address,
) -> Result<Address> {
    let mut spellings: Vec<_> = address.spellings().collect();
    if spellings.len() == 1 {
        return Ok(address.clone());
    }
    let place = sqlx::query_scalar(SPELLING).bind(tenant);
    let place = place.bind(spellings.iter().map(Address::as_str).collect::<Vec<_>>());
    let place: i64 = place.fetch_one(database).within("postgres spelling", QUICK).await?;
    Ok(spellings.swap_remove(place as usize - 1))
}

/// One revision as it is stored.
pub(super) struct Logged {
    pub(super) id: RevisionId,
    pub(super) parent: RevisionId,
    pub(super) changes: u32,
    pub(super) shown: v1::Revision,
}

/// Those of the revisions numbered `seqs` that are in the log, oldest first.
pub(super) async fn revisions(pool: &PgPool, tenant: &str, seqs: Vec<i64>) -> Result<Vec<Logged>> {
    let rows = sqlx::query(REVISIONS).bind(tenant).bind(seqs).fetch_all(pool);
    let rows = rows.within("postgres revisions", QUICK).await?;
    let logged = rows.iter().map(|row| {
        let [id, parent] = [0, 1].map(|column| RevisionId::from(row.get::<[u8; 32], _>(column)));
        let shown = v1::Revision {
            revision: id.to_string(),
            parent: (parent.seq() > 0).then(|| parent.to_string()),
            snapshot: hex::encode(row.get::<&[u8], _>(2)),
            created: Some(to_proto(from_micros(row.get(3)))),
            concepts: row.get::<i32, _>(4).cast_unsigned(),
            bundles: row.get::<Option<_>, _>(5).unwrap_or_default(),
            author: row.get(6),
            message: row.get(7),
        };
        Logged { id, parent, changes: row.get::<i32, _>(8).cast_unsigned(), shown }
    });
    Ok(logged.collect())
}

pub(crate) async fn history(
    pool: &PgPool,
    head: &Head,
    request: v1::ListHistoryRequest,
) -> Result<v1::ListHistoryResponse> {
    let limit = limits::page(request.limit, 20, 100)?;
    let mut newest = head.revision.seq();
    if let Some(cursor) = &request.before {
        let cursor = RevisionId::parse("before", cursor)
            .map_err(|_| Error::invalid("before must be the next of an earlier page"))?;
        newest = newest.min(cursor.seq() - 1);
    }

    // One more than the page, to learn whether there is a next.
    let seqs = match (&request.bundle, &request.path) {
        (None, None) => (1..=newest).rev().take(limit + 1).collect(),
        (Some(bundle), Some(path)) => {
            let address = wire::address("", bundle, path)?;
            let address = logged_spelling(pool, &head.tenant, &address).await?;
            let seqs = sqlx::query_scalar(
                "SELECT seq FROM changes WHERE tenant || '/' || address = $1 || '/' || $2 AND seq <= $3
                 ORDER BY seq DESC LIMIT $4",
            );
            let seqs = seqs.bind(&*head.tenant).bind(address.as_str()).bind(newest);
            let seqs = seqs.bind(limit as i64 + 1).fetch_all(pool);
            seqs.within("postgres document history", QUICK).await?
        }
        _ => return Err(Error::invalid("bundle and path must be given together")),
    };
    let logged = revisions(pool, &head.tenant, seqs).await?;
    let more = logged.len() > limit;
    let revisions: Vec<_> = logged.into_iter().rev().take(limit).map(|it| it.shown).collect();
    let next = revisions.last().filter(|_| more).map(|last| last.revision.clone());
    Ok(v1::ListHistoryResponse { revision: head.revision.to_string(), revisions, next })
}
