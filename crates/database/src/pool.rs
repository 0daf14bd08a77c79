//! Connections to Postgres.

use std::time::Duration;

use anyhow::Context;
use commonplace_platform::{Result, metrics::METRICS};
use sqlx::{
    ConnectOptions, Connection, PgConnection, PgPool,
    postgres::{PgConnectOptions, PgPoolOptions},
};
use tokio::{
    sync::Mutex,
    time::{sleep, timeout},
};

use crate::Query;

const CONNECT_LIMIT: Duration = Duration::from_secs(5);
const PROBE_PAUSE: Duration = Duration::from_secs(5);
/// A connection that sat this long is tested before use; a busy one is spared the round trip.
const IDLE: Duration = Duration::from_millis(500);

/// Where Postgres is.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Postgres")]
pub struct DatabaseOptions {
    /// The primary, as postgres://user:password@host/database; add ?sslmode=verify-full for TLS
    #[arg(long, env = "COMMONPLACE_DATABASE_URL", value_name = "URL", hide_env_values = true)]
    pub database_url: String,
    /// The most connections in this process's pool
    #[arg(long, env = "COMMONPLACE_DATABASE_CONNECTIONS", value_name = "N", default_value_t = 12)]
    #[arg(value_parser = clap::value_parser!(u32).range(2..))]
    pub database_connections: u32,
}

impl DatabaseOptions {
    /// A pool that connects on first use. Its sessions start with `settings` on top of ours.
    pub fn pool(&self, settings: &[(&str, &str)]) -> anyhow::Result<PgPool> {
        let options: PgConnectOptions =
            self.database_url.parse().context("--database-url is not a Postgres URL")?;
        let options = options
            .application_name("commonplace")
            .disable_statement_logging()
            .options([
                ("jit", "off"),
                // A frozen replica must not keep its locks.
                ("idle_in_transaction_session_timeout", "10s"),
            ])
            .options(settings.iter().copied());
        let pool = PgPoolOptions::new()
            .max_connections(self.database_connections)
            .acquire_timeout(CONNECT_LIMIT)
            .test_before_acquire(false)
            .before_acquire(|connection, state| {
                Box::pin(
                    async move { Ok(state.idle_for < IDLE || connection.ping().await.is_ok()) },
                )
            });
        Ok(pool.connect_lazy_with(options))
    }
}

/// Keeps the metric of whether Postgres answers true, also while no request asks it anything.
pub async fn probe_forever(pool: PgPool) {
    loop {
        let answer = timeout(CONNECT_LIMIT, sqlx::query("SELECT").execute(&pool)).await;
        METRICS.saw("postgres", matches!(answer, Ok(Ok(_))));
        sleep(PROBE_PAUSE).await;
    }
}

/// A connection of its own for a hot, batched read. It skips the pool's ping on return, and slow
/// work cannot take it away.
pub struct Dedicated {
    options: PgConnectOptions,
    connection: Mutex<Option<PgConnection>>,
}

impl Dedicated {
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
            if let Some(mut connection) = slot.take()
                && let Ok(rows) = read(&mut connection).await
            {
                return Ok((connection, rows));
            }
            let mut connection = self.options.connect().await?;
            let rows = read(&mut connection).await?;
            Ok((connection, rows))
        };
        let (connection, rows) = attempts.within("postgres batch", limit).await?;
        *slot = Some(connection);
        Ok(rows)
    }
}

type BoxFuture<'c, T> = std::pin::Pin<Box<dyn Future<Output = T> + Send + 'c>>;
