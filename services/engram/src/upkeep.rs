//! Work that no request waits for, and that no answer depends on.

use std::time::Duration;

use commonplace_postgres::TimeLimit;
use commonplace_runtime::log_cause;
use commonplace_types::Result;
use sqlx::PgPool;

use crate::search::index;

const PAUSE: Duration = Duration::from_millis(250);
const ROUNDS_BETWEEN_SWEEPS: u64 = 240;
const KEYS_PER_DELETE: u64 = 10_000;
const UPKEEP_TIMEOUT: Duration = Duration::from_mins(1);

/// Keeps the word index close behind the board, and forgets old idempotency keys.
pub(crate) async fn run(pool: PgPool) {
    for round in 0..=u64::MAX {
        if let Err(error) = tidy(&pool, round.is_multiple_of(ROUNDS_BETWEEN_SWEEPS)).await {
            log_cause(&error);
        }
        tokio::time::sleep(PAUSE).await;
    }
}

async fn tidy(pool: &PgPool, forget_old_keys: bool) -> Result<()> {
    while index::advance(pool).within("postgres index engrams", UPKEEP_TIMEOUT).await? {}
    while forget_old_keys
        && forget_keys(pool).within("postgres forget keys", UPKEEP_TIMEOUT).await?
            == KEYS_PER_DELETE
    {}
    Ok(())
}

/// Ids rise with time, so the expired keys are the first.
async fn forget_keys(pool: &PgPool) -> sqlx::Result<u64> {
    let query = sqlx::query(
        "DELETE FROM engram_keys WHERE engram = ANY (ARRAY(
             SELECT engram FROM (SELECT * FROM engram_keys ORDER BY engram LIMIT $1) oldest
             WHERE created < now() - interval '24 hours'
         ))",
    );
    Ok(query.bind(KEYS_PER_DELETE as i64).execute(pool).await?.rows_affected())
}
