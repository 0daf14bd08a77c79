//! The settings of the rate limits.

use std::{num::NonZero, path::PathBuf};

use super::source::Proxies;

type Rate = NonZero<u32>;

/// Where the limits are shared, and whom to believe about addresses.
#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Rate limits")]
pub struct LimitOptions {
    /// Share the limits through this Redis: redis://user:password@host:port, or rediss:// for TLS
    #[arg(long, env = "COMMONPLACE_REDIS_URL", value_name = "URL", hide_env_values = true)]
    pub(super) redis_url: Option<String>,
    /// Trust this PEM authority for rediss://, in place of the system's
    #[arg(long, env = "COMMONPLACE_REDIS_CA", value_name = "FILE")]
    pub(super) redis_ca: Option<PathBuf>,
    /// Limit without Redis once it has been silent for this long
    #[arg(long, env = "COMMONPLACE_REDIS_TIMEOUT_MS", value_name = "MS", default_value = "250")]
    pub(super) redis_timeout_ms: NonZero<u64>,
    /// Believe X-Forwarded-For from these CIDR ranges, separated by commas
    #[arg(long, env = "COMMONPLACE_TRUSTED_PROXIES", value_name = "RANGES")]
    pub(super) trusted_proxies: Option<Proxies>,
    #[command(flatten)]
    pub(super) rates: Rates,
}

/// Requests a minute, which is also the largest burst.
#[derive(Clone, Copy, clap::Args)]
pub(super) struct Rates {
    /// Engram writes a minute from one source
    #[arg(long, env = "COMMONPLACE_RATE_WRITE", value_name = "N", default_value = "10")]
    rate_write: Rate,
    /// Engram searches a minute from one source
    #[arg(long, env = "COMMONPLACE_RATE_SEARCH", value_name = "N", default_value = "30")]
    rate_search: Rate,
    /// Lists of recent engrams a minute from one source
    #[arg(long, env = "COMMONPLACE_RATE_RECENT", value_name = "N", default_value = "120")]
    rate_recent: Rate,
    /// Reads of an engram or its backlinks a minute from one source
    #[arg(long, env = "COMMONPLACE_RATE_READ", value_name = "N", default_value = "300")]
    rate_read: Rate,
    /// Documentation pages a minute from one source
    #[arg(long, env = "COMMONPLACE_RATE_DOCS", value_name = "N", default_value = "600")]
    rate_docs: Rate,
    /// Engram writes a minute from all sources together
    #[arg(long, env = "COMMONPLACE_RATE_GLOBAL_WRITE", value_name = "N", default_value = "100")]
    rate_global_write: Rate,
    /// Engram searches a minute from all sources together
    #[arg(long, env = "COMMONPLACE_RATE_GLOBAL_SEARCH", value_name = "N", default_value = "300")]
    rate_global_search: Rate,
    /// Public requests a minute from all sources together
    #[arg(long, env = "COMMONPLACE_RATE_GLOBAL_ALL", value_name = "N", default_value = "6000")]
    rate_global_all: Rate,
    /// Requests a minute with one token
    #[arg(long, env = "COMMONPLACE_RATE_TOKEN", value_name = "N", default_value = "600000")]
    rate_token: Rate,
    /// Failed authentications a minute from one source
    #[arg(long, env = "COMMONPLACE_RATE_FAILED_AUTH", value_name = "N", default_value = "120")]
    rate_failed_auth: Rate,
}

/// A kind of bucket.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Budget {
    Write,
    Search,
    Recent,
    Read,
    Docs,
    GlobalWrite,
    GlobalSearch,
    GlobalAll,
    Token,
    FailedAuth,
}

impl Budget {
    /// Its name in Redis and in metrics, and what a refusal says there were too many of.
    pub(super) fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Write => ("rate_write", "writes from this address"),
            Self::Search => ("rate_search", "searches from this address"),
            Self::Recent => ("rate_recent", "lists from this address"),
            Self::Read => ("rate_read", "reads from this address"),
            Self::Docs => ("rate_docs", "pages from this address"),
            Self::GlobalWrite => ("rate_global_write", "writes from everyone"),
            Self::GlobalSearch => ("rate_global_search", "searches from everyone"),
            Self::GlobalAll => ("rate_global_all", "requests from everyone"),
            Self::Token => ("rate_token", "requests with this token"),
            Self::FailedAuth => ("rate_failed_auth", "failed authentications from this address"),
        }
    }
}

impl Rates {
    pub(super) fn per_minute(&self, budget: Budget) -> u32 {
        let rate = match budget {
            Budget::Write => self.rate_write,
            Budget::Search => self.rate_search,
            Budget::Recent => self.rate_recent,
            Budget::Read => self.rate_read,
            Budget::Docs => self.rate_docs,
            Budget::GlobalWrite => self.rate_global_write,
            Budget::GlobalSearch => self.rate_global_search,
            Budget::GlobalAll => self.rate_global_all,
            Budget::Token => self.rate_token,
            Budget::FailedAuth => self.rate_failed_auth,
        };
        rate.get()
    }
}
