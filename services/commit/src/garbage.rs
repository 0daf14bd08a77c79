//! Removes what no revision needs: texts of abandoned imports and pruned history, and old replays.

use std::time::Duration;

use commonplace_models::rows::{BULK, QUICK};
use commonplace_postgres::Query;
use commonplace_runtime::Result;
use sqlx::{PgConnection, PgPool};

use crate::write::lock_head;

const SWEEP_EVERY: Duration = Duration::from_secs(600);

/// Every version is either current or the `before` of a later change. The oldest revision's own
/// `before`s are no longer in history.
const DELETE_UNNEEDED: &str = "
    DELETE FROM texts WHERE tenant = $1 AND hash = ANY (ARRAY(
        SELECT unnest($2::bytea[])
        EXCEPT SELECT hash FROM documents WHERE tenant = $1
        EXCEPT SELECT unnest(hashes) FROM staged_texts WHERE tenant = $1
        EXCEPT SELECT before FROM changes
               WHERE tenant = $1
                 AND seq > (SELECT min(seq) FROM revisions WHERE tenant = $1)
                 AND seq > coalesce((SELECT seq FROM erasures WHERE tenant = $1 AND hash = before), 0)
    ))";

/// Deletes those of `candidates` that nothing refers to. The head must be locked.
pub(crate) async fn delete_unneeded(
    connection: &mut PgConnection,
    tenant: &str,
    candidates: &[[u8; 32]],
) -> Result<()> {
    let delete = sqlx::query(DELETE_UNNEEDED).bind(tenant).bind(candidates).execute(connection);
    delete.within("postgres delete texts", BULK).await.map(drop)
}

/// Ends an import's claim on its texts. Unless all were `committed`, deletes those not needed.
pub(crate) async fn release(
    pool: &PgPool,
    tenant: &str,
    import: i64,
    committed: bool,
) -> Result<()> {
    if committed {
        let forget = sqlx::query("DELETE FROM staged_texts WHERE tenant = $1 AND import = $2");
        let forget = forget.bind(tenant).bind(import).execute(pool);
        return forget.within("postgres release import", QUICK).await.map(drop);
    }
    let mut transaction = pool.begin().within("postgres begin", QUICK).await?;
    lock_head(&mut transaction, tenant, true).await?;
    let staged = sqlx::query_scalar(
        "WITH gone AS (DELETE FROM staged_texts WHERE tenant = $1 AND import = $2 RETURNING hashes)
         SELECT unnest(hashes) FROM gone",
    );
    let staged = staged.bind(tenant).bind(import).fetch_all(&mut *transaction);
    let staged = staged.within("postgres release import", BULK).await?;
    if !staged.is_empty() {
        delete_unneeded(&mut transaction, tenant, &staged).await?;
    }
    transaction.commit().within("postgres commit", QUICK).await
}

/// Cleans up after imports whose replica died, and forgets expired idempotency keys.
pub(crate) async fn sweep_forever(pool: PgPool) {
    loop {
        if let Err(error) = sweep(&pool).await {
            error.report();
        }
        tokio::time::sleep(SWEEP_EVERY).await;
    }
}

async fn sweep(pool: &PgPool) -> Result<()> {
    let expired =
        sqlx::query("DELETE FROM idempotency_keys WHERE created < now() - interval '24 hours'");
    expired.execute(pool).within("postgres sweep", BULK).await?;

    // An import that sends nothing for a minute is ended, and committing takes ten at most.
    let abandoned = sqlx::query_as(
        "SELECT tenant, import FROM staged_texts
         GROUP BY tenant, import HAVING max(created) < now() - interval '1 hour'",
    );
    let abandoned: Vec<(String, i64)> =
        abandoned.fetch_all(pool).within("postgres sweep", BULK).await?;
    for (tenant, import) in abandoned {
        release(pool, &tenant, import, false).await?;
    }
    Ok(())
}
