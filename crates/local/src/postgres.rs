//! Makes and runs a Postgres cluster in a folder.
//!
//! Postgres gets that folder as an open descriptor, and on Linux reaches it through that alone. So
//! its account needs no way through the folders above, whatever they are called. The descriptor also
//! carries a lock, which is free only once every process of the last server has ended.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::ensure;

use crate::{Process, Signal, account::Account, program::Program};

const LOCALE: &str = if cfg!(target_os = "macos") { "en_US.UTF-8" } else { "C.UTF-8" };
/// The cluster gets its final name only when it is complete.
const INITIALISE: &str = r#"
    rm -rf "$HERE/draft"
    "$1/initdb" -D "$HERE/draft" -U commonplace --pwfile="$HERE/password" --auth=scram-sha-256 \
        --encoding=UTF8 --locale="$2" --lc-messages=C --no-instructions
    echo 'CREATE DATABASE commonplace' | "$1/postgres" --single -D "$HERE/draft" postgres
    mv "$HERE/draft" "$HERE/data"
"#;
const SETTINGS: [&str; 5] = [
    "--listen_addresses=127.0.0.1",
    "--unix_socket_directories=",
    "--max_connections=300",
    "--shared_buffers=256MB",
    // Statements that fail would be logged with the users' text in them.
    "--log_min_error_statement=panic",
];

/// The major version that made the cluster in `dir`, if there is one.
pub(crate) fn major_version(dir: &Path) -> Option<u32> {
    fs::read_to_string(dir.join("data/PG_VERSION")).ok()?.trim().parse().ok()
}

/// Makes the cluster unless it exists. Its password is in `dir/password`.
pub(crate) fn initialise(
    program: &Program,
    account: Option<Account>,
    dir: &Path,
    log: &Path,
) -> anyhow::Result<()> {
    if let Some(account) = account {
        account.take_over(dir)?;
    }
    if dir.join("data").exists() {
        return Ok(());
    }
    let mut command = script(program, dir, INITIALISE)?;
    command.arg(LOCALE);
    Process::spawn("initdb", command, log, Signal::KILL)?.finish()
}

/// The command that serves the cluster in `dir` on `port`.
pub(crate) fn serve(program: &Program, dir: &Path, port: u16) -> anyhow::Result<Command> {
    let serve = r#"bin=$1; shift; exec "$bin/postgres" -D "$HERE/data" "$@""#;
    let mut command = script(program, dir, serve)?;
    command.arg(format!("--port={port}")).args(SETTINGS);
    forget_dead_server(&dir.join("data/postmaster.pid"));
    Ok(command)
}

/// A shell script with the locked folder in `$HERE` and the folder of Postgres's programs in `$1`.
fn script(program: &Program, dir: &Path, text: &str) -> anyhow::Result<Command> {
    let folder = File::open(dir)?;
    let deadline = Instant::now() + Duration::from_secs(30);
    while folder.try_lock().is_err() {
        let dir = dir.display();
        ensure!(
            Instant::now() < deadline,
            "an earlier Postgres still uses {dir}: stop the process named in data/postmaster.pid"
        );
        sleep(Duration::from_millis(20));
    }
    let here =
        if cfg!(target_os = "linux") { PathBuf::from("/proc/self/fd/3") } else { dir.into() };
    let mut command = program.command("/bin/sh");
    command
        .args(["-ec", &format!("exec 3<&0 </dev/null; {text}"), "postgres"])
        .arg(program.folder()?)
        .envs([("LC_ALL", LOCALE), ("TZ", "UTC")])
        .env("HERE", here)
        .stdin(folder);
    Ok(command)
}

/// Postgres takes its old process id for a live server even if that is now a zombie or another
/// program, as is usual in a container.
fn forget_dead_server(pid_file: &Path) {
    let Ok(text) = fs::read_to_string(pid_file) else { return };
    let id = text.lines().next().unwrap_or_default();
    if let Ok(command_line) = fs::read(format!("/proc/{id}/cmdline"))
        && !String::from_utf8_lossy(&command_line).contains("postgres\0")
    {
        let _ = fs::remove_file(pid_file);
    }
}
