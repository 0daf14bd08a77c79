//! `commonplace mcp` on a data directory, whose server it starts.

use std::{fs, io::ErrorKind, net::TcpListener};

use commonplace_harness::{Cli, Signal, eventually, is_running, send};
use futures_util::future::join_all;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStdout},
    time::{Duration, timeout},
};

use super::*;
use crate::up::{local_data::LocalData, on_servers_of};

#[tokio::test]
async fn agents_that_start_together_on_no_data_directory_share_one_server_that_outlives_them() {
    let data = LocalData::new();
    let agents = (0..4).map(|n| {
        let input = format!("{}\n{}\n", initialize("2025-06-18"), write(&format!("note{n}")));
        data.starting(&["mcp"]).stdin(input).into_future()
    });
    let detached = data.starting(&["up", "--detach"]).into_future();
    let (agents, detached) = tokio::join!(join_all(agents), detached);
    detached.ok();
    let manifest = data.admin().get("/v1/manifest").await.ok().text();
    for (n, agent) in agents.into_iter().enumerate() {
        assert!(manifest.contains(&format!("note{n}")), "{agent:?}");
    }
    // A second launch would have set the log of the first aside.
    assert!(!data.path.join("logs/up.log.1").exists());
}

#[tokio::test]
async fn a_session_outlasts_down_and_a_crash_and_the_server_comes_back_as_it_was_set_up() {
    let (cluster, data) = (Cluster::builder().only(&[]).start().await, LocalData::new());
    let up = data.starting(&["up", "--detach"]).env("COMMONPLACE_ENGRAMS", "off");
    on_servers_of(&cluster, up).await.ok();
    let trap = TcpListener::bind("127.0.0.1:0").unwrap();
    let elsewhere = format!("http://{}", trap.local_addr().unwrap());
    let mcp = data.cli(&["mcp"]).env("COMMONPLACE_EMBED", "on").env("COMMONPLACE_EMBED_MODEL", "m");
    let mcp = mcp.env("COMMONPLACE_EMBED_ENDPOINT", &elsewhere);
    let mut agent = Agent::start(mcp.env("OTEL_EXPORTER_OTLP_ENDPOINT", &elsewhere));
    agent.succeeds(write("first")).await;

    // The next server has another port, and another token.
    data.cli(&["down"]).await.ok();
    fs::remove_file(data.path.join("token.secret")).unwrap();
    agent.succeeds(write("second")).await;

    // A crash leaves the address behind, and by now someone else listens there.
    let (crashed, old_url) = (data.pid().await, data.admin().url);
    send(crashed, Signal::KILL);
    eventually("it has ended", async || data.status().await["state"] == "stopped").await;
    let file = data.path.join("connection.env");
    fs::write(&file, fs::read_to_string(&file).unwrap().replace(&old_url, &elsewhere)).unwrap();
    assert_mentions(&data.cli(&["down"]).await.stderr, &["No server is running"]);
    agent.succeeds(write("third")).await;

    drop(agent);
    let admin = data.admin();
    assert_mentions(&admin.get("/v1/manifest").await.ok().text(), &["first", "second", "third"]);
    rpc(&admin, "/mcp?tools=engrams", "tools/list", json!({})).await.expect(400);
    assert!(!data.path.join("postgres").exists());
    data.cli(&["down"]).await.ok();
    trap.set_nonblocking(true).unwrap();
    assert_eq!(trap.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[tokio::test]
async fn while_the_server_starts_the_handshake_is_the_gateways_and_calls_wait_or_are_cancelled() {
    let (studio, data) = (studio().await, LocalData::new());
    // This endpoint never answers, so the server stays in its start.
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let mcp = data.starting(&["mcp", "--tools", "database"]).env("COMMONPLACE_EMBED", "on");
    let endpoint = format!("http://{}", silent.local_addr().unwrap());
    let mcp = mcp.env("COMMONPLACE_EMBED_MODEL", "m").env("COMMONPLACE_EMBED_ENDPOINT", endpoint);
    let mut agent = Agent::start(mcp);

    let meta = json!({"_meta": {"io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
        "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"}}});
    let requests = [
        (message("server/discover", meta.clone()), "2026-07-28"),
        (message("tools/list", meta), "2026-07-28"),
        (initialize("2099-01-01"), ""),
        (initialize("2025-06-18"), ""),
        (message("ping", json!({})), "2025-06-18"),
        (message("tools/list", json!({})), "2025-06-18"),
        (message("resources/list", json!({})), "2025-06-18"),
    ];
    for (request, revision) in requests {
        let method = request["method"].as_str().unwrap();
        let mut direct = rpc(&studio, "/mcp?tools=database", method, request["params"].clone());
        if !revision.is_empty() {
            direct = direct.header("mcp-protocol-version", revision).header("mcp-method", method);
        }
        assert_eq!(agent.succeeds(request).await, direct.await.ok().json());
    }
    eventually("it is starting", async || data.status().await["state"] == "starting").await;

    let (mut cancelled, pid) = (write("cancelled"), data.pid().await);
    cancelled["id"] = 2.into();
    agent.send(cancelled).await;
    agent.send(write("kept")).await;
    agent.send(json!({"method": "notifications/cancelled", "params": {"requestId": 2}})).await;
    agent.succeeds(message("ping", json!({}))).await;

    drop(agent.child.stdin.take());
    data.cli(&["down"]).await.ok();
    let answer = agent.next_answer().await.unwrap();
    assert_eq!(answer["id"], 1);
    assert_mentions(answer["error"]["message"].as_str().unwrap(), &["Stopped before it was ready"]);
    assert_eq!(agent.next_answer().await, None);
    eventually("it has ended", async || !is_running(pid)).await;
}

#[tokio::test]
async fn a_server_that_cannot_be_started_is_told_with_its_cause_and_a_url_starts_none() {
    let data = LocalData::new();
    let failure = async |mcp: Cli| {
        let answer = mcp.stdin(format!("{}\n", write("note"))).await.ok();
        serde_json::from_str::<Value>(&answer).unwrap()["error"]["message"].to_string()
    };
    let closed = commonplace_harness::Port::claim().unwrap();
    let remote = data.starting(&["mcp", "--url", &format!("http://{}", closed.address())]);
    assert_mentions(&failure(remote).await, &["cannot reach"]);
    assert_mentions(&data.starting(&["mcp", "--token="]).await.failed(), &["token is empty"]);
    assert!(!data.path.exists());

    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    let mcp = data.starting(&["mcp"]).env("COMMONPLACE_LISTEN", &address);
    assert_mentions(&failure(mcp).await, &["cannot listen on", &address, "logs/up.log"]);

    // A server has run here, and it is not known on which database.
    fs::write(data.path.join("token.secret"), "cp_earlier").unwrap();
    let refusal = failure(data.starting(&["mcp"])).await;
    assert_mentions(&refusal, &["settings.json is missing", "up --detach"]);
}

fn initialize(revision: &str) -> Value {
    let client = json!({"name": "test", "version": "1"});
    message(
        "initialize",
        json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": client}),
    )
}

fn write(name: &str) -> Value {
    let arguments = json!({"bundle": "notes", "path": format!("{name}.md"), "content": "Fire."});
    message("tools/call", json!({"name": "write", "arguments": arguments}))
}

/// A client that keeps one bridge running.
struct Agent {
    child: Child,
    answers: Lines<BufReader<ChildStdout>>,
}

impl Agent {
    fn start(mcp: Cli) -> Self {
        let mut child = mcp.spawn();
        let answers = BufReader::new(child.stdout.take().unwrap()).lines();
        Self { child, answers }
    }

    async fn send(&mut self, message: Value) {
        let stdin = self.child.stdin.as_mut().unwrap();
        stdin.write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    /// The next line of stdout, or `None` once the bridge has ended.
    async fn next_answer(&mut self) -> Option<Value> {
        let line = timeout(Duration::from_secs(180), self.answers.next_line()).await;
        line.expect("an answer arrives").unwrap().map(|line| serde_json::from_str(&line).unwrap())
    }

    async fn succeeds(&mut self, request: Value) -> Value {
        self.send(request).await;
        let answer = self.next_answer().await.unwrap();
        assert!(answer["result"].is_object() && answer["result"]["isError"] != true, "{answer}");
        answer
    }
}
