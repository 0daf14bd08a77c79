//! Follows each tenant's log into the queue of documents to embed.

use commonplace_passages::ModelId;
use commonplace_postgres::TimeLimit;
use commonplace_types::{Result, RevisionId, TenantName};
use sqlx::{PgExecutor, PgPool};

use crate::{
    pool::{BULK_TIMEOUT, QUICK_TIMEOUT},
    row::Columns,
};

/// A revision that changes more documents than this is bulk work, and any other is an edit.
const MAX_EDIT_DOCUMENTS: i32 = 32;
/// A read waits for the edits of this many revisions up to its own.
const RECENT_REVISIONS: i64 = 32;

/// The tenants with changes that have yet to be queued for `model`.
pub async fn tenants_behind(pool: &PgPool, model: ModelId) -> Result<Vec<TenantName>> {
    let tenants = sqlx::query(
        "SELECT name FROM tenants WHERE seq > coalesce(
            (SELECT seq FROM embedding_cursors WHERE tenant = name AND model = $1), 0
         )",
    );
    let rows = tenants.bind(model.0).fetch_all(pool);
    let rows = rows.within("postgres tenants behind", QUICK_TIMEOUT).await?;
    rows.iter().map(|row| row.tenant("name")).collect()
}

/// Queues what has changed in `tenant`, or all of its documents if `model` is new to it.
pub async fn catch_up(pool: &PgPool, tenant: &TenantName, model: ModelId) -> Result<()> {
    // The lock keeps a cursor from appearing during a deletion or a redaction of the tenant.
    let start = sqlx::query(
        "INSERT INTO embedding_cursors (tenant, model)
         SELECT name, $2 FROM tenants
         WHERE name = $1 AND NOT EXISTS (SELECT FROM embedding_cursors WHERE tenant = $1 AND model = $2)
         FOR KEY SHARE SKIP LOCKED
         ON CONFLICT DO NOTHING",
    );
    let start = start.bind(tenant.as_str()).bind(model.0).execute(pool);
    start.within("postgres start cursor", QUICK_TIMEOUT).await?;
    enqueue(pool, tenant).await
}

/// Moves each of the tenant's cursors to the head, and queues the documents that it passes.
pub(super) async fn enqueue(database: impl PgExecutor<'_>, tenant: &TenantName) -> Result<()> {
    // A new cursor queues every document as bulk work, but for those that were edited just now.
    const ENQUEUE: &str = "
        WITH head AS (SELECT seq FROM tenants WHERE name = $1),
        behind AS (
            SELECT model, seq FROM embedding_cursors
            WHERE tenant = $1 AND coalesce(seq, -1) < (SELECT seq FROM head)
            ORDER BY model FOR UPDATE
        ), moved AS (
            UPDATE embedding_cursors SET seq = (SELECT seq FROM head)
            WHERE tenant = $1 AND model = ANY (ARRAY(SELECT model FROM behind))
        )
        INSERT INTO embedding_queue (tenant, model, address, seq, is_bulk, is_removal)
        SELECT $1, behind.model, latest.* FROM behind, LATERAL (
            SELECT DISTINCT ON (address) * FROM (
                SELECT change.address, revision.seq, revision.changes > $2, change.after IS NULL
                FROM revisions revision, LATERAL (
                    SELECT address, after FROM changes WHERE tenant = $1 AND seq = revision.seq OFFSET 0
                ) change
                WHERE revision.tenant = $1
                  AND revision.seq > coalesce(behind.seq, (SELECT seq FROM head) - $3)
                UNION ALL
                SELECT address, 0, true, false FROM documents WHERE tenant = $1 AND behind.seq IS NULL
            ) changed ORDER BY address, seq DESC
        ) latest
        ON CONFLICT (tenant, model, address) DO UPDATE
            SET seq = excluded.seq, is_bulk = excluded.is_bulk, is_removal = excluded.is_removal";
    let enqueue = sqlx::query(ENQUEUE).bind(tenant.as_str());
    let enqueue = enqueue.bind(MAX_EDIT_DOCUMENTS).bind(RECENT_REVISIONS).execute(database);
    enqueue.within("postgres enqueue", BULK_TIMEOUT).await.map(drop)
}

/// How far a tenant's latest edits have come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    NotQueued,
    Queued,
    Embedded,
}

/// The progress of the edits that led up to `head`.
pub async fn recent_edits(
    pool: &PgPool,
    tenant: &TenantName,
    model: ModelId,
    head: RevisionId,
) -> Result<Progress> {
    let progress = sqlx::query_as(
        "SELECT coalesce((SELECT seq FROM embedding_cursors WHERE tenant = $1 AND model = $2), 0) < $3,
                EXISTS (
                    SELECT FROM embedding_queue
                    WHERE embedding_lane(model, is_bulk, tenant) = embedding_lane($2, false, $1)
                      AND seq > $3 - $4 AND seq <= $3
                )",
    );
    let progress = progress.bind(tenant.as_str()).bind(model.0).bind(head.seq());
    let progress = progress.bind(RECENT_REVISIONS).fetch_one(pool);
    Ok(match progress.within("postgres recent edits", QUICK_TIMEOUT).await? {
        (true, _) => Progress::NotQueued,
        (false, true) => Progress::Queued,
        (false, false) => Progress::Embedded,
    })
}

/// How many documents of all tenants wait for `model`.
pub async fn len(pool: &PgPool, model: ModelId) -> Result<i64> {
    let count = sqlx::query_scalar("SELECT count(*) FROM embedding_queue WHERE model = $1");
    count.bind(model.0).fetch_one(pool).within("postgres queue length", QUICK_TIMEOUT).await
}
