//! Connections to Postgres.

use std::time::Duration;

use anyhow::Context;
use commonplace_runtime::metrics::METRICS;
use sqlx::{ConnectOptions, Connection, PgPool, postgres::PgPoolOptions};
use tokio::time::timeout;

use crate::{session, url};

pub(crate) const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// A connection that was not checked for this long is checked before use. A busy one is spared the
/// round trip.
pub(crate) const RECHECK_AFTER: Duration = Duration::from_millis(500);
const UNREACHABLE: &str = "cannot reach Postgres: check --database-url, and that the server is up";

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
        let options = url::parse(&self.database_url)?;
        let name = options.get_application_name().unwrap_or("commonplace").to_owned();
        let options = options
            .application_name(&name)
            .disable_statement_logging()
            .options(session::SETTINGS)
            .options(settings.iter().copied());
        // The alert must also fire for a service that has never reached a primary.
        METRICS.set_dependency_up("postgres", false);
        let pool = PgPoolOptions::new()
            .max_connections(self.database_connections)
            .acquire_timeout(CONNECT_TIMEOUT)
            .after_connect(|connection, _| Box::pin(session::begin(connection)))
            // No request waits for this check, which drops a connection whose server was demoted.
            .after_release(|connection, _| {
                Box::pin(async { session::require_primary(connection).await.map(|()| true) })
            })
            .test_before_acquire(false)
            .before_acquire(|connection, state| {
                Box::pin(async move {
                    if state.idle_for >= RECHECK_AFTER {
                        session::require_primary(connection).await?;
                    }
                    Ok(true)
                })
            });
        Ok(pool.connect_lazy_with(options))
    }

    /// The same pool for a command, which fails at once, with the cause, unless a primary answers.
    pub async fn connect(&self, settings: &[(&str, &str)]) -> anyhow::Result<PgPool> {
        let pool = self.pool(settings)?;
        // The pool would retry a refused connection, and then say only that it timed out.
        let options = pool.connect_options();
        let reached = timeout(Duration::from_secs(30), session::connect(&options)).await;
        reached.context(UNREACHABLE)?.context(UNREACHABLE)?.close().await?;
        Ok(pool)
    }
}
