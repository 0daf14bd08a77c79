//! The gateway: HTTP and MCP in, gRPC out. It has no database and no domain logic.

mod caller;
mod edge;
mod engrams;
mod gateway;
mod knowledge;
mod limits;
mod mcp;
mod openapi;
mod options;
mod pages;
mod routes;
mod upstream;

use commonplace_runtime::Shutdown;

use crate::{edge::Listeners, gateway::Gateway};
pub use options::Options;

/// Serves until `shutdown` closes and the requests in flight have been answered.
pub async fn serve(options: Options, shutdown: Shutdown) -> anyhow::Result<()> {
    let listeners = Listeners::bind(&options).await?;
    let gateway = Gateway::start(options, shutdown.clone())?;
    listeners.serve(routes::router(gateway), shutdown).await;
    Ok(())
}
