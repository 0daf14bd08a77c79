//! The options of `up`, `status` and `down`.

use std::{net::SocketAddr, path::PathBuf};

use anyhow::Context;
use commonplace_embed::EmbedderOptions;
use commonplace_local::Dependency;
use commonplace_runtime::TlsOptions;

use super::launch::DetachStep;
use crate::settings::default_data_dir;

#[derive(Clone, clap::Args)]
#[command(after_help = "The services read their own settings, such as COMMONPLACE_RATE_WRITE, \
    from the environment: see `commonplace serve gateway --help`. \
    Given no settings at all, it uses those that the data directory last had.")]
pub(crate) struct Options {
    /// A folder of Markdown to import once everything runs
    pub(super) folder: Option<PathBuf>,
    /// Run in the background, and return once it is ready; `commonplace down` stops it
    #[arg(long, short)]
    pub(super) detach: bool,
    #[arg(long, hide = true)]
    pub(super) detach_step: Option<DetachStep>,
    /// Keep the database, the credentials and the logs here [default: the user's data directory]
    #[arg(long, env = "COMMONPLACE_DATA", value_name = "DIR")]
    pub(super) data: Option<PathBuf>,
    /// Serve HTTP on this address; port 0 takes a free one
    #[arg(long, env = "COMMONPLACE_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:7777")]
    pub(super) listen: SocketAddr,
    /// Use this Postgres instead of starting one
    #[arg(long, env = Dependency::Postgres.variable(), value_name = "URL", hide_env_values = true)]
    pub(super) database_url: Option<String>,
    /// Use this Redis instead of starting one
    #[arg(long, env = Dependency::Redis.variable(), value_name = "URL", hide_env_values = true)]
    pub(super) redis_url: Option<String>,
    /// Use this NATS instead of starting one
    #[arg(long, env = Dependency::Nats.variable(), value_name = "URL", hide_env_values = true)]
    pub(super) nats_url: Option<String>,
    /// A proxy in front ends TLS, so clear text may be served beyond loopback
    #[arg(long, env = "COMMONPLACE_BEHIND_TLS_PROXY")]
    #[arg(value_parser = clap::builder::BoolishValueParser::new())]
    pub(super) behind_tls_proxy: bool,
    /// Serve the gateway's metrics here, and commit's, search's, engram's and embed's on the next ports
    #[arg(long, env = "COMMONPLACE_METRICS_LISTEN", value_name = "ADDR")]
    pub(super) metrics_listen: Option<SocketAddr>,
    /// Search by meaning too, with a model that is downloaded once
    #[arg(long, env = "COMMONPLACE_EMBED", value_name = "on|off", default_value = "on")]
    #[arg(action = clap::ArgAction::Set, value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
    pub(super) embed: bool,
    #[command(flatten)]
    pub(super) embedder: EmbedderOptions,
    #[command(flatten)]
    pub(super) tls: TlsOptions,
}

/// Which server `status` and `down` mean.
#[derive(clap::Args)]
pub(crate) struct DataOption {
    /// The data directory, as given to `up` [default: the user's data directory]
    #[arg(long, env = "COMMONPLACE_DATA", value_name = "DIR")]
    data: Option<PathBuf>,
}

impl DataOption {
    pub(super) fn dir(&self) -> anyhow::Result<PathBuf> {
        absolute_data_dir(self.data.clone())
    }
}

fn absolute_data_dir(given: Option<PathBuf>) -> anyhow::Result<PathBuf> {
    std::path::absolute(given.map_or_else(default_data_dir, Ok)?).context("--data is not a path")
}

impl Options {
    pub(super) fn data_dir(&self) -> anyhow::Result<PathBuf> {
        absolute_data_dir(self.data.clone())
    }

    pub(super) fn given_url(&self, dependency: Dependency) -> Option<&str> {
        let url = match dependency {
            Dependency::Postgres => &self.database_url,
            Dependency::Redis => &self.redis_url,
            Dependency::Nats => &self.nats_url,
        };
        url.as_deref().filter(|url| !url.is_empty())
    }
}
