//! The MCP server of one request: it lists and calls tools, and serves the manifest as a resource.

use commonplace_runtime::Call;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, JsonObject,
        ListResourcesResult, ListToolsResult, PaginatedRequestParams, ReadResourceRequestParams,
        ReadResourceResponse, ReadResourceResult, Resource, ResourceContents, ServerConfig,
    },
    service::RequestContext,
};
use serde_json::Value;

use super::{
    arguments::decode_bundles,
    bounds,
    empty::drop_unused,
    handshake::server_info,
    locate::{complete_revisions, explain_nothing},
    recovery,
    repeats::KeySource,
    tables,
    tool::{Tool, ToolResult},
    tool_sets::ToolSet,
};
use crate::{caller::Caller, http::Refusal};

const MANIFEST: &str = "okf://manifest";
const TSV: &str = "text/tab-separated-values";

#[derive(Clone)]
pub(super) struct Server {
    pub caller: Caller,
    pub tools: ToolSet,
    pub keys: KeySource,
    /// rmcp answers in a task of its own, which would lose the request's id and trace.
    pub call: Option<Call>,
}

impl Server {
    async fn run(&self, tool: &Tool, mut input: JsonObject) -> ToolResult {
        drop_unused(&mut input, &tool.schema)?;
        let mut input = Value::from(input);
        complete_revisions(&self.caller, &mut input).await?;
        // The search service takes either spelling of a bundle by itself.
        if !matches!(tool.name(), "manifest" | "search" | "context" | "grep") {
            decode_bundles(&self.caller, &mut input).await?;
        }
        let bundle = input["bundle"].as_str().map(String::from);
        let mut result = tool.run(self.caller.clone(), input, self.keys.clone()).await;
        if let Err(refusal) = &mut result
            && recovery::is_about_absence(tool, refusal)
            && let Ok(Some(cause)) = explain_nothing(&self.caller, bundle.as_deref()).await
        {
            refusal.failure.message += &format!("\n[{cause}]");
        }
        result
    }

    async fn in_call(&self, work: impl Future<Output = ToolResult>) -> ToolResult {
        match &self.call {
            Some(call) => call.scope(work).await,
            None => work.await,
        }
    }
}

pub(super) fn resources() -> ListResourcesResult {
    let manifest = Resource::new(MANIFEST, "manifest")
        .with_description("One row for each concept")
        .with_mime_type(TSV);
    ListResourcesResult::with_all_items(vec![manifest])
}

fn failed(refusal: impl Into<Refusal>) -> ErrorData {
    ErrorData::internal_error(refusal.into().failure.message, None)
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        server_info()
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        self.tools.list().map(ListToolsResult::with_all_items).map_err(failed)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if let Some(client) = context.meta.client_info() {
            self.caller.set_client(&client.name);
        }
        let Some(tool) = self.tools.find(&request.name) else {
            return Err(ErrorData::invalid_params("no such tool: list the tools again", None));
        };
        let result = self.in_call(async {
            self.tools.permit(tool)?;
            Box::pin(self.run(tool, request.arguments.unwrap_or_default())).await
        });
        let block = |text| vec![ContentBlock::text(bounds::answer(text))];
        Ok(match result.await {
            Ok(text) => CallToolResult::success(block(text)),
            Err(refusal) => CallToolResult::error(block(recovery::explain(tool, &refusal))),
        }
        .into())
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        Ok(resources())
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        if request.uri != MANIFEST {
            return Err(ErrorData::resource_not_found(format!("only {MANIFEST} exists"), None));
        }
        let manifest = tables::manifest(self.caller.clone(), tables::Manifest::default());
        let text = self.in_call(manifest).await.map_err(failed)?;
        let contents = ResourceContents::text(bounds::answer(text), MANIFEST).with_mime_type(TSV);
        Ok(ReadResourceResult::new(vec![contents]).into())
    }
}
