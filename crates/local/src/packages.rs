//! The packages that hold each server, and how a user installs them.

use std::{path::Path, process::Command};

use crate::Dependency;

/// The version of Postgres to advise for a new database.
const ADVISED_POSTGRES: u32 = 17;

/// A system's package manager.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Installer {
    Apt,
    Dnf,
    Apk,
    Homebrew,
    Unknown,
}

impl Installer {
    pub(crate) fn of_this_system() -> Self {
        if cfg!(target_os = "macos") {
            return Self::Homebrew;
        }
        let programs = [
            ("/usr/bin/apt-get", Self::Apt),
            ("/usr/bin/dnf", Self::Dnf),
            ("/sbin/apk", Self::Apk),
        ];
        let found = programs.into_iter().find(|(path, _)| Path::new(path).exists());
        found.map_or(Self::Unknown, |(_, installer)| installer)
    }

    /// How to install `dependency` alone. Naming the others too could conflict with what is there,
    /// as Homebrew's `valkey` does with its `redis`.
    pub(crate) fn advice(self, dependency: Dependency, major: Option<u32>) -> String {
        let major = major.unwrap_or(ADVISED_POSTGRES);
        let (line, otherwise) = match dependency {
            Dependency::Postgres => (
                self.postgres_line(major),
                "see https://www.postgresql.org/download, or give a server as --database-url",
            ),
            Dependency::Redis => (
                self.line(if self == Self::Apt { "redis-server" } else { "valkey" }),
                "install Redis or Valkey in another way, or give a server as --redis-url",
            ),
            Dependency::Nats => (
                self.line("nats-server"),
                "put nats-server from https://nats.io/download on your PATH, or give a server as \
                 --nats-url",
            ),
        };
        match line {
            Some(line) => {
                format!("Install it with: {line}\nIf there is no such package, {otherwise}.")
            }
            None => format!("To go on, {otherwise}."),
        }
    }

    fn postgres_line(self, major: u32) -> Option<String> {
        match self {
            // A release of Debian or Ubuntu has one version, which has just proved not to do. The
            // script adds the PostgreSQL project's repository, which has them all.
            Self::Apt => Some(format!(
                "sudo apt-get install postgresql-common \
                 && sudo /usr/share/postgresql-common/pgdg/apt.postgresql.org.sh \
                 && sudo apt-get install postgresql-{major}"
            )),
            Self::Dnf => self.line(&format!("postgresql{major}-server")),
            Self::Apk => self.line(&format!("postgresql{major}")),
            Self::Homebrew | Self::Unknown => self.line(&format!("postgresql@{major}")),
        }
    }

    fn line(self, package: &str) -> Option<String> {
        let command = match self {
            Self::Apt => "sudo apt-get install",
            Self::Dnf => "sudo dnf install",
            Self::Apk => "sudo apk add",
            Self::Homebrew => "brew install",
            Self::Unknown => return None,
        };
        Some(format!("{command} {package}"))
    }
}

/// The Debian packages to unpack even if the system has them, the server's own first.
pub(crate) fn debian(dependency: Dependency, major: Option<u32>) -> Vec<String> {
    match (dependency, major) {
        (Dependency::Postgres, Some(major)) => vec![format!("postgresql-{major}")],
        (Dependency::Postgres, None) => vec!["postgresql".into()],
        // The program `redis-server` is only a link to a file of `redis-tools`.
        (Dependency::Redis, _) => vec!["redis-server".into(), "redis-tools".into()],
        (Dependency::Nats, _) => vec!["nats-server".into()],
    }
}

/// The command that downloads Debian's `packages` and unpacks them into `folder`.
pub(crate) fn fetch_command(packages: &[String], folder: &Path) -> Command {
    let mut script = Command::new("/bin/sh");
    script.args(["-c", include_str!("fetch.sh"), "fetch", &packages.join(" ")]).arg(folder);
    script
}

#[cfg(test)]
mod tests;
