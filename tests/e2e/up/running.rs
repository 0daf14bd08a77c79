//! A `commonplace up` that a test has started.

use std::{
    collections::BTreeMap,
    fs,
    path::Path,
    process::{Command, ExitStatus},
};

use commonplace_harness::{
    Cli, Client, Process, Scratch, Signal, children, eventually, eventually_some, is_running,
};

pub(crate) const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples");

pub(crate) struct Up {
    pub(crate) process: Process,
    /// What it wrote to `connection.env`.
    pub(crate) connection: BTreeMap<String, String>,
    _log: Scratch,
}

/// `commonplace up` on `data` and a free port.
pub(crate) fn up(data: &Path) -> Cli {
    Cli::new(&["up", "--listen", "127.0.0.1:0", "--data"]).arg(data)
}

impl Up {
    /// Runs `command` until it says that it is ready.
    pub(crate) async fn start(command: Command, data: &Path) -> Self {
        let log = Scratch::default();
        let mut process =
            Process::spawn("up", command, &log.path().join("up.log"), Signal::KILL).unwrap();
        let is_ready = |process: &Process| process.output().contains("Ctrl-C stops it");
        let waiting = move || process.await_ready(is_ready).map(|()| process);
        let process = tokio::task::spawn_blocking(waiting).await.unwrap().unwrap();

        let lines = fs::read_to_string(data.join("connection.env")).unwrap();
        let settings = lines.lines().map(|line| line.split_once('=').unwrap());
        let connection = settings.map(|(name, value)| (name.into(), value.into())).collect();
        Self { process, connection, _log: log }
    }

    pub(crate) fn admin(&self) -> Client {
        Client::new(&self.connection["COMMONPLACE_URL"])
            .with_token(&self.connection["COMMONPLACE_TOKEN"])
    }

    /// The printed line that contains `word`, for a shell to run.
    pub(crate) fn suggestion(&self, word: &str) -> Cli {
        let output = self.process.output();
        let line =
            output.lines().find(|line| line.starts_with("  ") && line.contains(word)).unwrap();
        Cli::of(Path::new("/bin/sh"), &["-c", line]).env("no_proxy", "*")
    }

    /// Its children and theirs.
    pub(crate) fn family(&self) -> Vec<u32> {
        let own = children(self.process.id());
        own.iter().flat_map(|&child| children(child)).chain(own.iter().copied()).collect()
    }

    /// The child whose command line contains `word`.
    pub(crate) fn child(&self, word: &str) -> Option<u32> {
        children(self.process.id()).into_iter().find(|id| {
            let line = fs::read_to_string(format!("/proc/{id}/cmdline")).unwrap_or_default();
            line.replace('\0', " ").contains(word)
        })
    }

    /// Signals `up` alone, and waits until it has ended and has left no process behind.
    pub(crate) async fn end(mut self, signal: Signal) -> ExitStatus {
        let family = self.family();
        assert!(family.len() >= 4);
        self.process.signal(signal);
        let status = eventually_some("up ends", async || self.process.exit_status()).await;
        eventually("its children end", async || !family.iter().copied().any(is_running)).await;
        status
    }
}
