//! Finds the revisions of a tenant's log by time, author and the documents that they changed.

use std::ops::RangeInclusive;

use commonplace_postgres::{Time, TimeLimit};
use commonplace_types::{Result, RevisionId, TenantName};
use jiff::Timestamp;
use sqlx::PgPool;

use crate::{
    changes::{Subject, former_columns},
    pool::{QUICK_TIMEOUT, TEXT_TIMEOUT},
};

/// Whether the column `author` goes by the name `$5`, as `is_author` decides, or `$5` is null.
macro_rules! by_author {
    () => {
        "($5::text IS NULL OR author = $5 OR $5 = ANY (regexp_match(author, '^(.*) \\((.*)\\)$')))"
    };
}

/// The last `limit` of the revisions with these `numbers` that changed `subject`, and are by `author`.
pub async fn newest(
    pool: &PgPool,
    tenant: &TenantName,
    numbers: RangeInclusive<i64>,
    (subject, author): (Subject<'_>, Option<&str>),
    limit: usize,
) -> Result<Vec<i64>> {
    const OF_TENANT: &str = concat!(
        "SELECT seq FROM revisions WHERE tenant = $1 AND seq BETWEEN $2 AND $3 AND ",
        by_author!(),
        " AND ($6::text[] IS NULL OR (
              SELECT true FROM changes
              WHERE tenant = $1 AND seq = revisions.seq AND address >= $6[1] AND address < ($7::text[])[1] LIMIT 1
          ))
          ORDER BY seq DESC LIMIT $4"
    );
    const OF_DOCUMENT: &str = concat!(
        "SELECT DISTINCT seq FROM unnest($6::text[], $7::bigint[]) AS former (former_address, last_seq),
         LATERAL (
             SELECT seq FROM changes
             WHERE tenant || '/' || address = $1 || '/' || former_address
               AND seq BETWEEN $2 AND least($3, last_seq)
               AND (SELECT ",
        by_author!(),
        " FROM revisions WHERE tenant = $1 AND seq = changes.seq)
             ORDER BY seq DESC LIMIT $4
         ) change ORDER BY seq DESC LIMIT $4"
    );
    let query = |sql| {
        let query = sqlx::query_scalar(sql).bind(tenant.as_str());
        query.bind(*numbers.start()).bind(*numbers.end()).bind(limit as i64).bind(author)
    };
    let query = match subject {
        Subject::All if author.is_none() => return Ok(numbers.rev().take(limit).collect()),
        Subject::Document(former) => {
            let (addresses, last_numbers) = former_columns(former);
            query(OF_DOCUMENT).bind(addresses).bind(last_numbers)
        }
        Subject::All | Subject::Bundle(_) => {
            let (firsts, beyonds) =
                matches!(subject, Subject::Bundle(_)).then(|| subject.ranges()).unzip();
            query(OF_TENANT).bind(firsts).bind(beyonds)
        }
    };
    query.fetch_all(pool).within("postgres find revisions", TEXT_TIMEOUT).await
}

/// The number of the first revision that was committed at `time` or later. It follows that of `head` if
/// there is none.
pub async fn first_from(
    pool: &PgPool,
    tenant: &TenantName,
    head: RevisionId,
    time: Timestamp,
) -> Result<i64> {
    // Times never go back along the log, so this is a binary search, and needs no index on them.
    const FIRST: &str = "
        WITH RECURSIVE bounds (low, high) AS (
            SELECT coalesce((SELECT min(seq) FROM revisions WHERE tenant = $1), 1), $2::bigint + 1
            UNION ALL
            SELECT CASE WHEN created >= $3 THEN low ELSE seq + 1 END,
                   CASE WHEN created >= $3 THEN seq ELSE high END
            FROM bounds, LATERAL (
                SELECT seq, created FROM revisions WHERE tenant = $1 AND seq = (low + high) / 2 LIMIT 1
            ) middle WHERE low < high
        )
        SELECT max(low) FROM bounds";
    let first = sqlx::query_scalar(FIRST).bind(tenant.as_str()).bind(head.seq());
    let first = first.bind(Time(time.max(Timestamp::UNIX_EPOCH))).fetch_one(pool);
    first.within("postgres revision by time", QUICK_TIMEOUT).await
}
