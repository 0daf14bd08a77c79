//! Checks that what is stored of a tenant is whole and agrees with itself.

use commonplace_postgres::{TimeLimit, classify};
use commonplace_types::{DocumentHash, DocumentHasher, Result, RevisionId, TenantName};
use futures_util::TryStreamExt;
use sqlx::{PgConnection, PgPool, PgTransaction, Row, postgres::PgRow};

use crate::{
    chain::{DocumentChange, revision_id},
    pool::{BULK_TIMEOUT, QUICK_TIMEOUT},
    row::{Columns, parse_address},
    texts::{self, Base, shown_past_versions},
};

/// Gives a line for every hash that would keep the other checks from reading its row.
const MALFORMED: &str = "
    SELECT 'revision number ' || seq || ' holds a hash of the wrong length' FROM (
        SELECT seq FROM revisions
        WHERE tenant = $1 AND 32 <> ANY (ARRAY[length(id), length(parent), length(digest), length(snapshot)])
        UNION SELECT seq FROM changes WHERE tenant = $1 AND 32 <> ANY (ARRAY[length(before), length(after)])
    ) malformed
    UNION ALL SELECT 'a text is stored under a hash of the wrong length' FROM stored_texts
    WHERE tenant = $1 AND 32 <> ANY (ARRAY[length(hash), length(base)])
    LIMIT 100";

/// Each gives a line for every fault of one kind.
const CHECKS: [&str; 4] = [
    "SELECT 'the base of the text stored under ' || encode(hash, 'hex') || ' is missing' FROM stored_texts delta
     WHERE tenant = $1 AND base IS NOT NULL AND (
         SELECT true FROM stored_texts WHERE tenant = $1 AND hash = delta.base AND generation < delta.generation
     ) IS NULL LIMIT 100",
    "SELECT 'the text of ' || address || ' is missing' FROM documents
     WHERE tenant = $1 AND (SELECT true FROM stored_texts WHERE tenant = $1 AND hash = documents.hash) IS NULL
     LIMIT 100",
    concat!(
        "SELECT 'the text of ' || address || ' before revision number ' || seq || ' is missing' FROM ",
        shown_past_versions!(),
        " WHERE (SELECT true FROM stored_texts WHERE tenant = $1 AND hash = past.hash) IS NULL LIMIT 100"
    ),
    "SELECT address || ' is not what revision number ' || seq || ' left'
     FROM (
         SELECT address, seq, after, lead(seq) OVER later AS next, lead(before) OVER later AS replaced
         FROM changes WHERE tenant = $1 WINDOW later AS (PARTITION BY address ORDER BY seq)
     ) change
     WHERE after IS DISTINCT FROM CASE
         WHEN next IS NOT NULL THEN replaced
         ELSE (SELECT hash FROM documents WHERE tenant = $1 AND address = change.address)
     END
     LIMIT 100",
];

const LOG: &str = "
    SELECT id, parent, created, author, message, compiler, digest, change.*
    FROM revisions, LATERAL (
        SELECT coalesce(array_agg(address ORDER BY address), '{}') AS addresses,
               coalesce(array_agg(before ORDER BY address), '{}') AS befores,
               coalesce(array_agg(after ORDER BY address), '{}') AS afters
        FROM changes WHERE tenant = $1 AND seq = revisions.seq
    ) change
    WHERE tenant = $1 ORDER BY seq";

/// What [`check`] found.
#[derive(Default)]
pub struct LogCheck {
    pub revisions: u64,
    pub last: Option<LastRevision>,
    pub faults: Vec<String>,
}

/// The newest revision in the log.
pub struct LastRevision {
    pub id: RevisionId,
    /// The version of the compiler that made `digest`.
    pub compiler: u32,
    pub digest: [u8; 32],
}

/// Begins a transaction that sees one moment of the database, blocks no one and may take long.
pub async fn begin_snapshot(pool: &PgPool) -> Result<PgTransaction<'static>> {
    const BEGIN: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
        SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL statement_timeout = 0";
    pool.begin_with(BEGIN).within("postgres begin", QUICK_TIMEOUT).await
}

/// Checks every stored hash, and the chain of revisions.
pub async fn check(snapshot: &mut PgConnection, tenant: &TenantName) -> Result<LogCheck> {
    let mut found =
        LogCheck { faults: faults(snapshot, tenant, MALFORMED).await?, ..LogCheck::default() };
    if !found.faults.is_empty() {
        return Ok(found);
    }
    for check in CHECKS {
        found.faults.extend(faults(snapshot, tenant, check).await?);
    }
    for hash in texts::find(snapshot, tenant, has_another_hash).await?.iter().take(100) {
        found.faults.push(format!("the text stored under {hash} has another hash"));
    }
    let mut log = sqlx::query(LOG).bind(tenant.as_str()).fetch(snapshot);
    while let Some(row) = log.try_next().await.map_err(classify)? {
        let [id, parent] = ["id", "parent"].map(|it| RevisionId::from(row.get::<[u8; 32], _>(it)));
        if !rehash(&row, parent).is_ok_and(|rehashed| rehashed == id) {
            found.faults.push(format!("revision {id} is not the hash of what it holds"));
        }
        if found.last.is_some_and(|last| last.id != parent) {
            found.faults.push(format!("revision {id} does not follow the one before it"));
        }
        found.revisions += 1;
        let compiler = row.get::<i32, _>("compiler").cast_unsigned();
        found.last = Some(LastRevision { id, compiler, digest: row.get("digest") });
    }
    Ok(found)
}

/// A text that only adds to its base is hashed on from there.
fn has_another_hash(
    hash: DocumentHash,
    text: &[u8],
    base: Option<Base<'_, (DocumentHasher, usize)>>,
) -> (bool, (DocumentHasher, usize)) {
    let whole_base = base.filter(|base| base.unchanged_bytes == base.found.1);
    let (mut hasher, hashed_bytes) = whole_base.map(|base| base.found.clone()).unwrap_or_default();
    hasher.add(&text[hashed_bytes..]);
    (hasher.hash() != hash, (hasher, text.len()))
}

async fn faults(
    connection: &mut PgConnection,
    tenant: &TenantName,
    check: &'static str,
) -> Result<Vec<String>> {
    let faults = sqlx::query_scalar(check).bind(tenant.as_str()).fetch_all(connection);
    faults.within("postgres verify", BULK_TIMEOUT).await
}

/// The id that a row of [`LOG`] should have.
fn rehash(row: &PgRow, parent: RevisionId) -> Result<RevisionId> {
    let [befores, afters] = ["befores", "afters"].map(|it| row.get::<Vec<Option<[u8; 32]>>, _>(it));
    let mut changes = Vec::new();
    for (index, address) in row.get::<Vec<String>, _>("addresses").iter().enumerate() {
        let (before, after) = (befores[index].map(Into::into), afters[index].map(Into::into));
        changes.push(DocumentChange {
            address: parse_address(address)?,
            before,
            after,
            origin: None,
        });
    }
    Ok(revision_id(parent, row.time("created"), row.get("author"), row.get("message"), &changes))
}
