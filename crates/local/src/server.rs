//! One private server: its files, its address and its process.

use std::{
    fs, io,
    net::SocketAddr,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use crate::{
    Dependency, Port, Process, Signal,
    account::Account,
    create_private_dir, lasting_secret, postgres,
    program::{Program, Wanted},
    write_private,
};

/// A server on a free loopback port, behind a generated password. It keeps both over restarts.
#[derive(Debug)]
pub struct Server {
    /// Added to its command line at the next start.
    pub arguments: Vec<String>,
    process: Option<Process>,
    dependency: Dependency,
    program: Program,
    dir: PathBuf,
    log: PathBuf,
    port: Port,
    password: String,
}

impl Server {
    /// Gets ready to serve from a folder inside `data`, fetching the program if need be. The caller
    /// must be the only one to use `data`.
    pub fn prepare(dependency: Dependency, data: &Path) -> anyhow::Result<Self> {
        let data = std::path::absolute(data)?;
        let dir = data.join(dependency.name());
        let log = data.join(format!("logs/{}.log", dependency.name()));
        create_private_dir(&dir)?;
        create_private_dir(&data.join("logs"))?;

        let password = lasting_secret(&dir.join("password"))?;

        let program = if dependency == Dependency::Postgres {
            let (major, account) = (postgres::major_version(&dir), Account::for_folder(&dir)?);
            let program = Wanted { dependency, major, account }.find_or_fetch()?;
            postgres::initialise(&program, &dir, &log)?;
            program
        } else {
            Wanted { dependency, major: None, account: None }.find_or_fetch()?
        };
        let (arguments, port) = (Vec::new(), Port::claim()?);
        Ok(Self { arguments, process: None, dependency, program, dir, log, port, password })
    }

    /// Whether `url` is one that the server in `data` has had.
    pub fn made_url(dependency: Dependency, data: &Path, url: &str) -> bool {
        let password = fs::read_to_string(data.join(dependency.name()).join("password"));
        password.is_ok_and(|password| url.contains(&format!(":{password}@127.0.0.1:")))
    }

    /// Whether any process of the Postgres in `data` is left.
    pub fn postgres_is_running(data: &Path) -> bool {
        postgres::is_locked(&data.join(Dependency::Postgres.name()))
    }

    /// Starts it, ending any earlier process, and waits until it accepts connections.
    pub fn start(&mut self) -> anyhow::Result<()> {
        self.process = None;
        let (port, password) = (self.address().port(), &self.password);
        let (mut command, last_signal, ready) = match self.dependency {
            // On SIGQUIT it ends its own children, which SIGKILL would leave running.
            Dependency::Postgres => {
                let command = postgres::serve(&self.program, &self.dir, port)?;
                (command, Signal::QUIT, "system is ready to accept")
            }
            Dependency::Redis => {
                let settings =
                    format!("bind 127.0.0.1\nport {port}\nrequirepass {password}\nsave \"\"\n");
                (self.configured(&[], &settings)?, Signal::KILL, "Ready to accept connections")
            }
            Dependency::Nats => {
                let settings = format!(
                    "listen: 127.0.0.1:{port}\n\
                     authorization {{ user: commonplace, password: \"{password}\" }}\n"
                );
                (self.configured(&["--config"], &settings)?, Signal::KILL, "Server is ready")
            }
        };
        command.args(&self.arguments);
        let process = Process::spawn(&self.dependency.to_string(), command, &self.log, last_signal);
        self.process.insert(process?).await_ready(|process| process.output().contains(ready))
    }

    /// Settings go in a file, since every user can read a command line.
    fn configured(&self, flag: &[&str], settings: &str) -> anyhow::Result<Command> {
        write_private(&self.dir.join("server.conf"), settings)?;
        let mut command = self.program.command(&self.program.path);
        command.current_dir(&self.dir).args(flag).arg("./server.conf");
        Ok(command)
    }

    /// Shuts it down in good order.
    pub fn stop(&mut self) {
        if let Some(mut process) = self.process.take() {
            // To Postgres, SIGTERM means to wait for every client.
            process.signal(Signal::INT);
            process.wait(Duration::from_mins(1));
        }
    }

    /// Its process, once started and until stopped.
    pub fn process(&mut self) -> Option<&mut Process> {
        self.process.as_mut()
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.port.address()
    }

    /// Its URL, with credentials.
    pub fn url(&self) -> String {
        let (address, password) = (self.address(), &self.password);
        match self.dependency {
            Dependency::Postgres => {
                format!("postgres://commonplace:{password}@{address}/commonplace")
            }
            Dependency::Redis => format!("redis://default:{password}@{address}"),
            Dependency::Nats => format!("nats://commonplace:{password}@{address}"),
        }
    }

    /// Runs a program that came with it, such as `pg_dump`, with the libraries that it needs.
    pub fn tool(&self, name: &str) -> io::Result<Command> {
        self.program.sibling(name)
    }

    /// The file that takes its output.
    pub fn log(&self) -> &Path {
        &self.log
    }
}
