//! The unprivileged account that runs Postgres for root, since Postgres refuses to run as root.

use std::{
    fs,
    os::unix::{fs::MetadataExt, process::CommandExt},
    path::Path,
    process::Command,
};

use anyhow::{Context, ensure};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Account {
    user: u32,
    group: u32,
}

impl Account {
    /// The account to work in `dir`, or `None` if the current one will do. A folder that already
    /// belongs to an ordinary user stays theirs.
    pub(crate) fn for_folder(dir: &Path) -> anyhow::Result<Option<Self>> {
        if !is_root() {
            return Ok(None);
        }
        let folder = fs::metadata(dir)?;
        if folder.uid() != 0 {
            return Ok(Some(Self { user: folder.uid(), group: folder.gid() }));
        }
        let account = Self::named("postgres").or_else(|| Self::named("nobody"));
        account.map(Some).context("there is no user `nobody` to run Postgres: do not run as root")
    }

    fn named(name: &str) -> Option<Self> {
        let id = |flag| {
            let output = Command::new("id").args([flag, name]).output().ok()?;
            str::from_utf8(&output.stdout).ok()?.trim().parse().ok()
        };
        Some(Self { user: id("-u")?, group: id("-g")? })
    }

    /// Makes this account the owner of `dir` and of all inside it.
    pub(crate) fn take_over(self, dir: &Path) -> anyhow::Result<()> {
        let owner = format!("{}:{}", self.user, self.group);
        let status = Command::new("chown").args(["-hR", "--", &owner]).arg(dir).status()?;
        ensure!(status.success(), "cannot give {} to user {}", dir.display(), self.user);
        Ok(())
    }

    /// Makes `command` run as this account.
    pub(crate) fn assume(self, command: &mut Command) {
        command.uid(self.user).gid(self.group);
    }
}

pub(crate) fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}
