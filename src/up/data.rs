//! The data directory, which one `up` has at a time.

use std::{
    fs::{self, File, TryLockError},
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use anyhow::{Context, bail};
use commonplace_client::Client;
use commonplace_local::{create_private_dir, new_secret, write_private};

use super::lock::ServerLock;
use crate::settings::CONNECTION_FILE;

const SOCKET: &str = "commonplace.sock";
/// The longest path of a unix socket on macOS. Linux allows four bytes more.
const MAX_SOCKET_PATH: usize = 103;

pub(super) struct DataDir {
    path: PathBuf,
    /// A short link to the directory, if its own path is too long for a socket.
    alias: Option<PathBuf>,
    /// What keeps a second `up` out.
    _locked: File,
    /// What tells other commands of this one.
    server_lock: ServerLock,
}

impl DataDir {
    /// Creates the directory at the absolute `path` if need be, and locks it for as long as this
    /// process lives.
    pub(super) fn open(path: PathBuf, is_detached: bool) -> anyhow::Result<Self> {
        create_private_dir(&path.join("logs"))?;
        let locked =
            File::open(&path).with_context(|| format!("cannot read {}", path.display()))?;
        match locked.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => bail!(
                "another `commonplace up` is using {}: \
                 stop it with `commonplace down`, or give this one its own --data",
                path.display()
            ),
            Err(TryLockError::Error(error)) => bail!("cannot lock {}: {error}", path.display()),
        }
        let is_long = path.join(SOCKET).as_os_str().len() > MAX_SOCKET_PATH;
        // $TMPDIR may be long itself.
        let alias: Option<PathBuf> =
            is_long.then(|| format!("/tmp/commonplace-{}", &new_secret()[..32]).into());
        // One that a crash left would make this server look ready.
        let _ = fs::remove_file(path.join(CONNECTION_FILE));
        let server_lock = ServerLock::acquire(&path, is_detached, alias.as_deref())?;
        let data = Self { path, alias, _locked: locked, server_lock };
        data.link_socket()?;
        Ok(data)
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// A path to the socket that is short enough for one, however long the directory's is. It lasts
    /// as long as this process.
    pub(super) fn socket(&self) -> PathBuf {
        self.alias.as_ref().unwrap_or(&self.path).join(SOCKET)
    }

    /// A client of the gateway, over its socket.
    pub(super) fn client(&self, token: Option<&str>) -> anyhow::Result<Client> {
        socket_client(self.alias.as_ref().unwrap_or(&self.path), token)
    }

    /// Makes the link that [`Self::socket`] needs, unless it is there. Cleaners of /tmp remove it.
    pub(super) fn link_socket(&self) -> anyhow::Result<()> {
        let Some(alias) = &self.alias else { return Ok(()) };
        if fs::read_link(alias).is_ok_and(|target| target == self.path) {
            return Ok(());
        }
        symlink(&self.path, alias).with_context(|| {
            format!("cannot create {}: choose a shorter path as --data", alias.display())
        })
    }

    /// Tells clients and other replicas where things are, and that they are ready.
    pub(super) fn publish_connection(&self, settings: &[(&str, String)]) -> anyhow::Result<()> {
        let lines: String =
            settings.iter().map(|(name, value)| format!("{name}={value}\n")).collect();
        write_private(&self.path.join(CONNECTION_FILE), &lines)
    }

    /// Keeps clients from taking the token to a port that someone else may have by now.
    pub(super) fn withdraw_connection(&self) {
        self.server_lock.mark_stopping();
        let _ = fs::remove_file(self.path.join(CONNECTION_FILE));
    }
}

/// The file in `dir` that keeps the secret `name` from one run to the next.
pub(super) fn secret_file(dir: &Path, name: &str) -> PathBuf {
    dir.join(format!("{name}.secret"))
}

/// A client of the gateway whose socket is in `dir`.
pub(super) fn socket_client(dir: &Path, token: Option<&str>) -> anyhow::Result<Client> {
    Ok(Client::new(format!("unix:{}", dir.join(SOCKET).display()).parse()?, token)?)
}

impl Drop for DataDir {
    fn drop(&mut self) {
        if let Some(alias) = &self.alias {
            let _ = fs::remove_file(alias);
        }
    }
}
