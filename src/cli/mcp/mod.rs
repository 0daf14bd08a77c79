//! `commonplace mcp`: MCP on stdio, as a bridge to a gateway's `/mcp`.

use std::{collections::HashMap, sync::Arc};

use anyhow::bail;
use commonplace_client::{Client, Error};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, stdin, stdout},
    sync::Semaphore,
    task::{self, AbortHandle, JoinError, JoinSet},
};

use super::connection::ConnectionOptions;
use crate::terminal::note;

/// The requests that are at the gateway at once.
const MAX_RUNNING: usize = 16;
/// The requests that run or wait. Those that wait were read, so that they can be cancelled.
const MAX_PENDING: usize = 1024;
const LOST: &str = "the gateway's answer was lost, so a write may or may not have landed: \
    read first, and repeat it only if it is missing, with the hash that you read as replaces";
const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const INTERNAL_ERROR: i32 = -32603;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Offer further tools: `database` has transact, history and restore; `engrams` the public board
    #[arg(long, value_name = "SETS", value_delimiter = ',', value_parser = ["database", "engrams"])]
    tools: Vec<String>,
    #[command(flatten)]
    connection: ConnectionOptions,
}

/// Passes each line of stdin on, until it has ended and every request is answered or cancelled.
pub(crate) async fn run(options: Options) -> anyhow::Result<()> {
    let (client, tools) = (options.connection.connect()?, options.tools.join(","));
    let slots = Arc::new(Semaphore::new(MAX_RUNNING));
    let upstream = Upstream { client, tools, slots, negotiated: None };
    let mut bridge = Bridge { upstream, tasks: JoinSet::new(), pending: HashMap::new() };

    // Only this loop writes to stdout, so that answers never interleave.
    let (mut lines, mut out, mut is_open) = (BufReader::new(stdin()).split(b'\n'), stdout(), true);
    loop {
        let answer = tokio::select! {
            line = lines.next_segment(), if is_open && bridge.tasks.len() < MAX_PENDING => {
                let Some(line) = line? else {
                    is_open = false;
                    continue;
                };
                bridge.accept(line).await
            }
            Some(finished) = bridge.tasks.join_next_with_id() => bridge.finish(finished)?,
            else => return Ok(()),
        };
        if let Some(answer) = answer {
            out.write_all(format!("{answer}\n").as_bytes()).await?;
            out.flush().await?;
        }
    }
}

struct Bridge {
    upstream: Upstream,
    tasks: JoinSet<Value>,
    /// The JSON-RPC id of each task whose answer is still wanted.
    pending: HashMap<task::Id, (Value, AbortHandle)>,
}

impl Bridge {
    /// Starts what `line` asks for, and gives the answer if there is one already.
    async fn accept(&mut self, line: Vec<u8>) -> Option<Value> {
        if line.trim_ascii().is_empty() {
            return None;
        }
        let message: Value = match serde_json::from_slice(&line) {
            Ok(message @ Value::Object(_)) => message,
            Ok(_) => {
                return Some(failure(&Value::Null, INVALID_REQUEST, "expected one JSON object"));
            }
            Err(error) => return Some(failure(&Value::Null, PARSE_ERROR, &error.to_string())),
        };
        if message["method"] == "notifications/cancelled" {
            self.cancel(&message["params"]["requestId"]);
            return None;
        }
        // The gateway keeps no state, so it has no use for notifications and asks nothing back.
        let id = message.get("id").filter(|_| message.get("method").is_some())?.clone();
        if message["method"] == "initialize" {
            // Later requests name the revision that it agrees on, so they wait for it.
            self.upstream.negotiated = None;
            let answer = self.upstream.answer(&message, line).await;
            self.upstream.negotiated = answer["result"]["protocolVersion"].as_str().map(Into::into);
            return Some(answer);
        }
        let upstream = self.upstream.clone();
        let task = self.tasks.spawn(async move { upstream.answer(&message, line).await });
        self.pending.insert(task.id(), (id, task));
        None
    }

    /// Drops the request `id`, and with it the connection that it waits on.
    fn cancel(&mut self, id: &Value) {
        for (_, (_, task)) in self.pending.extract_if(|_, (pending, _)| pending == id) {
            task.abort();
        }
    }

    /// The answer of a task that has ended, unless its request was cancelled.
    fn finish(
        &mut self,
        finished: Result<(task::Id, Value), JoinError>,
    ) -> anyhow::Result<Option<Value>> {
        match finished {
            Ok((task, answer)) => Ok(self.pending.remove(&task).map(|_| answer)),
            Err(error) if error.is_cancelled() => Ok(None),
            Err(error) => Err(error.into()),
        }
    }
}

/// The gateway's `/mcp`.
#[derive(Clone)]
struct Upstream {
    client: Client,
    tools: String,
    slots: Arc<Semaphore>,
    /// The protocol revision that `initialize` agreed on. Later revisions name theirs in each message.
    negotiated: Option<String>,
}

impl Upstream {
    /// Every request gets an answer, even while the gateway is away, so the client can go on.
    async fn answer(&self, message: &Value, line: Vec<u8>) -> Value {
        self.forward(message, line).await.unwrap_or_else(|error| {
            note(format_args!("error: {error:#}"));
            failure(&message["id"], INTERNAL_ERROR, &format!("{error:#}"))
        })
    }

    async fn forward(&self, message: &Value, line: Vec<u8>) -> anyhow::Result<Value> {
        let _slot = self.slots.acquire().await?;
        let parameters = &message["params"];
        let revision = parameters["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str();
        let mirrored = [
            ("mcp-protocol-version", revision.or(self.negotiated.as_deref())),
            ("mcp-method", message["method"].as_str()),
            ("mcp-name", parameters["name"].as_str().or(parameters["uri"].as_str())),
        ];
        let headers: Vec<_> =
            mirrored.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        let (status, text) = match self.client.post_mcp(&self.tools, &headers, line).await {
            Ok(response) => response,
            Err(Error::Unreachable { cause, .. }) => {
                bail!("cannot reach the gateway: is `commonplace up` running?: {cause}")
            }
            Err(Error::Interrupted(cause)) => bail!("{LOST}: {cause}"),
            Err(error) => return Err(error.into()),
        };
        match serde_json::from_str::<Value>(&text) {
            Ok(answer) if answer["id"] == message["id"] => Ok(answer),
            // A proxy answers so when it has lost the gateway, perhaps after the commit.
            _ if status >= 500 && message["method"] == "tools/call" => {
                bail!("{LOST}: {status}: {text:.500}")
            }
            _ => bail!("the gateway answered {status}: {text:.500}"),
        }
    }
}

fn failure(id: &Value, code: i32, message: &str) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } })
}
