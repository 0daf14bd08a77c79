//! One process of one service.

use std::{
    collections::BTreeMap,
    fs,
    net::SocketAddr,
    path::{Path, PathBuf},
    process::ExitStatus,
};

use commonplace_local::{Port, Process, Signal};
use parking_lot::Mutex;

use crate::{Client, cli::clean_command, eventually, eventually_some};

/// A role of the binary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Service {
    Embed,
    Commit,
    Search,
    Engram,
    Gateway,
}

impl Service {
    /// Every service, each before those that call it.
    pub const ALL: [Self; 5] =
        [Self::Embed, Self::Commit, Self::Search, Self::Engram, Self::Gateway];
    /// The services that every deployment has.
    pub const REQUIRED: [Self; 4] = [Self::Commit, Self::Search, Self::Engram, Self::Gateway];

    /// Its name after `serve`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Embed => "embed",
            Self::Commit => "commit",
            Self::Search => "search",
            Self::Engram => "engram",
            Self::Gateway => "gateway",
        }
    }
}

/// Environment variables by name.
pub(crate) type Settings = BTreeMap<String, String>;

/// A replica, which keeps its addresses and its log over restarts.
pub struct Replica {
    process: Mutex<Option<Process>>,
    service: Service,
    binary: PathBuf,
    settings: Mutex<Settings>,
    port: Port,
    metrics_port: Port,
    log: PathBuf,
}

impl Replica {
    /// A replica that is not started yet, and will log into `dir`.
    pub(crate) fn new(service: Service, binary: &Path, dir: &Path, mut settings: Settings) -> Self {
        let [port, metrics_port] = [(); 2].map(|()| Port::claim().expect("a port is free"));
        for (name, port) in [("LISTEN", &port), ("METRICS_LISTEN", &metrics_port)] {
            settings.insert(format!("COMMONPLACE_{name}"), port.address().to_string());
        }
        let log = dir.join(format!("{}-{}.log", service.name(), port.address().port()));
        let (process, settings) = (Mutex::default(), Mutex::new(settings));
        Self { process, service, binary: binary.into(), settings, port, metrics_port, log }
    }

    /// Which service it runs.
    pub fn service(&self) -> Service {
        self.service
    }

    /// Where it serves.
    pub fn address(&self) -> SocketAddr {
        self.port.address()
    }

    /// Its address as `http://host:port`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address())
    }

    /// Its process id.
    pub fn id(&self) -> u32 {
        self.process.lock().as_ref().expect("the replica was started").id()
    }

    /// All that it has logged.
    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap_or_default()
    }

    /// Its metrics, as Prometheus reads them.
    pub async fn metrics(&self) -> String {
        Client::new(self.metrics_url()).get("/metrics").await.ok().text()
    }

    /// Its private port for metrics, as `http://host:port`.
    pub fn metrics_url(&self) -> String {
        format!("http://{}", self.metrics_port.address())
    }

    /// The sum of the series of the metric `name` whose labels contain every one of `labels`.
    pub async fn metric(&self, name: &str, labels: &[&str]) -> f64 {
        let value = |line: &str| {
            let (its_labels, value) = line.strip_prefix(name)?.rsplit_once(' ')?;
            let matches = (its_labels.is_empty() || its_labels.starts_with('{'))
                && labels.iter().all(|label| its_labels.contains(label));
            value.parse::<f64>().ok().filter(|_| matches)
        };
        self.metrics().await.lines().filter_map(value).sum()
    }

    /// Sets an environment variable for its next start.
    pub fn set_env(&self, name: &str, value: impl ToString) {
        self.settings.lock().insert(name.into(), value.to_string());
    }

    /// Keeps only some of its environment variables for its next start.
    pub fn retain_env(&self, keep: impl Fn(&str) -> bool) {
        self.settings.lock().retain(|name, _| keep(name));
    }

    /// Starts it, killing any earlier process, and does not wait for it.
    pub fn spawn(&self) {
        let mut command = clean_command(&self.binary);
        command.args(["serve", self.service.name()]).envs(self.settings.lock().iter());
        let mut process = self.process.lock();
        *process = None;
        let spawned = Process::spawn(self.service.name(), command, &self.log, Signal::KILL);
        *process = Some(spawned.unwrap_or_else(|error| panic!("{error:#}")));
    }

    /// Starts it, and waits until it accepts connections.
    pub async fn start(&self) {
        self.spawn();
        self.listening().await;
    }

    pub(crate) async fn listening(&self) {
        eventually(&format!("{:?} listens", self.service), async || {
            if let Some(status) = self.exit_status() {
                panic!("{:?} ended with {status}:\n{}", self.service, self.log());
            }
            tokio::net::TcpStream::connect(self.address()).await.is_ok()
        })
        .await;
    }

    /// Sends a signal, and does not wait.
    pub fn signal(&self, signal: Signal) {
        if let Some(process) = self.process.lock().as_mut() {
            process.signal(signal);
        }
    }

    /// How it ended, if it has.
    pub fn exit_status(&self) -> Option<ExitStatus> {
        self.process.lock().as_mut()?.exit_status()
    }

    /// Waits for it to end.
    pub async fn exited(&self) -> ExitStatus {
        eventually_some(&format!("{:?} ends", self.service), async || self.exit_status()).await
    }

    /// Sends SIGKILL, and waits for the end.
    pub async fn kill(&self) {
        self.signal(Signal::KILL);
        self.exited().await;
    }

    /// Sends SIGTERM, and waits for the end.
    pub async fn stop(&self) -> ExitStatus {
        self.signal(Signal::TERM);
        self.exited().await
    }

    /// Stops it and starts it.
    pub async fn restart(&self) {
        self.stop().await;
        self.start().await;
    }

    /// Suspends it; its connections stay open and get no answer.
    pub fn freeze(&self) {
        self.signal(Signal::STOP);
    }

    /// Undoes [`Self::freeze`].
    pub fn thaw(&self) {
        self.signal(Signal::CONT);
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        if std::thread::panicking()
            && let Some(process) = self.process.get_mut()
        {
            eprintln!("{}", process.log_tail());
        }
    }
}
