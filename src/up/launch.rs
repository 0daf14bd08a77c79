//! Starts a server in the background, and waits for it.
//!
//! A launcher runs this program's first step, which begins a session, starts the server as the second
//! step, and exits once that holds the data directory. So the server is no one's child: a client that
//! ends its whole tree of processes does not end the server that other clients share.

use std::{
    env,
    fs::{File, TryLockError},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, bail, ensure};
use commonplace_local::create_private_dir;
use rustix::process::{Pid, setsid};
use tokio::{task::spawn_blocking, time::sleep};

use super::{
    lock::{self, Holder, Phase},
    logs::{self, LogReader},
    start_settings::StartSettings,
};
use crate::terminal::note;

pub(super) const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// Long enough for requests in flight to finish, and for Postgres to write its checkpoint.
pub(super) const STOP_TIMEOUT: Duration = Duration::from_secs(180);
/// Whoever launches or stops a server holds this, so that they take turns.
pub(super) const LAUNCH_LOCK: &str = "launch.lock";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(super) enum DetachStep {
    Session,
    Server,
}

#[derive(Clone)]
pub(super) struct Launcher {
    pub(super) dir: PathBuf,
    /// Found early, since Linux no longer tells this path once an upgrade has replaced the file.
    program: PathBuf,
}

/// A server that held the directory when it was launched or found.
pub(super) struct Launched {
    /// Whether this launch started it.
    pub(super) is_new: bool,
    /// `None` if it runs in a terminal.
    log: Option<LogReader>,
}

impl Launched {
    fn found(dir: &Path, holder: &Holder) -> Self {
        Self { is_new: false, log: LogReader::open(dir).ok().filter(|_| holder.is_detached) }
    }
}

impl Launcher {
    pub(super) fn new(dir: &Path) -> anyhow::Result<Self> {
        let dir = std::path::absolute(dir).context("--data is not a path")?;
        Ok(Self { dir, program: env::current_exe()? })
    }

    /// Starts a server with the settings that `choose` gives, unless one is starting or running.
    pub(super) async fn launch(
        &self,
        choose: impl FnOnce(&Path) -> anyhow::Result<StartSettings> + Send + 'static,
    ) -> anyhow::Result<Launched> {
        let Self { dir, program } = self.clone();
        // A server that is there is joined without taking a turn. Otherwise whoever waits for it
        // could queue behind a `down`, and undo that at once.
        if let Some(holder) = lock::find(&dir)?.filter(|holder| holder.phase != Phase::Stopping) {
            return Ok(Launched::found(&dir, &holder));
        }
        let launch = move || {
            create_private_dir(&dir.join("logs"))?;
            let turn = take_turn(&dir)?;
            if let Some(holder) = await_not_stopping(&dir)? {
                return Ok(Launched::found(&dir, &holder));
            }
            let mut command = step(&program, "session", &dir);
            choose(&dir)?.apply(&mut command);
            let output = logs::begin_server_log(&dir)?;
            let log = LogReader::open(&dir).ok();
            // As its input, the turn lasts until the first step ends, even if this process is killed.
            command.stdin(turn).stdout(output.try_clone()?).stderr(output);
            // If it fails, no one holds the directory, and the log says why.
            command.status().with_context(|| format!("cannot run {}", program.display()))?;
            Ok(Launched { is_new: true, log })
        };
        spawn_blocking(launch).await?
    }

    /// Waits until the server is ready. With `show_log`, the user sees its progress meanwhile.
    pub(super) async fn await_ready(
        &self,
        launched: &mut Launched,
        limit: Duration,
        show_log: bool,
    ) -> anyhow::Result<Holder> {
        let (deadline, log_file) = (Instant::now() + limit, logs::server_log(&self.dir));
        let mut unshown = String::new();
        loop {
            let holder = lock::find(&self.dir)?;
            unshown.extend(launched.log.as_mut().map(LogReader::new_lines));
            let Some(holder) = holder else {
                ensure!(launched.log.is_some(), "`commonplace up` ended: its terminal says why");
                let (log, cause) = (log_file.display(), last_lines(&unshown));
                bail!("the server did not start. Its log is {log}\n{cause}");
            };
            if show_log && !unshown.is_empty() {
                note(std::mem::take(&mut unshown).trim_end());
            }
            if holder.phase == Phase::Ready {
                return Ok(holder);
            }
            ensure!(
                Instant::now() < deadline,
                "the server is still starting after {} s, so try again later, or see {}",
                limit.as_secs(),
                if holder.is_detached { log_file.to_string_lossy() } else { "its terminal".into() }
            );
            sleep(POLL_INTERVAL).await;
        }
    }
}

/// The first step, which has the log as its output.
pub(super) fn begin_session(dir: &Path) -> anyhow::Result<()> {
    setsid().context("cannot begin a session")?;
    // Whoever reads a pipe that the server had inherited would wait for its end for ever.
    close_fds::set_fds_cloexec_threadsafe(3, &[]);
    let mut server = step(&env::current_exe()?, "server", dir).stdin(Stdio::null()).spawn()?;
    let pid = Some(Pid::from_child(&server));
    while server.try_wait()?.is_none() && lock::find(dir)?.is_none_or(|holder| holder.pid != pid) {
        thread::sleep(POLL_INTERVAL);
    }
    Ok(())
}

fn step(program: &Path, step: &str, dir: &Path) -> Command {
    let mut command = Command::new(program);
    // Any other working directory could not be unmounted while the server runs.
    command.args(["up", "--detach-step", step, "--data"]).arg(dir).current_dir("/");
    command
}

/// Waits for the launch lock, which lasts as long as the file is open.
pub(super) fn take_turn(dir: &Path) -> anyhow::Result<File> {
    let path = dir.join(LAUNCH_LOCK);
    let file = File::options().create(true).append(true).mode(0o600).open(&path);
    let file = file.with_context(|| format!("cannot write {}", path.display()))?;
    let deadline = Instant::now() + STOP_TIMEOUT;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) if Instant::now() < deadline => {
                thread::sleep(POLL_INTERVAL);
            }
            Err(TryLockError::WouldBlock) => {
                bail!("another command is still starting or stopping a server in {}", dir.display())
            }
            Err(TryLockError::Error(error)) => bail!("cannot lock {}: {error}", path.display()),
        }
    }
}

fn await_not_stopping(dir: &Path) -> anyhow::Result<Option<Holder>> {
    let deadline = Instant::now() + STOP_TIMEOUT;
    loop {
        match lock::find(dir)? {
            Some(holder) if holder.phase == Phase::Stopping => thread::sleep(POLL_INTERVAL),
            other => return Ok(other),
        }
        ensure!(Instant::now() < deadline, "the server in {} is still stopping", dir.display());
    }
}

/// Enough of a log for an error that quotes the log of another process.
fn last_lines(log: &str) -> String {
    let lines: Vec<_> = log.lines().collect();
    lines[lines.len().saturating_sub(30)..].join("\n")
}
