//! `commonplace mcp`: MCP on stdio, as a bridge to a gateway's `/mcp`.

use std::time::Duration;

use anyhow::{Context, bail};
use reqwest::{
    Url,
    header::{ACCEPT, CONTENT_TYPE},
};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, stdin, stdout};

use crate::client::{ConnectionOptions, note};

/// Longer than the gateway's own deadlines, so it only ends the wait for one that hangs.
const TIMEOUT: Duration = Duration::from_secs(360);
const PARSE_ERROR: i32 = -32700;
const INTERNAL_ERROR: i32 = -32603;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Offer further tools: `database` has transact, history and restore; `engrams` the public board
    #[arg(long, value_name = "SETS", value_delimiter = ',', value_parser = ["database", "engrams"])]
    tools: Vec<String>,
    #[command(flatten)]
    connection: ConnectionOptions,
}

/// Passes each line of stdin on, in order, until it ends.
pub(crate) async fn run(options: Options) -> anyhow::Result<()> {
    let connection = options.connection.resolve()?;
    let mut url = connection.url(&["mcp"]);
    url.query_pairs_mut()
        .append_pair("tools", &options.tools.join(","))
        .extend_pairs(connection.tenant.iter().map(|tenant| ("tenant", tenant)));
    let mut bridge = Bridge { http: connection.http()?, url, negotiated: None };

    let (mut lines, mut out) = (BufReader::new(stdin()).split(b'\n'), stdout());
    while let Some(line) = lines.next_segment().await? {
        if let Some(answer) = bridge.answer(line).await {
            out.write_all(format!("{answer}\n").as_bytes()).await?;
            out.flush().await?;
        }
    }
    Ok(())
}

struct Bridge {
    http: reqwest::Client,
    url: Url,
    /// The protocol revision that `initialize` agreed on. Later revisions name theirs in each message.
    negotiated: Option<String>,
}

impl Bridge {
    /// Every request gets an answer, even while the gateway is away, so the client can go on.
    async fn answer(&mut self, line: Vec<u8>) -> Option<Value> {
        if line.trim_ascii().is_empty() {
            return None;
        }
        let message: Value = match serde_json::from_slice(&line) {
            Ok(message) => message,
            Err(error) => return Some(failure(&Value::Null, PARSE_ERROR, error.to_string())),
        };
        // The gateway keeps no state, so it has no use for notifications and asks nothing back.
        let id = message.get("id").filter(|_| message.get("method").is_some())?;
        match self.forward(&message, line).await {
            Ok(answer) => {
                if message["method"] == "initialize" {
                    self.negotiated = answer["result"]["protocolVersion"].as_str().map(Into::into);
                }
                Some(answer)
            }
            Err(error) => {
                note(format_args!("error: {error:#}"));
                Some(failure(id, INTERNAL_ERROR, format!("{error:#}")))
            }
        }
    }

    async fn forward(&self, message: &Value, line: Vec<u8>) -> anyhow::Result<Value> {
        let parameters = &message["params"];
        let negotiated = self.negotiated.as_deref().filter(|_| message["method"] != "initialize");
        let revision = parameters["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str();
        let mirrored = [
            ("mcp-protocol-version", revision.or(negotiated)),
            ("mcp-method", message["method"].as_str()),
            ("mcp-name", parameters["name"].as_str().or(parameters["uri"].as_str())),
        ];
        let mut request = self.http.post(self.url.clone()).timeout(TIMEOUT).body(line);
        request = request.header(CONTENT_TYPE, "application/json");
        request = request.header(ACCEPT, "application/json, text/event-stream");
        for (name, value) in mirrored {
            if let Some(value) = value {
                request = request.header(name, value);
            }
        }

        const LOST: &str = "the gateway's answer was lost: read before you repeat a write";
        let response = match request.send().await {
            Err(error) if error.is_connect() => {
                return Err(error)
                    .context("cannot reach the gateway: is `commonplace up` running?");
            }
            response => response.context(LOST)?,
        };
        let (status, text) = (response.status(), response.text().await.context(LOST)?);
        match serde_json::from_str::<Value>(&text) {
            Ok(answer) if answer["id"] == message["id"] => Ok(answer),
            _ => bail!("the gateway answered {status}: {text:.500}"),
        }
    }
}

fn failure(id: &Value, code: i32, message: String) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } })
}
