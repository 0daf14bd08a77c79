//! What the server says of itself when a client connects. It is the same for every caller.

use std::sync::Arc;

use axum::body::Body;
use commonplace_types::Scope;
use http::{
    Request,
    header::{ACCEPT, CONTENT_TYPE, HOST},
};
use http_body_util::BodyExt;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        Implementation, ListResourcesResult, ListToolsResult, PaginatedRequestParams,
        ServerCapabilities, ServerConfig, Tool,
    },
    service::RequestContext,
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
    },
};

use super::{instructions::INSTRUCTIONS, server::resources, tool_sets::ToolSet};

pub(super) fn server_info() -> ServerConfig {
    ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_resources().build())
        .with_server_info(Implementation::new("commonplace", env!("CARGO_PKG_VERSION")))
        .with_instructions(INSTRUCTIONS)
}

/// Answers as a gateway would, but without one, the requests that need no service: `initialize`,
/// `server/discover`, `ping`, and the lists of tools and resources. By default it lists no tools.
#[derive(Clone, Default)]
pub struct Handshake {
    tools: Vec<Tool>,
}

impl Handshake {
    /// One that lists what an admin is offered, with the further sets in `tools`. It is `None` if only
    /// a gateway can tell, since the board may be off.
    pub fn for_admin(tools: &str) -> Option<Self> {
        let tools = ToolSet::with_board(false, tools, Some(Scope::Admin)).ok()?.list().ok()?;
        Some(Self { tools })
    }

    /// The status and body with which `/mcp` answers `message`, posted with `headers`. It goes through
    /// the same transport, so each revision of the protocol is checked and shaped in the same way.
    pub async fn answer(
        self,
        headers: &[(&str, &str)],
        message: Vec<u8>,
    ) -> anyhow::Result<(u16, String)> {
        let mut request = Request::post("/mcp")
            .header(HOST, "localhost")
            .header(CONTENT_TYPE, "application/json")
            .header(ACCEPT, "application/json, text/event-stream");
        for &(name, value) in headers {
            request = request.header(name, value);
        }
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true);
        let sessions = Arc::new(NeverSessionManager::default());
        let service = StreamableHttpService::new(move || Ok(self.clone()), sessions, config);
        let (head, body) = service.handle(request.body(Body::from(message))?).await.into_parts();
        let body = body.collect().await?.to_bytes();
        Ok((head.status.as_u16(), String::from_utf8_lossy(&body).into_owned()))
    }
}

impl ServerHandler for Handshake {
    fn get_info(&self) -> ServerConfig {
        server_info()
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.clone()))
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        Ok(resources())
    }
}
