//! Where the services are.

use std::num::NonZero;

use commonplace_upstream::{ServiceUrl, UpstreamTlsOptions};

/// How to reach the services. Names are resolved again every second.
#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Services")]
pub struct UpstreamOptions {
    /// The commit service's replicas: http(s)://host:port, separated by commas
    #[arg(
        long,
        env = "COMMONPLACE_COMMIT_URL",
        value_name = "URLS",
        value_delimiter = ',',
        required = true
    )]
    pub commit_url: Vec<ServiceUrl>,
    /// The search service's replicas
    #[arg(
        long,
        env = "COMMONPLACE_SEARCH_URL",
        value_name = "URLS",
        value_delimiter = ',',
        required = true
    )]
    pub search_url: Vec<ServiceUrl>,
    /// The engram service's replicas
    #[arg(long, env = "COMMONPLACE_ENGRAM_URL", value_name = "URLS", value_delimiter = ',')]
    pub engram_url: Vec<ServiceUrl>,
    /// How many search replicas share one tenant's reads; each holds the tenant in memory
    #[arg(long, env = "COMMONPLACE_REPLICAS_PER_TENANT", value_name = "N", default_value = "2")]
    pub replicas_per_tenant: NonZero<usize>,
    #[command(flatten)]
    pub tls: UpstreamTlsOptions,
}
