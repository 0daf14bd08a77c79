//! The settings of a service that follows tenants' logs.

use std::path::PathBuf;

use commonplace_postgres::DatabaseOptions;
use commonplace_runtime::parse_size;
use sqlx::PgPool;

/// Where logs and their events come from, and how much of them to keep in memory.
#[derive(Clone, Debug, clap::Args)]
pub struct ModelOptions {
    /// Memory for tenants, beyond which idle ones are dropped; leave the process a third more
    #[arg(long, env = "COMMONPLACE_MEMORY_BUDGET", value_name = "SIZE", default_value = "4GiB")]
    #[arg(value_parser = parse_size)]
    pub memory_budget: u64,
    /// NATS servers, comma-separated, as nats://[user:password@|token@]host:port, or tls://…
    #[arg(long, env = "COMMONPLACE_NATS_URL", value_name = "URL", hide_env_values = true)]
    pub nats_url: String,
    /// Trust this PEM authority for NATS, in place of the system's
    #[arg(long, env = "COMMONPLACE_NATS_CA", value_name = "FILE")]
    pub nats_ca: Option<PathBuf>,
    /// Log in to NATS with this credentials file
    #[arg(long, env = "COMMONPLACE_NATS_CREDENTIALS", value_name = "FILE")]
    pub nats_credentials: Option<PathBuf>,
    #[command(flatten)]
    pub database: DatabaseOptions,
}

/// A pool for the knowledge tables.
pub fn knowledge_pool(database: &DatabaseOptions) -> anyhow::Result<PgPool> {
    database.pool(&[
        // Every statement is written for one index. These keep a plan that was made while a table
        // was small from scanning it after an import, and save planning each call anew.
        ("plan_cache_mode", "force_generic_plan"),
        ("enable_seqscan", "off"),
        ("enable_bitmapscan", "off"),
        ("work_mem", "32MB"),
        // Long enough for the largest import. Callers have much shorter limits of their own.
        ("statement_timeout", "10min"),
        ("lock_timeout", "2min"),
    ])
}
