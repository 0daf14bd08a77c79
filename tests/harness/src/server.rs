//! Postgres, Redis or NATS under a test's control.

use std::{fs, net::SocketAddr, process::Command, sync::Arc};

use commonplace_local::{Dependency, Signal};
use parking_lot::Mutex;

use crate::{
    Cli, Scratch,
    signals::signal_family,
    wait::{PATIENCE, blocking},
};

/// A running server with a folder of its own. It keeps its address and data over restarts.
pub struct Server {
    inner: Arc<Mutex<commonplace_local::Server>>,
    url: String,
    address: SocketAddr,
    dir: Scratch,
}

impl Server {
    /// Starts one with `arguments` added to its command line.
    pub async fn launch(dependency: Dependency, arguments: Vec<String>) -> Self {
        blocking(move || Self::launch_blocking(dependency, arguments)).await
    }

    pub(crate) fn launch_blocking(dependency: Dependency, arguments: Vec<String>) -> Self {
        Self::launch_in(Scratch::default(), dependency, arguments)
    }

    /// A standby of this Postgres as it is now, which hears of no later write.
    pub async fn stale_standby(&self) -> Self {
        let dir = Scratch::default();
        let folder = dir.path().join(Dependency::Postgres.name());
        let mut backup = self.tool("pg_basebackup");
        backup.args(["--checkpoint=fast", "--no-sync", "--dbname", &self.url, "--pgdata"]);
        Cli::from(backup).arg(folder.join("data")).await.ok();
        let password = self.dir.path().join("postgres/password");
        fs::copy(password, folder.join("password")).expect("the folder is writable");
        fs::write(folder.join("data/standby.signal"), "").expect("the folder is writable");
        blocking(move || Self::launch_in(dir, Dependency::Postgres, Vec::new())).await
    }

    fn launch_in(dir: Scratch, dependency: Dependency, arguments: Vec<String>) -> Self {
        let server = commonplace_local::Server::prepare(dependency, dir.path());
        let mut server = server.unwrap_or_else(|error| panic!("{error:#}"));
        server.arguments = arguments;
        server.start().unwrap_or_else(|error| panic!("{error:#}"));
        let (url, address) = (server.url(), server.address());
        Self { inner: Arc::new(Mutex::new(server)), url, address, dir }
    }

    /// Its URL, with credentials.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// A program that came with it, such as `pg_dump` or `pgbench`.
    pub(crate) fn tool(&self, name: &str) -> Command {
        self.inner.lock().tool(name).expect("the server's program exists")
    }

    /// All that it has logged.
    pub fn log(&self) -> String {
        fs::read_to_string(self.inner.lock().log()).unwrap_or_default()
    }

    /// Starts it again after [`Self::kill`] or [`Self::stop`], and waits until it is ready.
    pub async fn start(&self) {
        let inner = Arc::clone(&self.inner);
        blocking(move || inner.lock().start()).await.unwrap_or_else(|error| panic!("{error:#}"));
    }

    /// Shuts it down in good order.
    pub async fn stop(&self) {
        let inner = Arc::clone(&self.inner);
        blocking(move || inner.lock().stop()).await;
    }

    /// Stops it and starts it.
    pub async fn restart(&self) {
        self.stop().await;
        self.start().await;
    }

    /// Sends SIGKILL to all its processes, and waits for the end.
    pub async fn kill(&self) {
        self.signal(Signal::KILL);
        let inner = Arc::clone(&self.inner);
        blocking(move || inner.lock().process().map(|process| process.wait(PATIENCE))).await;
    }

    /// Suspends all its processes; connections stay open and get no answer.
    pub fn freeze(&self) {
        self.signal(Signal::STOP);
    }

    /// Undoes [`Self::freeze`].
    pub fn thaw(&self) {
        self.signal(Signal::CONT);
    }

    fn signal(&self, signal: Signal) {
        if let Some(process) = self.inner.lock().process() {
            signal_family(process, signal);
        }
    }
}
