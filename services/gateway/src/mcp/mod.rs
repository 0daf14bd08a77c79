//! MCP over streamable HTTP. It keeps no sessions, so any gateway can take any request.

mod arguments;
mod bounds;
mod concepts;
mod context;
mod documents;
mod empty;
mod engrams;
mod history;
mod recovery;
mod repeats;
mod server;
mod tables;
mod tools;

use std::{sync::Arc, time::Duration};

use axum::{
    body::Body,
    extract::State,
    response::{IntoResponse, Response},
};
use commonplace_proto::v1::Scope;
use commonplace_runtime::{Call, Error, Reason};
use http::{
    HeaderValue, Request,
    header::{AUTHORIZATION, CACHE_CONTROL, ORIGIN},
    request::Parts,
};
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
};
use serde::Deserialize;
use tokio::{runtime::Handle, task::block_in_place};

use self::{repeats::Keys, server::Server, tools::ToolSet};
use crate::{
    caller::Caller,
    edge::{BodyLimit, Refusal, read_body},
    gateway::Gateway,
    knowledge::{idempotency_key, query},
};

/// Fits the largest document with the escapes that real text needs.
const WRITER: BodyLimit = BodyLimit { bytes: 32 << 20, deadline: Duration::from_secs(120) };
const READER: BodyLimit = BodyLimit { bytes: LARGE, deadline: Duration::from_secs(30) };
const LARGE: usize = 1 << 20;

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
    let mut response = exchange(gateway, request, body).await.unwrap_or_else(|no| no.text());
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

async fn exchange(gateway: Arc<Gateway>, request: Parts, body: Body) -> Result<Response, Refusal> {
    check_origin(&gateway, &request)?;
    let settings: Settings = query(&request)?;
    let caller = Caller::admit(gateway, &request, settings.tenant.unwrap_or_default()).await?;
    let scope = scope(&caller).await?;
    let tools =
        ToolSet::new(caller.gateway(), settings.tools.as_deref().unwrap_or_default(), scope)?;

    let capacity = &caller.gateway().bytes;
    let limit = if scope >= Some(Scope::Write) { WRITER } else { READER };
    let mut body = read_body(body, limit, capacity).await?;
    let _parsed = capacity.reserve(parsed_size(&body))?;
    let is_large = body.len() > LARGE;

    let keys = Keys::new(idempotency_key(&request)?, credential(caller.gateway(), &request));
    let server = Server { caller: caller.clone(), tools, keys, call: Call::current() };
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        // Every request bears a token, which a page on a rebound name does not have.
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

/// The secret that the request was admitted with.
fn credential<'a>(gateway: &'a Gateway, request: &'a Parts) -> &'a [u8] {
    let of_socket = gateway.options.socket_token.as_deref().unwrap_or_default();
    request.headers.get(AUTHORIZATION).map_or(of_socket.as_bytes(), HeaderValue::as_bytes)
}

/// The token's scope, or `None` if it is valid but the commit service is away. Reads still work then.
async fn scope(caller: &Caller) -> Result<Option<Scope>, Error> {
    match caller.authenticate().await {
        Ok(grant) => Ok(Some(grant.scope())),
        Err(error) if error.reason() == Reason::Unavailable => {
            caller.snapshot(String::new()).await.map(|_| None)
        }
        Err(error) => Err(error),
    }
}

/// About the memory that rmcp needs for `json`: a few copies of its text and of a node for each value.
fn parsed_size(json: &[u8]) -> usize {
    3 * json.len() + 100 * memchr::memchr2_iter(b',', b'[', json).count()
}
