//! A service, as a child process of this same program.

use std::{
    env,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream},
    path::PathBuf,
    process::{Command, Stdio},
    time::Duration,
};

use commonplace_local::{Process, Signal};

use super::{data::DataDir, options::Options};

/// Environment variables, which unlike arguments are hidden from other users.
pub(super) type Settings = Vec<(&'static str, String)>;

/// Meant for the gateway alone, so the other services must not inherit them.
const TLS: [&str; 3] = ["COMMONPLACE_TLS_CERT", "COMMONPLACE_TLS_KEY", "COMMONPLACE_TLS_CLIENT_CA"];

pub(super) struct Service {
    /// On top of this process's own environment.
    pub(super) settings: Settings,
    name: &'static str,
    listen: SocketAddr,
    program: PathBuf,
    log: PathBuf,
    process: Option<Process>,
}

impl Service {
    pub(super) fn new(
        name: &'static str,
        listen: SocketAddr,
        data: &DataDir,
    ) -> anyhow::Result<Self> {
        let (program, log) = (env::current_exe()?, data.path().join(format!("logs/{name}.log")));
        Ok(Self { settings: Vec::new(), name, listen, program, log, process: None })
    }

    /// Adds what only the gateway has.
    pub(super) fn make_gateway(&mut self, options: &Options, data: &DataDir, socket_token: String) {
        self.settings.extend([
            ("COMMONPLACE_SOCKET", data.socket().display().to_string()),
            ("COMMONPLACE_SOCKET_TOKEN", socket_token),
            ("COMMONPLACE_BEHIND_TLS_PROXY", options.behind_tls_proxy.to_string()),
        ]);
        let files = [&options.tls.tls_cert, &options.tls.tls_key, &options.tls.tls_client_ca];
        for (variable, file) in TLS.into_iter().zip(files) {
            self.settings.extend(file.as_ref().map(|file| (variable, file.display().to_string())));
        }
    }

    /// Where a client on this machine reaches it.
    pub(super) fn address(&self) -> SocketAddr {
        let mut address = self.listen;
        match address {
            _ if !address.ip().is_unspecified() => {}
            SocketAddr::V4(_) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
            SocketAddr::V6(_) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
        }
        address
    }

    pub(super) fn process(&mut self) -> Option<&mut Process> {
        self.process.as_mut()
    }

    /// Starts it, and waits until it accepts connections.
    pub(super) fn start(&mut self) -> anyhow::Result<()> {
        let mut command = Command::new(&self.program);
        command.args(["serve", self.name, "--listen", &self.listen.to_string()]);
        // A shell that has loaded an earlier connection.env may name an embed service that is off now.
        for variable in TLS.into_iter().chain(["COMMONPLACE_EMBED_URL"]) {
            command.env_remove(variable);
        }
        // No balancer needs time to notice that it is going.
        command.env("COMMONPLACE_DRAIN_SECONDS", "0").envs(self.settings.iter().cloned());
        command.stdin(Stdio::null());

        let (name, address) = (format!("the {} service", self.name), self.address());
        let process = Process::spawn(&name, command, &self.log, Signal::KILL)?;
        self.process.insert(process).await_ready(|_| TcpStream::connect(address).is_ok())
    }

    pub(super) fn stop(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.signal(Signal::TERM);
            process.wait(Duration::from_secs(25));
        }
    }
}
