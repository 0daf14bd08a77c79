//! A connection that is kept outside the pool.

use std::time::{Duration, Instant};

use commonplace_types::Result;
use sqlx::{PgConnection, PgPool, postgres::PgConnectOptions};
use tokio::sync::Mutex;

use crate::{TimeLimit, pool::RECHECK_AFTER, session};

/// A connection of its own for a hot, batched read. It skips the pool's checks on return, and slow
/// work cannot take it away.
pub struct DedicatedConnection {
    options: PgConnectOptions,
    /// With the time at which its server was last seen to be the primary.
    connection: Mutex<Option<(PgConnection, Instant)>>,
}

impl DedicatedConnection {
    /// Connects as `pool` does, on first use.
    pub fn beside(pool: &PgPool) -> Self {
        Self { options: (*pool.connect_options()).clone(), connection: Mutex::new(None) }
    }

    /// Runs the query that `read` makes. If an old connection fails, it tries a new one, so the
    /// query must be safe to repeat.
    pub async fn read<T, F>(&self, limit: Duration, read: F) -> Result<T>
    where
        T: Send,
        F: for<'c> Fn(&'c mut PgConnection) -> BoxFuture<'c, sqlx::Result<T>> + Send + Sync,
    {
        let mut slot = self.connection.lock().await;
        let attempts = async {
            if let Some((mut connection, mut checked)) = slot.take()
                && recheck(&mut connection, &mut checked).await.is_ok()
                && let Ok(rows) = read(&mut connection).await
            {
                return Ok(((connection, checked), rows));
            }
            let (mut connection, checked) =
                (session::connect(&self.options).await?, Instant::now());
            let rows = read(&mut connection).await?;
            Ok(((connection, checked), rows))
        };
        let (connection, rows) = attempts.within("postgres batch", limit).await?;
        *slot = Some(connection);
        Ok(rows)
    }
}

async fn recheck(connection: &mut PgConnection, checked: &mut Instant) -> sqlx::Result<()> {
    if checked.elapsed() >= RECHECK_AFTER {
        session::require_primary(connection).await?;
        *checked = Instant::now();
    }
    Ok(())
}

type BoxFuture<'c, T> = std::pin::Pin<Box<dyn Future<Output = T> + Send + 'c>>;
