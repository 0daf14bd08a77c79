//! MCP over streamable HTTP. It keeps no sessions, so any gateway can take any request.

mod arguments;
mod bounds;
mod changed_lines;
mod changes;
mod concepts;
mod context;
mod documents;
mod empty;
mod engrams;
mod filter;
mod grep;
pub(crate) mod handshake;
mod history;
mod instructions;
mod locate;
mod recovery;
mod remember;
mod repeats;
mod schema;
mod server;
mod tables;
mod tool;
mod tool_sets;

use std::{sync::Arc, time::Duration};

use axum::{
    body::Body,
    extract::State,
    response::{IntoResponse, Response},
};
use commonplace_runtime::Call;
use commonplace_types::{Error, Reason, Scope};
use http::{
    HeaderValue, Request,
    header::{CACHE_CONTROL, ORIGIN},
    request::Parts,
};
use percent_encoding::percent_decode;
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
};
use serde::Deserialize;
use tokio::{runtime::Handle, task::block_in_place};

use self::{repeats::KeySource, server::Server, tool_sets::ToolSet};
use crate::{
    caller::Caller,
    gateway::Gateway,
    http::{BodyLimit, Refusal, read_body},
    knowledge::{IdempotencyKey, parse_query},
};

/// Fits the largest document with the escapes that real text needs.
const WRITER_BODY: BodyLimit = BodyLimit { bytes: 32 << 20, deadline: Duration::from_mins(2) };
const READER_BODY: BodyLimit =
    BodyLimit { bytes: LARGE_BODY_BYTES, deadline: Duration::from_secs(30) };
const LARGE_BODY_BYTES: usize = 1 << 20;
/// Before revision 2026-07-28, a client names itself only in `initialize`, which a server without sessions
/// forgets. This header takes its place.
const CLIENT_NAME: &str = "x-client-name";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    /// Further sets of tools, separated by commas.
    tools: Option<String>,
    /// For an operator's token.
    tenant: Option<String>,
}

/// `POST /mcp`
pub(crate) async fn serve(
    State(gateway): State<Arc<Gateway>>,
    request: Parts,
    body: Body,
) -> Response {
    let mut response =
        exchange(gateway, request, body).await.unwrap_or_else(|refusal| refusal.text());
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

async fn exchange(gateway: Arc<Gateway>, request: Parts, body: Body) -> Result<Response, Refusal> {
    check_origin(&gateway, &request)?;
    let settings: Settings = parse_query(&request.uri)?;
    let caller = Caller::admit(
        &gateway,
        &request,
        settings.tenant.as_deref().filter(|name| !name.is_empty()),
    )
    .await?;
    if let Some(name) = request.headers.get(CLIENT_NAME) {
        caller.set_client(&percent_decode(name.as_bytes()).decode_utf8_lossy());
    }
    let scope = scope(&caller).await?;
    let tools =
        ToolSet::new(caller.gateway(), settings.tools.as_deref().unwrap_or_default(), scope)?;

    let capacity = &caller.bytes();
    let limit = if scope >= Some(Scope::Write) { WRITER_BODY } else { READER_BODY };
    let mut body = read_body(body, limit, capacity).await?;
    let _parsed = capacity.reserve(parsed_size(&body))?;
    let is_large = body.len() > LARGE_BODY_BYTES;

    let keys = KeySource::new(IdempotencyKey::of(&request.headers)?.0, caller.token());
    let server = Server { caller: caller.clone(), tools, keys, call: Call::current() };
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        // This check guards against DNS rebinding, but a web page that tries that has no token.
        .disable_allowed_hosts()
        .with_max_request_body_bytes(limit.bytes);
    let sessions = Arc::new(NeverSessionManager::default());
    let service = StreamableHttpService::new(move || Ok(server.clone()), sessions, config);
    let answer = service.handle(Request::from_parts(request, Body::from(body.take())));
    // rmcp parses the body inside this future.
    let answer =
        if is_large { block_in_place(|| Handle::current().block_on(answer)) } else { answer.await };
    Ok(answer.into_response())
}

fn check_origin(gateway: &Gateway, request: &Parts) -> Result<(), Error> {
    let Some(origin) = request.headers.get(ORIGIN) else { return Ok(()) };
    if gateway.options.board.public_url.as_ref().is_some_and(|ours| ours.as_str() == origin) {
        return Ok(());
    }
    Err(Error::new(Reason::Forbidden, "pages of this origin may not use MCP"))
}

/// The token's scope, or `None` if it is valid but the commit service is away. Reads still work then.
async fn scope(caller: &Caller) -> Result<Option<Scope>, Error> {
    match caller.authenticate().await {
        Ok(grant) => Ok(Some(grant.scope().into())),
        Err(error) if error.reason() == Reason::Unavailable => {
            caller.check_token_for_reads().await.map(|()| None)
        }
        Err(error) => Err(error),
    }
}

/// About the memory that rmcp needs for `json`: a few copies of its text and of a node for each value.
fn parsed_size(json: &[u8]) -> usize {
    3 * json.len() + 100 * memchr::memchr2_iter(b',', b'[', json).count()
}
