//! Answers one request: here if it is part of the handshake, and otherwise from the gateway.

use std::sync::Arc;

use anyhow::bail;
use commonplace_gateway::Handshake;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::{
    failure,
    gateway::{Gateway, LOST},
};
use crate::terminal::note;

const INTERNAL_ERROR: i32 = -32603;
/// A longer name is cut, so that it cannot make the headers of every request too large.
const MAX_CLIENT_NAME_BYTES: usize = 256;

/// The gateway's `/mcp`, and what the client has said of itself.
#[derive(Clone)]
pub(super) struct Upstream {
    gateway: Arc<Gateway>,
    tools: String,
    /// The protocol revision that `initialize` agreed on. Later revisions name theirs in each message.
    negotiated: Option<String>,
    /// The name given in `initialize`. The gateway keeps no sessions, so each request repeats it.
    client_name: Option<String>,
}

impl Upstream {
    pub(super) fn new(gateway: Arc<Gateway>, tools: String) -> Self {
        Self { gateway, tools, negotiated: None, client_name: None }
    }

    /// Answers `initialize`, and keeps what later requests need of it.
    pub(super) async fn initialize(&mut self, message: &Value, line: Vec<u8>) -> Value {
        self.negotiated = None;
        let answer = self.answer(message, line).await;
        self.negotiated = answer["result"]["protocolVersion"].as_str().map(Into::into);
        self.client_name = message["params"]["clientInfo"]["name"].as_str().map(Into::into);
        answer
    }

    /// Every request gets an answer, even while the gateway is away, so the client can go on.
    pub(super) async fn answer(&self, message: &Value, line: Vec<u8>) -> Value {
        self.exchange(message, line).await.unwrap_or_else(|error| {
            note(format_args!("error: {error:#}"));
            failure(&message["id"], INTERNAL_ERROR, &format!("{error:#}"))
        })
    }

    async fn exchange(&self, message: &Value, line: Vec<u8>) -> anyhow::Result<Value> {
        let (method, parameters) = (message["method"].as_str(), &message["params"]);
        let revision = parameters["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str();
        let client_name = self.encoded_client_name(&parameters["_meta"]);
        let headers = [
            ("mcp-protocol-version", revision.or(self.negotiated.as_deref())),
            ("mcp-method", method),
            ("mcp-name", parameters["name"].as_str().or(parameters["uri"].as_str())),
            ("x-client-name", client_name.as_deref()),
        ];
        let headers: Vec<_> =
            headers.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        let (status, text) = match self.handshake(method.unwrap_or_default()) {
            Some(handshake) => handshake.answer(&headers, line).await?,
            None => self.gateway.post(&self.tools, &headers, line).await?,
        };
        match serde_json::from_str::<Value>(&text) {
            Ok(answer) if answer["id"] == message["id"] => Ok(answer),
            // A proxy answers so when it has lost the gateway, perhaps after the commit.
            _ if status >= 500 && method == Some("tools/call") => {
                bail!("{LOST}: {status}: {text:.500}")
            }
            _ => bail!("the gateway answered {status}: {text:.500}"),
        }
    }

    /// What can answer `method` without a gateway, if anything can.
    fn handshake(&self, method: &str) -> Option<Handshake> {
        match method {
            "initialize" | "server/discover" | "ping" => Some(Handshake::default()),
            // Clients give up on these sooner than a first start ends. The server that is starting
            // is this same program, so what it will offer its admin is known.
            "tools/list" | "resources/list" | "resources/templates/list"
                if self.gateway.is_starting_for_admin() =>
            {
                Handshake::for_admin(&self.tools)
            }
            _ => None,
        }
    }

    /// Revisions without `initialize` name the client in the `meta` of each request.
    fn encoded_client_name(&self, meta: &Value) -> Option<String> {
        let name = meta["io.modelcontextprotocol/clientInfo"]["name"].as_str();
        let name = name.or(self.client_name.as_deref()).filter(|name| !name.is_empty())?;
        let name = &name[..name.floor_char_boundary(MAX_CLIENT_NAME_BYTES)];
        Some(utf8_percent_encode(name, NON_ALPHANUMERIC).to_string())
    }
}
