//! The lock by which other commands know whether a server runs, and which process it is.
//!
//! It is a POSIX record lock, because the kernel names the process that holds one. So no process id
//! is ever stored, none can be stale, and asking does not get in the way of a server that is starting.

use std::{
    fs::File,
    io::{self, Read, Write},
    mem::ManuallyDrop,
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use anyhow::Context;
use rustix::{
    fs::{FlockOperation, fcntl_lock},
    process::{Flock, FlockType, Pid, fcntl_getlk},
};

use crate::settings::CONNECTION_FILE;

pub(super) const SERVER_LOCK: &str = "server.lock";

// The lines that the holder may write into the file.
const DETACHED: &str = "detached";
const STOPPING: &str = "stopping";
const ALIAS: &str = "alias=";

/// The server's side. The file is never closed, so the lock is free only once the process has ended
/// and has logged why. The holder must not call [`find`]: closing any copy of the file would unlock it.
pub(super) struct ServerLock(ManuallyDrop<File>);

impl ServerLock {
    /// The caller has the directory to itself, so this waits only for the last server to exit.
    pub(super) fn acquire(
        dir: &Path,
        is_detached: bool,
        alias: Option<&Path>,
    ) -> anyhow::Result<Self> {
        let path = dir.join(SERVER_LOCK);
        let acquire = || {
            let mut file = File::options().create(true).append(true).mode(0o600).open(&path)?;
            // The lines come first, so that no one takes the last server's for this one's.
            file.set_len(0)?;
            if is_detached {
                writeln!(file, "{DETACHED}")?;
            }
            if let Some(alias) = alias {
                writeln!(file, "{ALIAS}{}", alias.display())?;
            }
            fcntl_lock(&file, FlockOperation::LockExclusive)?;
            io::Result::Ok(Self(ManuallyDrop::new(file)))
        };
        acquire().with_context(|| format!("cannot lock {}", path.display()))
    }

    pub(super) fn mark_stopping(&self) {
        let _ = writeln!(&*self.0, "{STOPPING}");
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    Starting,
    Ready,
    Stopping,
}

/// The `up` that holds a data directory.
pub(super) struct Holder {
    /// `None` if it runs where this process cannot see it, as in another container.
    pub(super) pid: Option<Pid>,
    pub(super) phase: Phase,
    pub(super) is_detached: bool,
    /// The short link to the directory, if its own path is too long for a socket.
    pub(super) alias: Option<PathBuf>,
}

/// The server that holds `dir`, if any does.
pub(super) fn find(dir: &Path) -> anyhow::Result<Option<Holder>> {
    let path = dir.join(SERVER_LOCK);
    let find = || {
        let mut file = match File::open(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            file => file?,
        };
        let Some(lock) = fcntl_getlk(&file, &Flock::from(FlockType::ReadLock))? else {
            return Ok(None);
        };
        // A server marks that it stops before it removes this file, so in this order one that stops
        // is never taken for one that starts.
        let is_published = dir.join(CONNECTION_FILE).exists();
        let mut text = String::new();
        file.read_to_string(&mut text)?;
        let has = |wanted| text.lines().any(|line| line == wanted);
        let phase = match (has(STOPPING), is_published) {
            (true, _) => Phase::Stopping,
            (false, true) => Phase::Ready,
            (false, false) => Phase::Starting,
        };
        let alias = text.lines().find_map(|line| line.strip_prefix(ALIAS)).map(PathBuf::from);
        io::Result::Ok(Some(Holder { pid: lock.pid, phase, is_detached: has(DETACHED), alias }))
    };
    find().with_context(|| format!("cannot read {}", path.display()))
}
