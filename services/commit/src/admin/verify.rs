//! Checks that what is stored of a tenant is whole and agrees with itself.

use commonplace_catalog::{COMPILER_VERSION, Catalog};
use commonplace_models::{
    RevisionId, Size, TenantModels,
    rows::{BULK, QUICK},
};
use commonplace_postgres::{Query, classify};
use commonplace_runtime::{Result, time::from_micros};
use futures_util::TryStreamExt;
use sqlx::{PgConnection, PgPool, Row};

use super::tenants::check_name;
use crate::chain::RevisionHasher;

/// Each gives a line for every fault of one kind.
const CHECKS: [&str; 4] = [
    "SELECT 'the text stored under ' || encode(hash, 'hex') || ' has another hash'
     FROM texts WHERE tenant = $1 AND sha256(content) <> hash LIMIT 100",
    "SELECT 'the text of ' || address || ' is missing' FROM documents
     WHERE tenant = $1 AND (SELECT true FROM texts WHERE tenant = $1 AND hash = documents.hash) IS NULL
     LIMIT 100",
    "SELECT 'the text of ' || address || ' before revision number ' || seq || ' is missing'
     FROM changes
     WHERE tenant = $1 AND before IS NOT NULL
       AND seq > (SELECT min(seq) FROM revisions WHERE tenant = $1)
       AND (SELECT true FROM texts WHERE tenant = $1 AND hash = before) IS NULL
       AND seq > coalesce((SELECT seq FROM erasures WHERE tenant = $1 AND hash = before), 0)
     LIMIT 100",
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

/// The chain cannot be read past one of these.
const MALFORMED: &str = "
    SELECT 'revision number ' || seq || ' holds a hash of the wrong length' FROM (
        SELECT seq FROM revisions
        WHERE tenant = $1 AND 32 <> ANY (ARRAY[length(id), length(parent), length(digest), length(snapshot)])
        UNION SELECT seq FROM changes WHERE tenant = $1 AND 32 <> ANY (ARRAY[length(before), length(after)])
    ) malformed LIMIT 100";

const LOG: &str = "
    SELECT id, parent, (extract(epoch FROM created) * 1000000)::bigint, author, message,
           compiler, digest, change.*
    FROM revisions, LATERAL (
        SELECT coalesce(array_agg(address ORDER BY address), '{}'),
               coalesce(array_agg(before ORDER BY address), '{}'),
               coalesce(array_agg(after ORDER BY address), '{}')
        FROM changes WHERE tenant = $1 AND seq = revisions.seq
    ) change
    WHERE tenant = $1 ORDER BY seq";

/// What [`verify`] found.
#[derive(Debug, Default)]
pub struct Verified {
    pub revisions: u64,
    pub documents: u64,
    /// The head was made by another version of the compiler, so its digest was not checked.
    pub other_compiler: bool,
    pub faults: Vec<String>,
}

/// The newest revision in the log.
struct Last {
    id: RevisionId,
    compiler: i32,
    digest: [u8; 32],
}

/// Checks every stored hash, the chain of revisions, and the head's digest against a cold compile.
/// It sees one moment of the database, and blocks no one.
pub async fn verify(pool: &PgPool, tenant: &str) -> Result<Verified> {
    check_name(tenant)?;
    let begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
        SET LOCAL idle_in_transaction_session_timeout = 0";
    let mut moment = pool.begin_with(begin).within("postgres begin", QUICK).await?;
    let mut found = Verified::default();
    found.faults.extend(faults(&mut moment, tenant, MALFORMED).await?);
    if !found.faults.is_empty() {
        return Ok(found);
    }
    for check in CHECKS {
        found.faults.extend(faults(&mut moment, tenant, check).await?);
    }
    let last = check_chain(&mut moment, tenant, &mut found).await?;
    if !found.faults.is_empty() {
        return Ok(found);
    }

    let mut guard = TenantModels::<Catalog>::new(pool.clone(), u64::MAX).lock(&tenant.into()).await;
    let head = guard.catch_up_on(&mut moment).await?;
    let catalog = guard.begin_change();
    found.documents = catalog.len() as u64;
    if head.size != (Size { documents: found.documents, bytes: catalog.bytes() }) {
        found.faults.push("the head's size is not that of its documents".into());
    }
    match last {
        None if head.revision.seq() == 0 => {}
        Some(last) if last.id == head.revision => {
            found.other_compiler = last.compiler.cast_unsigned() != COMPILER_VERSION;
            if !found.other_compiler && last.digest != catalog.digest() {
                found.faults.push("the head's digest is not that of a cold compile".into());
            }
        }
        _ => found.faults.push("the head is not the last revision of the log".into()),
    }
    Ok(found)
}

async fn faults(
    connection: &mut PgConnection,
    tenant: &str,
    check: &'static str,
) -> Result<Vec<String>> {
    let faults = sqlx::query_scalar(check).bind(tenant).fetch_all(connection);
    faults.within("postgres verify", BULK).await
}

async fn check_chain(
    connection: &mut PgConnection,
    tenant: &str,
    found: &mut Verified,
) -> Result<Option<Last>> {
    let mut last: Option<Last> = None;
    let mut log = sqlx::query(LOG).bind(tenant).fetch(connection);
    while let Some(row) = log.try_next().await.map_err(classify)? {
        let [id, parent] = [0, 1].map(|column| RevisionId::from(row.get::<[u8; 32], _>(column)));
        let mut hasher =
            RevisionHasher::new(parent, from_micros(row.get(2)), row.get(3), row.get(4));
        let [before, after] = [8, 9].map(|column| row.get::<Vec<Option<[u8; 32]>>, _>(column));
        for (index, address) in row.get::<Vec<String>, _>(7).iter().enumerate() {
            hasher.change(address, before[index].map(Into::into), after[index].map(Into::into));
        }
        if hasher.id() != id {
            found.faults.push(format!("revision {id} is not the hash of what it holds"));
        }
        if last.is_some_and(|last| last.id != parent) {
            found.faults.push(format!("revision {id} does not follow the one before it"));
        }
        found.revisions += 1;
        last = Some(Last { id, compiler: row.get(5), digest: row.get(6) });
    }
    Ok(last)
}
