//! The data directory, which one `up` has at a time.

use std::{
    fs::{self, File, TryLockError},
    os::fd::AsRawFd,
    path::{Path, PathBuf},
};

use anyhow::{Context, bail};
use commonplace_local::{create_private_dir, write_private};

const SOCKET: &str = "commonplace.sock";
const CONNECTION: &str = "connection.env";

pub(super) struct DataDir {
    path: PathBuf,
    locked: File,
}

impl DataDir {
    /// Creates the directory if need be, and locks it for as long as this process lives.
    pub(super) fn open(path: &Path) -> anyhow::Result<Self> {
        let path = std::path::absolute(path).context("--data is not a path")?;
        create_private_dir(&path.join("logs"))?;
        let locked =
            File::open(&path).with_context(|| format!("cannot read {}", path.display()))?;
        match locked.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => bail!(
                "another `commonplace up` is using {}: stop it, or give this one its own --data",
                path.display()
            ),
            Err(TryLockError::Error(error)) => bail!("cannot lock {}: {error}", path.display()),
        }
        let data = Self { path, locked };
        data.withdraw_connection();
        Ok(data)
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// A path to the socket that is short enough for one, however long the directory's is. It lasts
    /// as long as this process.
    pub(super) fn socket(&self) -> PathBuf {
        match fs::canonicalize("/proc/self") {
            Ok(process) => process.join(format!("fd/{}/{SOCKET}", self.locked.as_raw_fd())),
            Err(_) => self.path.join(SOCKET),
        }
    }

    /// The file that keeps the secret `name` from one run to the next.
    pub(super) fn secret_file(&self, name: &str) -> PathBuf {
        self.path.join(format!("{name}.secret"))
    }

    /// Tells clients and other replicas where things are, and that they are ready.
    pub(super) fn publish_connection(&self, settings: &[(&str, String)]) -> anyhow::Result<()> {
        let lines: String =
            settings.iter().map(|(name, value)| format!("{name}={value}\n")).collect();
        write_private(&self.path.join(CONNECTION), &lines)
    }

    /// Keeps clients from taking the token to a port that someone else may have by now.
    pub(super) fn withdraw_connection(&self) {
        let _ = fs::remove_file(self.path.join(CONNECTION));
    }
}
