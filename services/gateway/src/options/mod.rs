//! The gateway's settings.

mod board;

pub(crate) use board::{BoardOptions, Origin};
use commonplace_runtime::{TlsOptions, parse_size};

use crate::{http::ListenOptions, limits::LimitOptions, upstream::UpstreamOptions};

/// The settings of `commonplace serve gateway`.
#[derive(Clone, clap::Args)]
#[group(id = "gateway")]
pub struct Options {
    #[command(flatten)]
    pub listeners: ListenOptions,
    /// Memory for large requests and answers; one token gets half. The board has a quarter more
    #[arg(long, env = "COMMONPLACE_MAX_BYTES_IN_FLIGHT", value_name = "SIZE", default_value = "512MiB", value_parser = parse_size)]
    pub max_bytes_in_flight: u64,
    #[command(flatten)]
    pub upstream: UpstreamOptions,
    #[command(flatten)]
    pub board: BoardOptions,
    #[command(flatten)]
    pub limits: LimitOptions,
    #[command(flatten)]
    pub tls: TlsOptions,
}
