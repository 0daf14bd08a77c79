//! Connections and transactions on the knowledge tables, and the time limits of statements.

use std::time::Duration;

use commonplace_postgres::TimeLimit;
use commonplace_types::Result;
use sqlx::{Acquire, PgPool, PgTransaction, Postgres, pool::PoolConnection};

/// The time limit of a statement that reads or writes a few rows.
pub(crate) const QUICK_TIMEOUT: Duration = Duration::from_secs(10);
/// The time limit of a statement that carries up to a transaction's 16 MiB of text.
pub(crate) const TEXT_TIMEOUT: Duration = Duration::from_secs(30);
/// The time limit of a statement whose work may be as large as a tenant.
pub(crate) const BULK_TIMEOUT: Duration = Duration::from_mins(10);

/// The settings that a pool needs for this crate's statements.
pub const SESSION: &[(&str, &str)] = &[
    // Every statement is written for one index. These keep a plan that was made while a table was
    // small from scanning it after an import, and save planning each call anew.
    //
    // Such a plan may still take `tenant = $1 AND key = ANY ($2)` to mean a scan of all the tenant's rows.
    // So rows are found one at a time, in a subquery, and changed by their `ctid`. It may also compare every
    // pair of rows for an `IN (SELECT …)`, so a long list is tested with `IS TRUE`, which gets a hash table.
    ("plan_cache_mode", "force_generic_plan"),
    ("enable_seqscan", "off"),
    ("enable_bitmapscan", "off"),
    ("work_mem", "32MB"),
    // Long enough for the largest import. Callers have much shorter limits of their own.
    ("statement_timeout", "10min"),
    ("lock_timeout", "2min"),
];

/// Takes a connection from `pool`.
pub async fn acquire(pool: &PgPool) -> Result<PoolConnection<Postgres>> {
    pool.acquire().within("postgres connect", QUICK_TIMEOUT).await
}

/// Begins a transaction on a pool or a connection.
pub fn begin<'c>(
    database: impl Acquire<'c, Database = Postgres>,
) -> impl Future<Output = Result<PgTransaction<'c>>> {
    database.begin().within("postgres begin", QUICK_TIMEOUT)
}

/// Commits. Unless Postgres itself refuses, a failure is indeterminate.
pub async fn commit(transaction: PgTransaction<'_>) -> Result<()> {
    transaction.commit().commits_within("postgres commit", TEXT_TIMEOUT).await
}

/// Like [`commit`], for changes as large as a tenant, which a standby may need long to confirm.
pub(crate) async fn commit_bulk(transaction: PgTransaction<'_>) -> Result<()> {
    transaction.commit().commits_within("postgres commit", BULK_TIMEOUT).await
}

/// Rolls back, and so releases the transaction's locks before it returns.
pub async fn rollback(transaction: PgTransaction<'_>) {
    // If this fails, Postgres rolls back all the same.
    let _ = transaction.rollback().within("postgres rollback", QUICK_TIMEOUT).await;
}
