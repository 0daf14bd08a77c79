//! Reads vectors, and deletes those of text that must be gone.

use std::time::Duration;

use commonplace_passages::{ModelId, PassageKey, Vector};
use commonplace_postgres::TimeLimit;
use commonplace_types::{Result, TenantName};
use futures_util::{StreamExt, TryStreamExt};
use sqlx::{PgConnection, PgPool, Row, postgres::PgRow};

use super::queue::enqueue;
use crate::{
    pool::{BULK_TIMEOUT, TEXT_TIMEOUT},
    row::array,
};

/// A long read hands over this many vectors at a time.
const CHUNK_ROWS: usize = 512;
const CHUNK_TIMEOUT: Duration = Duration::from_secs(30);

/// The stored vectors of those `keys` that have one. A key names its tenant and its model.
pub async fn with_keys(pool: &PgPool, keys: &[PassageKey]) -> Result<Vec<(PassageKey, Vector)>> {
    let rows = sqlx::query(
        "SELECT found.* FROM unnest($1::bytea[]) AS wanted (key),
         LATERAL (SELECT key, vector FROM passage_vectors WHERE key = wanted.key LIMIT 1) found",
    );
    let rows = rows.bind(array(keys, |key| key.0)).fetch_all(pool);
    Ok(rows.within("postgres vectors by key", TEXT_TIMEOUT).await?.iter().map(keyed).collect())
}

/// Hands `receive` the vectors that were stored after `serial`, and gives the serial to go on from.
pub async fn stored_after(
    pool: &PgPool,
    tenant: &TenantName,
    model: ModelId,
    mut serial: i64,
    mut receive: impl FnMut(Vec<(PassageKey, Vector)>),
) -> Result<i64> {
    let rows = sqlx::query(
        "SELECT key, vector, serial FROM passage_vectors WHERE tenant = $1 AND model = $2 AND serial > $3",
    );
    let mut rows = rows.bind(tenant.as_str()).bind(model.0).bind(serial).fetch(pool).fuse();
    loop {
        let chunk = rows.by_ref().take(CHUNK_ROWS).try_collect::<Vec<_>>();
        let chunk = chunk.within("postgres new vectors", CHUNK_TIMEOUT).await?;
        if chunk.is_empty() {
            return Ok(serial);
        }
        serial = chunk.iter().map(|row| row.get("serial")).fold(serial, i64::max);
        receive(chunk.iter().map(keyed).collect());
    }
}

fn keyed(row: &PgRow) -> (PassageKey, Vector) {
    (PassageKey(row.get("key")), Vector::from_bytes(row.get("vector")))
}

/// Deletes every vector that may be of a past text, and stops the workers that are making any. The
/// head must be locked.
///
/// Only queued documents can have such vectors. They lose all theirs, and get the current ones again.
pub(crate) async fn delete_outdated(
    connection: &mut PgConnection,
    tenant: &TenantName,
) -> Result<()> {
    const LOCK: &str = "SELECT FROM embedding_cursors WHERE tenant = $1 ORDER BY model FOR UPDATE";
    // The paths of deleted documents leave the queue too, as there may be no worker to take them out.
    // The rest are all locked, leased or not. A worker that took one before this commits would still see
    // its vectors, and take it for finished.
    const DELETE: &str = "
        WITH queued AS (SELECT model, address FROM embedding_queue WHERE tenant = $1),
        removals AS (DELETE FROM embedding_queue WHERE tenant = $1 AND is_removal),
        leases AS (
            UPDATE embedding_queue SET lease = NULL, leased_until = 'epoch'
            WHERE tenant = $1 AND NOT is_removal
        )
        DELETE FROM passage_vectors WHERE embedded_document(model, tenant, address) = ANY (ARRAY(
            SELECT embedded_document(model, $1, address) FROM queued
        ))";
    execute(connection, LOCK, tenant).await?;
    enqueue(&mut *connection, tenant).await?;
    execute(connection, DELETE, tenant).await
}

async fn execute(
    connection: &mut PgConnection,
    sql: &'static str,
    tenant: &TenantName,
) -> Result<()> {
    let statement = sqlx::query(sql).bind(tenant.as_str()).execute(connection);
    statement.within("postgres delete outdated vectors", BULK_TIMEOUT).await.map(drop)
}

/// Deletes all that a tenant has for `model`, or else for every model. Call it in a transaction.
pub(crate) async fn delete_all(
    transaction: &mut PgConnection,
    tenant: &TenantName,
    model: Option<ModelId>,
) -> Result<()> {
    // The cursors go first: that waits for whatever is being stored, and nothing is stored afterwards.
    for sql in [
        "DELETE FROM embedding_cursors WHERE tenant = $1 AND model = coalesce($2, model)",
        "DELETE FROM embedding_queue WHERE tenant = $1 AND model = coalesce($2, model)",
        "DELETE FROM passage_vectors WHERE tenant = $1 AND model = coalesce($2, model)",
    ] {
        let delete = sqlx::query(sql).bind(tenant.as_str()).bind(model.map(|model| model.0));
        delete.execute(&mut *transaction).within("postgres delete vectors", BULK_TIMEOUT).await?;
    }
    Ok(())
}
