//! The gateway's settings.

use std::{net::SocketAddr, path::PathBuf};

use commonplace_runtime::{TlsOptions, parse_size};

use crate::{engrams::EngramOptions, limits::LimitOptions, upstream::UpstreamOptions};

/// The settings of `commonplace serve gateway`.
#[derive(Clone, clap::Args)]
#[group(id = "gateway")]
pub struct Options {
    /// Serve HTTP on this address
    #[arg(long, env = "COMMONPLACE_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:7777")]
    pub listen: SocketAddr,
    /// Also serve this unix socket, which only this user can open
    #[arg(long, env = "COMMONPLACE_SOCKET", value_name = "PATH")]
    pub socket: Option<PathBuf>,
    /// The token for requests on the unix socket that bring none
    #[arg(long, env = "COMMONPLACE_SOCKET_TOKEN", value_name = "TOKEN", hide_env_values = true)]
    pub socket_token: Option<String>,
    /// A proxy in front ends TLS, so clear text may be served beyond loopback
    #[arg(long, env = "COMMONPLACE_BEHIND_TLS_PROXY", value_parser = clap::builder::BoolishValueParser::new())]
    pub behind_tls_proxy: bool,
    /// Open connections; further ones are answered with 503
    #[arg(long, env = "COMMONPLACE_MAX_CONNECTIONS", value_name = "N", default_value_t = 10_000)]
    pub max_connections: u32,
    /// Memory for large requests and answers; past it, they get 503. The board has a quarter more
    #[arg(long, env = "COMMONPLACE_MAX_BYTES_IN_FLIGHT", value_name = "SIZE", default_value = "512MiB", value_parser = parse_size)]
    pub max_bytes_in_flight: u64,
    #[command(flatten)]
    pub upstream: UpstreamOptions,
    #[command(flatten)]
    pub board: EngramOptions,
    #[command(flatten)]
    pub limits: LimitOptions,
    #[command(flatten)]
    pub tls: TlsOptions,
}
