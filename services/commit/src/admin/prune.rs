//! Drops a tenant's old revisions.

use std::num::NonZero;

use commonplace_models::rows::BULK;
use commonplace_postgres::Query;
use commonplace_runtime::Result;
use sqlx::PgPool;

use super::tenants::lock_tenant;
use crate::{garbage::delete_unneeded, write::forget_diagnostics};

/// Gives how many revisions it dropped, and the texts that only they may have needed. The list of
/// bundles that the oldest kept revision inherits stays.
const PRUNE: &str = "
    WITH kept AS (SELECT seq - $2 + 1 AS oldest FROM tenants WHERE name = $1),
    old_revisions AS (
        DELETE FROM revisions WHERE tenant = $1 AND seq < (SELECT oldest FROM kept) RETURNING 1
    ), old_changes AS (
        DELETE FROM changes WHERE tenant = $1 AND seq < (SELECT oldest FROM kept)
    ), old_erasures AS (
        DELETE FROM erasures WHERE tenant = $1 AND seq <= (SELECT oldest FROM kept)
    ), old_lists AS (
        DELETE FROM bundle_lists WHERE tenant = $1 AND seq < (
            SELECT max(seq) FROM bundle_lists WHERE tenant = $1 AND seq <= (SELECT oldest FROM kept)
        )
    )
    SELECT (SELECT count(*) FROM old_revisions), ARRAY(
        SELECT DISTINCT before FROM changes
        WHERE tenant = $1 AND seq <= (SELECT oldest FROM kept) AND before IS NOT NULL
    )";

/// Drops all but the newest `keep` revisions, and the texts that only they held. Gives how many.
pub async fn prune(pool: &PgPool, tenant: &str, keep: NonZero<u32>) -> Result<u64> {
    let mut transaction = lock_tenant(pool, tenant).await?;
    let prune = sqlx::query_as(PRUNE).bind(tenant).bind(i64::from(keep.get()));
    let (dropped, texts): (i64, Vec<[u8; 32]>) =
        prune.fetch_one(&mut *transaction).within("postgres prune", BULK).await?;
    if dropped > 0 {
        delete_unneeded(&mut transaction, tenant, &texts).await?;
        forget_diagnostics(&mut transaction, tenant).await?;
    }
    transaction.commit().commits_within("postgres commit", BULK).await?;
    Ok(dropped.unsigned_abs())
}
