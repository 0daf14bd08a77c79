//! Makes and runs a Postgres cluster in a folder.
//!
//! Postgres gets that folder as an open descriptor, which carries a lock. So the lock is free only
//! once every process of the last server has ended.

use std::{
    env::consts::OS,
    fs::{self, File, TryLockError},
    net::TcpStream,
    os::unix::net::UnixStream,
    path::Path,
    process::Command,
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::ensure;

use crate::{Process, Signal, program::Program};

const LOCALE: &str = if cfg!(target_os = "macos") { "en_US.UTF-8" } else { "C.UTF-8" };
/// The cluster gets its final name only when it is complete.
const INITIALISE: &str = r#"
    rm -rf "$HERE/draft"
    "$1/initdb" -D "$HERE/draft" -U commonplace --pwfile="$HERE/password" --auth=scram-sha-256 \
        --encoding=UTF8 --locale="$2" --lc-messages=C --no-instructions
    echo 'CREATE DATABASE commonplace' | "$1/postgres" --single -D "$HERE/draft" postgres
    mv "$HERE/draft" "$HERE/data"
"#;
const SETTINGS: [&str; 6] = [
    "--listen_addresses=127.0.0.1",
    "--unix_socket_directories=",
    "--max_connections=300",
    "--shared_buffers=256MB",
    // Statements that fail, and the details of errors, would be logged with the users' text in them.
    "--log_min_error_statement=panic",
    "--log_error_verbosity=terse",
];

/// The major version that made the cluster in `dir`, if there is one.
pub(crate) fn major_version(dir: &Path) -> Option<u32> {
    fs::read_to_string(dir.join("data/PG_VERSION")).ok()?.trim().parse().ok()
}

/// Makes the cluster unless it exists. Its password is in `dir/password`.
pub(crate) fn initialise(program: &Program, dir: &Path, log: &Path) -> anyhow::Result<()> {
    // A server that is still dying removes files, which would make the change of owner fail.
    let locked = lock(dir)?;
    if let Some(account) = program.account {
        account.take_over(dir)?;
    }
    if dir.join("data").exists() {
        return Ok(());
    }
    let mut command = script(program, dir, locked, INITIALISE)?;
    command.arg(LOCALE);
    Process::spawn("initdb", command, log, Signal::KILL)?.finish()
}

/// The command that serves the cluster in `dir` on `port`.
pub(crate) fn serve(program: &Program, dir: &Path, port: u16) -> anyhow::Result<Command> {
    let serve = r#"bin=$1; shift; exec "$bin/postgres" -D "$HERE/data" "$@""#;
    let mut command = script(program, dir, lock(dir)?, serve)?;
    command.arg(format!("--port={port}")).args(settings(OS));
    forget_dead_server(&dir.join("data/postmaster.pid"));
    Ok(command)
}

fn settings(system: &str) -> Vec<&'static str> {
    let mut settings = SETTINGS.to_vec();
    if system == "macos" {
        // On macOS a plain fsync leaves the data in the drive's cache, which a power cut loses.
        settings.push("--wal_sync_method=fsync_writethrough");
    }
    settings
}

/// Whether a server still holds the lock on `dir`.
pub(crate) fn is_locked(dir: &Path) -> bool {
    File::open(dir).is_ok_and(|folder| matches!(folder.try_lock(), Err(TryLockError::WouldBlock)))
}

/// Opens and locks `dir`, once the last server has let go of it.
fn lock(dir: &Path) -> anyhow::Result<File> {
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
    Ok(folder)
}

/// A shell script with the locked folder in `$HERE` and the folder of Postgres's programs in `$1`.
fn script(program: &Program, dir: &Path, locked: File, text: &str) -> anyhow::Result<Command> {
    let mut here = dir;
    if program.account.is_some() {
        // Root's folders are closed to that account, so it goes through the open descriptor.
        ensure!(
            Path::new("/proc/self/fd").exists(),
            "on this system Postgres cannot be started by root: run this as an ordinary user"
        );
        here = Path::new("/proc/self/fd/3");
    }
    let mut command = program.command("/bin/sh");
    command
        .args(["-ec", &format!("exec 3<&0 </dev/null; {text}"), "postgres"])
        .arg(program.folder()?)
        .envs([("LC_ALL", LOCALE), ("TZ", "UTC")])
        .env("HERE", here)
        .stdin(locked);
    Ok(command)
}

/// Postgres takes its old process id for a live server even if that is now a zombie or another
/// program, as is usual after a reboot. The caller holds the lock, so no server of ours is alive.
/// One that was started by hand is, if it listens where the file says.
fn forget_dead_server(pid_file: &Path) {
    let Ok(text) = fs::read_to_string(pid_file) else { return };
    let lines: Vec<_> = text.lines().map(str::trim).collect();
    let in_use = match lines[..] {
        // A negative id marks single-user mode, which only a person starts here.
        [id, ..] if id.starts_with('-') => true,
        [_id, _data, _started, port, sockets, host, ..] => {
            let host = if host == "*" { "localhost" } else { host };
            UnixStream::connect(format!("{sockets}/.s.PGSQL.{port}")).is_ok()
                || port.parse().is_ok_and(|port: u16| TcpStream::connect((host, port)).is_ok())
        }
        _ => false,
    };
    if !in_use {
        let _ = fs::remove_file(pid_file);
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn only_macos_is_told_to_write_through_the_drives_cache() {
        let writes_through =
            |system| settings(system).contains(&"--wal_sync_method=fsync_writethrough");
        assert!(writes_through("macos") && !writes_through("linux"));
    }

    #[test]
    fn a_pid_file_stays_only_while_its_server_listens() -> anyhow::Result<()> {
        let dir = tempfile::tempdir()?;
        let file = dir.path().join("postmaster.pid");
        let stays = |text: &str| {
            fs::write(&file, text).expect("the folder is writable");
            forget_dead_server(&file);
            file.exists()
        };
        let naming = |port: u16| format!("{}\n/data\n1\n{port}\n\n127.0.0.1\n", std::process::id());
        let (listener, closed) = (TcpListener::bind("127.0.0.1:0")?, crate::Port::claim()?);
        assert!(stays(&naming(listener.local_addr()?.port())));
        assert!(!stays(&naming(closed.address().port())));
        assert!(!stays(""));
        Ok(())
    }
}
