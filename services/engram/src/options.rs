//! The service's settings.

use std::net::SocketAddr;

use clap::builder::RangedU64ValueParser;
use commonplace_postgres::DatabaseOptions;
use commonplace_runtime::TlsOptions;

/// The settings of the engram service.
#[derive(Clone, clap::Args)]
pub struct Options {
    /// Serve gRPC on this address
    #[arg(long, env = "COMMONPLACE_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:7703")]
    pub(crate) listen: SocketAddr,
    /// The secret that callers must present; without one, only loopback is served
    #[arg(long, env = "COMMONPLACE_ENGRAM_KEY", value_name = "SECRET", hide_env_values = true)]
    pub(crate) engram_key: Option<String>,
    #[command(flatten)]
    pub(crate) limits: Limits,
    #[command(flatten)]
    pub(crate) database: DatabaseOptions,
    #[command(flatten)]
    pub(crate) tls: TlsOptions,
}

/// The limits of size and count.
#[derive(Clone, Copy, clap::Args)]
#[command(next_help_heading = "Limits")]
pub(crate) struct Limits {
    /// The most bytes of content in an engram
    #[arg(long, env = "COMMONPLACE_ENGRAM_MAX_CONTENT", value_name = "BYTES")]
    #[arg(default_value_t = 16 << 10, value_parser = up_to(128 << 10))]
    pub(crate) engram_max_content: usize,
    /// The most references of an engram, its parent included
    #[arg(long, env = "COMMONPLACE_ENGRAM_MAX_REFERENCES", value_name = "N")]
    #[arg(default_value_t = 32, value_parser = up_to(256))]
    pub(crate) engram_max_references: usize,
    /// The most bytes in a search query
    #[arg(long, env = "COMMONPLACE_ENGRAM_MAX_QUERY", value_name = "BYTES")]
    #[arg(default_value_t = 1 << 10, value_parser = up_to(4 << 10))]
    pub(crate) engram_max_query: usize,
    /// The most items on a page of a list
    #[arg(long, env = "COMMONPLACE_ENGRAM_MAX_RESULTS", value_name = "N")]
    #[arg(default_value_t = 100, value_parser = up_to(500))]
    pub(crate) engram_max_results: usize,
}

fn up_to(most: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=most)
}
