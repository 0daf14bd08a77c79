//! nginx and Meilisearch, from `PATH`, as baselines.

use std::{fs, net::TcpStream, process::Command};

use anyhow::Context;
use commonplace_harness::{Client, Port, Scratch, Signal, eventually};
use commonplace_local::Process;
use serde_json::{Value, json};

use crate::{
    corpus::{Prose, id},
    load::Target,
};

/// A server that runs until dropped.
pub(crate) struct Peer {
    pub(crate) target: Target,
    _process: Process,
    _port: Port,
    _dir: Scratch,
}

impl Peer {
    fn start(name: &str, command: Command, port: Port, dir: Scratch) -> anyhow::Result<Self> {
        let process = Process::spawn(name, command, &dir.path().join("log"), Signal::TERM);
        let mut process = process.with_context(|| format!("this part needs {name} on PATH"))?;
        process.await_ready(|_| TcpStream::connect(port.address()).is_ok())?;
        let target = Target::of(&Client::new(format!("http://{}", port.address())))?;
        Ok(Self { target, _process: process, _port: port, _dir: dir })
    }
}

/// Serves `body` as `/file`. One process leaves the other core to the load generator, and is
/// nginx's fastest form here.
pub(crate) fn nginx(body: &[u8]) -> anyhow::Result<Peer> {
    let (port, dir) = (Port::claim()?, Scratch::default());
    let (address, root) = (port.address(), dir.path().display());
    let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
    let temporary = temporary.map(|kind| format!("{kind}_temp_path {root};")).concat();
    // One process never changes its user, but as root it looks up one that may not exist.
    let configuration = format!(
        "daemon off; master_process off; user root root; pid {root}/pid; events {{}}
         http {{
             access_log off; keepalive_requests 1000000000; open_file_cache max=10; {temporary}
             server {{ listen {address}; root {root}; }}
         }}"
    );
    fs::write(dir.path().join("file"), body)?;
    fs::write(dir.path().join("nginx.conf"), configuration)?;
    let mut command = Command::new("nginx");
    command.args(["-e", "stderr", "-c"]).arg(dir.path().join("nginx.conf"));
    Peer::start("nginx", command, port, dir)
}

/// Holds `concepts` in the index `concepts`.
pub(crate) async fn meilisearch(prose: &Prose, concepts: usize) -> anyhow::Result<Peer> {
    let (port, dir) = (Port::claim()?, Scratch::default());
    let client = Client::new(format!("http://{}", port.address()));
    let mut command = Command::new("meilisearch");
    command.args(["--no-analytics", "--log-level", "ERROR", "--http-addr"]);
    command.arg(port.address().to_string()).current_dir(dir.path());
    let peer = Peer::start("meilisearch", command, port, dir)?;

    let document = |number| {
        let text = prose.concept(number, 0);
        let field = |name| text.lines().find_map(|line| line.strip_prefix(name));
        let body = text.splitn(3, "---\n").nth(2);
        json!({"id": id(number), "title": field("title: "), "summary": field("description: "), "body": body})
    };
    let documents = Value::from_iter((0..concepts).map(document));
    client.post("/indexes/concepts/documents", documents).await.ok();
    let indexed = async || client.get("/tasks/0").await.json()["status"] == "succeeded";
    eventually("Meilisearch has indexed the concepts", indexed).await;
    Ok(peer)
}
