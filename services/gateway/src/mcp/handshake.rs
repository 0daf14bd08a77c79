//! What the server says of itself when a client connects. It is the same for every caller.

use rmcp::model::{Implementation, ServerCapabilities, ServerConfig};

use super::instructions::INSTRUCTIONS;

pub(super) fn server_info() -> ServerConfig {
    ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_resources().build())
        .with_server_info(Implementation::new("commonplace", env!("CARGO_PKG_VERSION")))
        .with_instructions(INSTRUCTIONS)
}
