//! The data directory, which one `up` has at a time.

use std::{
    fs::{self, File, TryLockError},
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use anyhow::{Context, bail};
use commonplace_client::Client;
use commonplace_local::{create_private_dir, new_secret, write_private};

const SOCKET: &str = "commonplace.sock";
/// The longest path of a unix socket on macOS. Linux allows four bytes more.
const MAX_SOCKET_PATH: usize = 103;
const CONNECTION: &str = "connection.env";

pub(super) struct DataDir {
    path: PathBuf,
    /// A short link to the directory, if its own path is too long for a socket.
    alias: Option<PathBuf>,
    _locked: File,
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
        let is_long = path.join(SOCKET).as_os_str().len() > MAX_SOCKET_PATH;
        // $TMPDIR may be long itself.
        let alias = is_long.then(|| format!("/tmp/commonplace-{}", &new_secret()[..32]).into());
        let data = Self { path, alias, _locked: locked };
        data.link_socket()?;
        data.withdraw_connection();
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
        Ok(Client::new(format!("unix:{}", self.socket().display()).parse()?, token)?)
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

impl Drop for DataDir {
    fn drop(&mut self) {
        if let Some(alias) = &self.alias {
            let _ = fs::remove_file(alias);
        }
    }
}
