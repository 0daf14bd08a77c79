//! Deletes expired idempotency keys, and the texts of imports whose replica died.

use std::time::Duration;

use commonplace_runtime::log_cause;
use commonplace_store::{PgPool, idempotency, staging};
use commonplace_types::Result;

const INTERVAL: Duration = Duration::from_mins(10);

pub(crate) async fn run_forever(pool: PgPool) {
    loop {
        if let Err(error) = clean_up(&pool).await {
            log_cause(&error);
        }
        tokio::time::sleep(INTERVAL).await;
    }
}

async fn clean_up(pool: &PgPool) -> Result<()> {
    idempotency::delete_expired(pool).await?;
    staging::clean_up_abandoned(pool).await
}
