//! The settings of a service that follows tenants' logs.

use commonplace_postgres::DatabaseOptions;
use commonplace_runtime::parse_size;

use crate::events::NatsOptions;

/// Where logs and their events come from, and how much of them to keep in memory.
#[derive(Clone, Debug, clap::Args)]
pub struct ModelOptions {
    /// Memory for tenants, beyond which idle ones are dropped; leave the process a third more
    #[arg(long, env = "COMMONPLACE_MEMORY_BUDGET", value_name = "SIZE", default_value = "4GiB")]
    #[arg(value_parser = parse_size)]
    pub memory_budget: u64,
    #[command(flatten)]
    pub nats: NatsOptions,
    #[command(flatten)]
    pub database: DatabaseOptions,
}
