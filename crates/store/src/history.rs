//! Reads of a tenant's log: its revisions, and what they changed.
//!
//! A revision's *number* is the counter in its id, and the column `seq`.

use commonplace_postgres::{Time, TimeLimit, classify};
use commonplace_types::{
    Address, DocumentHash, Error, Result, RevisionId, RevisionPrefix, TenantName,
    table::LISTED_BUNDLES,
};
use futures_util::TryStreamExt;
use jiff::Timestamp;
use sqlx::{PgConnection, PgExecutor, PgPool, Row, postgres::PgRow};

use crate::{
    pool::{QUICK_TIMEOUT, TEXT_TIMEOUT},
    row::Columns,
};

/// One entry of the log.
pub struct Revision {
    pub id: RevisionId,
    pub parent: RevisionId,
    pub created: Timestamp,
    pub author: String,
    pub message: Option<String>,
    pub snapshot: [u8; 32],
    pub concepts: u32,
    pub bundles: BundleList,
    /// How many documents it changed.
    pub change_count: u32,
}

/// A tenant's [first few](LISTED_BUNDLES) bundles, and how many more it has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BundleList {
    pub first: Vec<String>,
    pub more: u32,
}

/// When `revision` was committed. It is a conflict if the tenant's history does not hold it.
pub async fn require_revision(
    database: impl PgExecutor<'_>,
    tenant: &TenantName,
    revision: RevisionId,
) -> Result<Timestamp> {
    let created = sqlx::query_scalar(
        "SELECT created FROM revisions WHERE tenant = $1 AND seq = $2 AND id = $3",
    )
    .bind(tenant.as_str())
    .bind(revision.seq())
    .bind(revision.as_bytes())
    .fetch_optional(database);
    let created: Option<Time> = created.within("postgres revision", QUICK_TIMEOUT).await?;
    created.map(|time| time.0).ok_or_else(not_in_history)
}

fn not_in_history() -> Error {
    Error::conflict("the revision is not in this tenant's history: read the history again")
}

/// The one revision whose id starts with `prefix`, which is the request's `field`.
pub async fn resolve_prefix(
    pool: &PgPool,
    tenant: &TenantName,
    field: &str,
    prefix: RevisionPrefix,
) -> Result<RevisionId> {
    // The tenant is tested outside the subquery, so that the planner has only the index on ids to choose.
    const STARTING_WITH: &str = "
        SELECT id FROM (
            SELECT tenant, id FROM revisions
            WHERE substring(id FOR 4) BETWEEN substring($2::bytea FOR 4) AND substring($3::bytea FOR 4) OFFSET 0
        ) near WHERE tenant = $1 AND id BETWEEN $2 AND $3 LIMIT 5";
    let ids = sqlx::query_scalar::<_, [u8; 32]>(STARTING_WITH).bind(tenant.as_str());
    let ids = ids.bind(prefix.lowest.as_bytes()).bind(prefix.highest.as_bytes()).fetch_all(pool);
    match &ids.within("postgres revision prefix", QUICK_TIMEOUT).await?[..] {
        [] => Err(not_in_history()),
        &[only] => Ok(only.into()),
        several => {
            let starts: Vec<_> =
                several.iter().map(|&id| RevisionId::from(id).to_string()).collect();
            Err(Error::invalid_field(field, format_args!("could be any of {}", starts.join(", "))))
        }
    }
}

/// Those of the revisions with these `numbers` that are in the log, oldest first.
pub async fn revisions(
    database: impl PgExecutor<'_>,
    tenant: &TenantName,
    numbers: &[i64],
) -> Result<Vec<Revision>> {
    const REVISIONS: &str = "
        SELECT id, parent, created, author, message, snapshot, concepts, changes, list.*
        FROM unnest($2::bigint[]) AS number,
            LATERAL (SELECT * FROM revisions WHERE tenant = $1 AND seq = number LIMIT 1) revisions
        LEFT JOIN LATERAL (
            SELECT bundles[:$3], more + greatest(cardinality(bundles) - $3, 0) AS more FROM first_bundles
            WHERE tenant = $1 AND seq <= revisions.seq ORDER BY seq DESC LIMIT 1
        ) list ON true
        ORDER BY seq";
    let rows = sqlx::query(REVISIONS).bind(tenant.as_str()).bind(numbers);
    let rows = rows.bind(LISTED_BUNDLES as i32).fetch_all(database);
    let revision = |row: &PgRow| Revision {
        id: row.get::<[u8; 32], _>("id").into(),
        parent: row.get::<[u8; 32], _>("parent").into(),
        created: row.time("created"),
        author: row.get("author"),
        message: row.get("message"),
        snapshot: row.get("snapshot"),
        concepts: row.get::<i32, _>("concepts").cast_unsigned(),
        bundles: BundleList {
            first: row.get::<Option<_>, _>("bundles").unwrap_or_default(),
            more: row.get::<Option<i32>, _>("more").unwrap_or(0).cast_unsigned(),
        },
        change_count: row.get::<i32, _>("changes").cast_unsigned(),
    };
    Ok(rows.within("postgres revisions", QUICK_TIMEOUT).await?.iter().map(revision).collect())
}

/// The newest `limit` revisions whose message `matches`.
///
/// The test runs here and not in SQL, because Postgres may log the parameters of a statement.
pub async fn find_messages(
    connection: &mut PgConnection,
    tenant: &TenantName,
    matches: impl Fn(&str) -> bool,
    limit: usize,
) -> Result<Vec<RevisionId>> {
    let all = sqlx::query(
        "SELECT id, message FROM revisions WHERE tenant = $1 AND message IS NOT NULL ORDER BY seq DESC",
    );
    let (mut all, mut found) = (all.bind(tenant.as_str()).fetch(connection), Vec::new());
    while let Some(row) = all.try_next().await.map_err(classify)? {
        if found.len() < limit && matches(row.get("message")) {
            found.extend(row.revision("id"));
        }
    }
    Ok(found)
}

/// A document that was changed between two revisions. It may have been changed back.
pub struct TouchedDocument {
    pub address: Address,
    /// Its hash at the older revision, if it existed.
    pub older: Option<DocumentHash>,
    /// Its hash at the newer revision, if it existed.
    pub newer: Option<DocumentHash>,
    /// The length of both texts together.
    pub bytes: usize,
}

/// The first `limit` documents, by address and after `after`, that were changed between two revisions.
pub async fn touched_between(
    pool: &PgPool,
    tenant: &TenantName,
    [older, newer]: [RevisionId; 2],
    after: Option<&Address>,
    limit: usize,
) -> Result<Vec<TouchedDocument>> {
    // This takes at most a page of addresses from each revision, so that paging through a large
    // import does not read all of it for every page.
    const TOUCHED: &str = "
        SELECT address, older, newer,
               (SELECT coalesce(sum(length), 0) FROM unnest(ARRAY[older, newer]) hash, read_text($1, hash)) AS bytes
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
    let rows = sqlx::query(TOUCHED)
        .bind(tenant.as_str())
        .bind(older.seq())
        .bind(newer.seq())
        .bind(after.map_or("", Address::as_str))
        .bind(limit as i64)
        .fetch_all(pool);
    let touched = |row: &PgRow| {
        Ok(TouchedDocument {
            address: row.address("address")?,
            older: row.hash("older"),
            newer: row.hash("newer"),
            bytes: row.get::<i64, _>("bytes") as usize,
        })
    };
    rows.within("postgres diff", TEXT_TIMEOUT).await?.iter().map(touched).collect()
}
