//! Tenants. A tenant's row is the head of its log, and the lock on that.

use std::num::NonZero;

use commonplace_postgres::TimeLimit;
use commonplace_runtime::Cost;
use commonplace_types::{Error, Result, RevisionId, TenantName};
use foldhash::HashSet;
use jiff::Timestamp;
use sqlx::{PgConnection, PgPool, PgTransaction, Row, postgres::PgRow};

use crate::{
    embedding::vectors,
    idempotency,
    pool::{BULK_TIMEOUT, QUICK_TIMEOUT, begin, commit_bulk},
    row::{Columns, array},
    texts,
};

/// What a revision, and each of its changes, counts in a tenant's `stored_bytes`.
pub(crate) const LOG_ROW_BYTES: i64 = 300;

/// How much a tenant's current documents come to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Size {
    pub documents: u64,
    pub bytes: u64,
}

impl Size {
    /// Whether loading this much into memory takes some tens of milliseconds, or more.
    pub fn is_slow_to_load(self) -> bool {
        Cost::text(self.bytes as usize) + Cost::documents(self.documents as usize)
            >= Cost::text(2 << 20)
    }

    /// How much more it is than `other`.
    pub fn beyond(self, other: Self) -> Self {
        let documents = self.documents.saturating_sub(other.documents);
        Self { documents, bytes: self.bytes.saturating_sub(other.bytes) }
    }

    /// Zero if the row's columns are null, as for a tenant that does not exist.
    pub(crate) fn of(row: &PgRow) -> Self {
        let count = |column| row.get::<Option<i64>, _>(column).unwrap_or(0).unsigned_abs();
        Self { documents: count("documents"), bytes: count("bytes") }
    }
}

/// A tenant's log as of one revision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LogPosition {
    /// Tells the tenant from others that had its name. `None` if it does not exist.
    pub incarnation: Option<i64>,
    pub revision: RevisionId,
    pub committed: Timestamp,
    /// The latest redaction.
    pub redaction: Option<RevisionId>,
    pub size: Size,
}

impl LogPosition {
    /// The position of a tenant that does not exist.
    pub const ABSENT: Self = Self {
        incarnation: None,
        revision: RevisionId::ABSENT,
        committed: Timestamp::UNIX_EPOCH,
        redaction: None,
        size: Size { documents: 0, bytes: 0 },
    };

    pub(crate) fn of(row: &PgRow) -> Self {
        Self {
            incarnation: row.get("incarnation"),
            revision: row.revision("revision").unwrap_or(RevisionId::ABSENT),
            committed: row.time("committed"),
            redaction: row.revision("redaction"),
            size: Size::of(row),
        }
    }
}

/// A tenant and its head.
#[derive(Clone, Debug)]
pub struct Tenant {
    pub name: TenantName,
    pub head: LogPosition,
    /// What its log and past texts take in Postgres, before Postgres compresses any of it.
    pub history_bytes: u64,
}

/// Creates the tenant, and gives false if it exists. Its log starts at a random revision.
pub async fn create(connection: &mut PgConnection, tenant: &TenantName) -> Result<bool> {
    sqlx::query("INSERT INTO tenants (name, revision) VALUES ($1, $2) ON CONFLICT DO NOTHING")
        .bind(tenant.as_str())
        .bind(*RevisionId::new(rand::random(), 0).as_bytes())
        .execute(connection)
        .within("postgres create tenant", BULK_TIMEOUT)
        .await
        .map(|done| done.rows_affected() > 0)
}

/// The first `limit` tenants whose names come after `after`.
pub async fn list(pool: &PgPool, after: &str, limit: usize) -> Result<Vec<Tenant>> {
    let rows = sqlx::query(
        "SELECT name, incarnation, revision, committed, redaction, documents, bytes,
                greatest(stored_bytes - bytes, 0) AS history_bytes
         FROM tenants WHERE name > $1 ORDER BY name LIMIT $2",
    );
    let rows = rows.bind(after).bind(limit as i64).fetch_all(pool);
    let tenant = |row: &PgRow| {
        let history_bytes = row.get::<i64, _>("history_bytes").unsigned_abs();
        Ok(Tenant { name: row.tenant("name")?, head: LogPosition::of(row), history_bytes })
    };
    rows.within("postgres tenants", QUICK_TIMEOUT).await?.iter().map(tenant).collect()
}

/// The incarnations that these tenants have now. One that was deleted has none.
pub async fn incarnations(pool: &PgPool, tenants: &[TenantName]) -> Result<HashSet<i64>> {
    let found = sqlx::query_scalar("SELECT incarnation FROM tenants WHERE name = ANY ($1)");
    let found = found.bind(array(tenants, TenantName::as_str)).fetch_all(pool);
    Ok(found.within("postgres incarnations", QUICK_TIMEOUT).await?.into_iter().collect())
}

/// How long the holder of a head's lock may go without a statement before it loses the lock.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IdleLimit {
    /// Ten seconds.
    Short,
    /// Two minutes, which leaves time to plan a whole tenant's changes.
    Long,
}

/// Waits for the lock on a tenant's head, in a transaction. False if there is no such tenant.
pub async fn lock_head(
    transaction: &mut PgConnection,
    tenant: &TenantName,
    idle_limit: IdleLimit,
) -> Result<bool> {
    let lock = sqlx::query(
        "SELECT CASE WHEN $2 THEN set_config('idle_in_transaction_session_timeout', '2min', true) END
         FROM tenants WHERE name = $1 FOR UPDATE",
    );
    let lock = lock.bind(tenant.as_str()).bind(idle_limit == IdleLimit::Long);
    Ok(lock.fetch_optional(transaction).within("postgres lock head", BULK_TIMEOUT).await?.is_some())
}

async fn begin_locked<'p>(pool: &'p PgPool, tenant: &TenantName) -> Result<PgTransaction<'p>> {
    let mut transaction = begin(pool).await?;
    if !lock_head(&mut transaction, tenant, IdleLimit::Long).await? {
        return Err(Error::not_found(format!("there is no tenant {tenant}")));
    }
    Ok(transaction)
}

/// Deletes a tenant with its documents, history, vectors and tokens.
pub async fn delete(pool: &PgPool, tenant: &TenantName) -> Result<()> {
    const DELETE: &str = "
        WITH tokens AS (DELETE FROM tokens WHERE tenant = $1),
             revisions AS (DELETE FROM revisions WHERE tenant = $1),
             bundle_lists AS (DELETE FROM first_bundles WHERE tenant = $1),
             changes AS (DELETE FROM changes WHERE tenant = $1),
             documents AS (DELETE FROM documents WHERE tenant = $1),
             import_bases AS (DELETE FROM import_bases WHERE tenant = $1),
             texts AS (DELETE FROM stored_texts WHERE tenant = $1),
             erasures AS (DELETE FROM erasures WHERE tenant = $1),
             staged_texts AS (DELETE FROM staged_texts WHERE tenant = $1),
             idempotency_keys AS (DELETE FROM idempotency_keys WHERE tenant = $1)
        DELETE FROM tenants WHERE name = $1";
    let mut transaction = begin_locked(pool, tenant).await?;
    vectors::delete_all(&mut transaction, tenant, None).await?;
    let delete = sqlx::query(DELETE).bind(tenant.as_str()).execute(&mut *transaction);
    delete.within("postgres delete tenant", BULK_TIMEOUT).await?;
    commit_bulk(transaction).await
}

/// Drops all but the newest `keep` revisions, and the texts that only the dropped ones held.
/// Returns the number of revisions dropped.
pub async fn prune(pool: &PgPool, tenant: &TenantName, keep: NonZero<u32>) -> Result<u64> {
    // The list of bundles that the oldest kept revision inherits stays. `replaced` are the texts
    // that the dropped history showed, which later revisions may or may not need.
    const PRUNE: &str = "
        WITH kept AS (SELECT seq - $2 + 1 AS oldest FROM tenants WHERE name = $1),
        old_revisions AS (
            DELETE FROM revisions WHERE tenant = $1 AND seq < (SELECT oldest FROM kept) RETURNING changes
        ), freed AS (
            UPDATE tenants SET stored_bytes = stored_bytes - $3 * (
                SELECT coalesce(sum(changes + 1), 0) FROM old_revisions
            ) WHERE name = $1
        ), old_changes AS (
            DELETE FROM changes WHERE tenant = $1 AND seq < (SELECT oldest FROM kept)
        ), old_erasures AS (
            DELETE FROM erasures WHERE tenant = $1 AND seq <= (SELECT oldest FROM kept)
        ), old_lists AS (
            DELETE FROM first_bundles WHERE tenant = $1 AND seq < (
                SELECT max(seq) FROM first_bundles WHERE tenant = $1 AND seq <= (SELECT oldest FROM kept)
            )
        )
        SELECT (SELECT count(*) FROM old_revisions) AS dropped, ARRAY(
            SELECT DISTINCT before FROM changes
            WHERE tenant = $1 AND seq <= (SELECT oldest FROM kept) AND before IS NOT NULL
        ) AS replaced";
    let mut transaction = begin_locked(pool, tenant).await?;
    // This reads the changes that are about to go.
    vectors::delete_outdated(&mut transaction, tenant).await?;
    let prune = sqlx::query(PRUNE).bind(tenant.as_str()).bind(i64::from(keep.get()));
    let prune = prune.bind(LOG_ROW_BYTES);
    let row = prune.fetch_one(&mut *transaction).within("postgres prune", BULK_TIMEOUT).await?;
    let dropped: i64 = row.get("dropped");
    if dropped > 0 {
        texts::delete_unneeded(&mut transaction, tenant, row.get("replaced")).await?;
        idempotency::forget_diagnostics(&mut transaction, tenant).await?;
    }
    commit_bulk(transaction).await?;
    Ok(dropped.unsigned_abs())
}
