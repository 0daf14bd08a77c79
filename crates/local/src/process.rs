//! Child processes that end when their parent does.

use std::{
    fs::{self, File},
    os::unix::{fs::OpenOptionsExt, process::CommandExt},
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::{Context, bail, ensure};
use rustix::process::{Pid, Signal, kill_process};

/// Waits for its input to close, which the kernel does even after a `kill -9` of the parent, and
/// then signals its process group.
const WATCHDOG: &str = r#"trap '' HUP INT QUIT TERM; read -r _; kill -s CONT 0; kill -"$1" 0"#;
const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// Long enough for Postgres to replay its log after a crash.
const START_TIMEOUT: Duration = Duration::from_mins(5);

/// A running program, in a process group of its own so that Ctrl-C reaches only its parent.
/// Dropping it ends the program abruptly.
#[derive(Debug)]
pub struct Process {
    name: String,
    child: Child,
    watchdog: Child,
    log: PathBuf,
    log_start: usize,
}

impl Process {
    /// Starts `command` with its output appended to `log`. It gets `last_signal` when this value or
    /// this process is gone.
    pub fn spawn(
        name: &str,
        mut command: Command,
        log: &Path,
        last_signal: Signal,
    ) -> anyhow::Result<Self> {
        let output = File::options().create(true).append(true).mode(0o600).open(log);
        let output = output.with_context(|| format!("cannot write {}", log.display()))?;
        let log_start = usize::try_from(output.metadata()?.len())?;
        command.stdout(output.try_clone()?).stderr(output);

        let mut watchdog = Command::new("/bin/sh")
            .args(["-c", WATCHDOG, "leash", &last_signal.as_raw().to_string()])
            .current_dir("/")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .context("cannot run /bin/sh")?;
        match command.process_group(watchdog.id().cast_signed()).spawn() {
            Ok(child) => {
                Ok(Self { name: name.into(), child, watchdog, log: log.into(), log_start })
            }
            Err(error) => {
                let _ = watchdog.wait();
                Err(error).with_context(|| format!("cannot start {name}"))
            }
        }
    }

    /// What it was called when it was started.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its process id.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// How it ended, if it has.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    /// Sends `signal`, unless it has ended.
    pub fn signal(&mut self, signal: Signal) {
        if self.exit_status().is_none() {
            let _ = kill_process(Pid::from_child(&self.child), signal);
        }
    }

    /// Waits at most `limit` for it to end.
    pub fn wait(&mut self, limit: Duration) -> Option<ExitStatus> {
        let deadline = Instant::now() + limit;
        while self.exit_status().is_none() && Instant::now() < deadline {
            sleep(POLL_INTERVAL);
        }
        self.exit_status()
    }

    /// Waits for it to end, and fails unless it succeeded.
    pub fn finish(mut self) -> anyhow::Result<()> {
        let status = self.child.wait()?;
        ensure!(status.success(), "{} failed. {}", self.name, self.log_tail());
        Ok(())
    }

    /// Waits until `is_ready` holds, and fails if the program ends first.
    pub fn await_ready(&mut self, is_ready: impl Fn(&Self) -> bool) -> anyhow::Result<()> {
        let deadline = Instant::now() + START_TIMEOUT;
        while !is_ready(self) {
            if let Some(status) = self.exit_status() {
                bail!("{} did not start ({status}). {}", self.name, self.log_tail());
            }
            if Instant::now() > deadline {
                bail!("{} is taking too long to start. {}", self.name, self.log_tail());
            }
            sleep(POLL_INTERVAL);
        }
        Ok(())
    }

    /// What it has written since it was started.
    pub fn output(&self) -> String {
        let log = fs::read(&self.log).unwrap_or_default();
        String::from_utf8_lossy(log.get(self.log_start..).unwrap_or_default()).into_owned()
    }

    /// The end of its log, for an error message.
    pub fn log_tail(&self) -> String {
        let output = self.output();
        let lines: Vec<_> = output.lines().collect();
        let last = &lines[lines.len().saturating_sub(8)..];
        format!("{} ends:\n{}", self.log.display(), last.join("\n"))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Waiting closes the watchdog's input first.
        let _ = self.watchdog.wait();
        if self.wait(Duration::from_secs(10)).is_none() {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}
