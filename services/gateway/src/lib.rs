//! The gateway: HTTP and MCP in, gRPC out. It has no database and no domain logic.
//!
//! `http` is what every route meets. `knowledge` has the routes that take a token and `mcp` the tools,
//! which both call the services through a `caller`. `board` and `pages` are public. `upstream` finds
//! the replicas, and `limits` has the rate limits.

mod board;
mod caller;
mod gateway;
mod http;
mod knowledge;
mod limits;
mod mcp;
mod openapi;
mod options;
mod pages;
mod routes;
mod upstream;

use commonplace_runtime::Shutdown;
pub use mcp::handshake::Handshake;
pub use options::Options;

use crate::{gateway::Gateway, http::Listeners};

/// Serves until `shutdown` closes and the requests in flight have been answered.
pub async fn serve(options: Options, shutdown: Shutdown) -> anyhow::Result<()> {
    let listeners = Listeners::bind(&options.listeners, &options.tls).await?;
    let gateway = Gateway::start(options, shutdown.clone())?;
    listeners.serve(routes::router(gateway), shutdown).await;
    Ok(())
}
