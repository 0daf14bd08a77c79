//! `commonplace mcp`: MCP on stdio, as a bridge to a gateway's `/mcp`.

mod gateway;
mod upstream;

use std::{collections::HashMap, sync::Arc};

use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, stdin, stdout},
    task::{self, AbortHandle, JoinError, JoinSet},
};

use self::{gateway::Gateway, upstream::Upstream};
use super::connection::ConnectionOptions;
use crate::terminal::note;

/// The requests that run or wait. Those that wait were read, so that they can be cancelled.
const MAX_PENDING: usize = 1024;
const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Offer further tools: `database` has transact and restore; `engrams` the public board
    #[arg(long, value_name = "SETS", value_delimiter = ',', value_parser = ["database", "engrams"])]
    tools: Vec<String>,
    #[command(flatten)]
    connection: ConnectionOptions,
}

pub(crate) async fn run(options: Options) -> anyhow::Result<()> {
    let gateway = Arc::new(Gateway::new(options.connection)?);
    // The server starts while the client shakes hands, so that the first call seldom has to wait.
    let start = async {
        if let Some(local) = gateway.local()
            && let Err(error) = local.start().await
        {
            note(format_args!("error: {error:#}"));
        }
    };
    let upstream = Upstream::new(gateway.clone(), options.tools.join(","));
    tokio::join!(start, serve(upstream)).1
}

/// Passes each line of stdin on, until it has ended and every request is answered or cancelled.
async fn serve(upstream: Upstream) -> anyhow::Result<()> {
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
            return Some(self.upstream.initialize(&message, line).await);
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

fn failure(id: &Value, code: i32, message: &str) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } })
}
