//! Finds a server's program on this machine, or fetches it into a private cache.

use std::{
    env::{self, consts::ARCH},
    ffi::OsStr,
    fs::{self, File, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, ensure};

use crate::{
    Dependency, Process, Signal,
    account::{Account, is_root},
    packages::{self, Installer},
};

const OLDEST_POSTGRES: u32 = 15;
/// Where packages put servers that are not on everyone's `PATH`.
const FOLDERS: [&str; 4] = ["usr/bin", "usr/sbin", "usr/local/bin", "opt/homebrew/bin"];
/// Where Debian, PGDG's RPMs and Homebrew put each version of Postgres, as `PARENT/PREFIX*/bin`.
const VERSIONED_FOLDERS: [(&str, &str); 4] = [
    ("usr/lib/postgresql", ""),
    ("usr", "pgsql-"),
    ("opt/homebrew/opt", "postgresql@"),
    ("usr/local/opt", "postgresql@"),
];

/// What is asked of a program.
pub(crate) struct Wanted {
    pub(crate) dependency: Dependency,
    /// The one major version that will do.
    pub(crate) major: Option<u32>,
    /// Who must be able to run it, if not the current user.
    pub(crate) account: Option<Account>,
}

/// A server's executable, known to run.
#[derive(Debug)]
pub(crate) struct Program {
    pub(crate) path: PathBuf,
    /// The folder that it was unpacked into, which also holds its libraries.
    unpacked_in: Option<PathBuf>,
    pub(crate) account: Option<Account>,
}

impl Wanted {
    /// The system's program if it has a fitting one, else the cache's.
    pub(crate) fn find_or_fetch(&self) -> anyhow::Result<Program> {
        if let Some(program) = self.find(None) {
            return Ok(program);
        }
        self.fetch().map_err(|cause| {
            let version = match (self.dependency, self.major) {
                (_, Some(major)) => format!(" {major}, which made this data,"),
                (Dependency::Postgres, None) => format!(" {OLDEST_POSTGRES} or later"),
                _ => String::new(),
            };
            anyhow::anyhow!(
                "{}{version} is not installed, and fetching it failed: {cause:#}\n{}",
                self.dependency,
                Installer::of_this_system().advice(self.dependency, self.major)
            )
        })
    }

    fn find(&self, unpacked_in: Option<&Path>) -> Option<Program> {
        let root = unpacked_in.unwrap_or(Path::new("/"));
        let mut folders = Vec::new();
        if let (None, Some(path)) = (unpacked_in, env::var_os("PATH")) {
            folders.extend(env::split_paths(&path).filter(|folder| folder.is_absolute()));
        }
        folders.extend(FOLDERS.map(|folder| root.join(folder)));
        let names: &[&str] = match self.dependency {
            Dependency::Postgres => {
                folders.extend(versioned_folders(root));
                &["postgres"]
            }
            Dependency::Redis => &["redis-server", "valkey-server"],
            Dependency::Nats => &["nats-server"],
        };
        let paths = folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name)));
        let unpacked_in = || unpacked_in.map(Path::to_owned);
        paths
            .filter(|path| path.is_file())
            .map(|path| Program { path, unpacked_in: unpacked_in(), account: self.account })
            .find(|program| self.accepts(program))
    }

    fn accepts(&self, program: &Program) -> bool {
        let output = program.command(&program.path).arg("--version").output();
        let Some(output) = output.ok().filter(|output| output.status.success()) else {
            return false;
        };
        if self.dependency != Dependency::Postgres {
            return true;
        }
        let version = String::from_utf8_lossy(&output.stdout);
        let major = version.split(|c: char| !c.is_ascii_digit()).find_map(|n| n.parse().ok());
        major >= Some(OLDEST_POSTGRES) && self.major.is_none_or(|wanted| major == Some(wanted))
    }

    fn fetch(&self) -> anyhow::Result<Program> {
        ensure!(Installer::of_this_system() == Installer::Apt, "that needs Debian or Ubuntu");
        // Debian's Postgres looks nowhere else, and without it refuses even a session in UTC.
        ensure!(
            self.dependency != Dependency::Postgres || Path::new("/usr/share/zoneinfo").exists(),
            "it needs the system's time zone data, from the package tzdata"
        );
        let cache = cache()?;
        let lock = File::create(cache.join("lock"))?;
        lock.lock()?;
        let packages = fs::read_dir(&cache)?.flatten().map(|entry| entry.path());
        let mut whole = packages.filter(|folder| folder.extension().is_none());
        if let Some(program) = whole.find_map(|folder| self.find(Some(&folder))) {
            return Ok(program);
        }

        let packages = packages::debian(self.dependency, self.major);
        let folder = cache.join(&packages[0]);
        eprintln!("Fetching {} with apt into {}", packages[0], cache.display());
        let mut script = packages::fetch_command(&packages, &folder);
        // The lock lasts as long as the script, even if this process is killed.
        script.stdin(lock.try_clone()?);
        Process::spawn("apt", script, &cache.join("fetch.log"), Signal::TERM)?.finish()?;
        self.find(Some(&folder)).context("apt's version is too old, or does not run here")
    }
}

impl Program {
    /// Runs `executable` as this program's account, with its libraries and none of our settings.
    pub(crate) fn command(&self, executable: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(executable);
        command.env_clear().env("PATH", "/usr/bin:/bin").current_dir("/").stdin(Stdio::null());
        self.add_libraries(&mut command);
        if let Some(account) = self.account {
            account.assume(&mut command);
        }
        command
    }

    /// Runs the program `name` that lies beside this one, as the current user.
    pub(crate) fn sibling(&self, name: &str) -> io::Result<Command> {
        let mut command = Command::new(self.folder()?.join(name));
        self.add_libraries(&mut command);
        Ok(command)
    }

    /// Where it really lies, with the programs that came with it.
    pub(crate) fn folder(&self) -> io::Result<PathBuf> {
        let mut path = self.path.canonicalize()?;
        path.pop();
        Ok(path)
    }

    fn add_libraries(&self, command: &mut Command) {
        if let Some(root) = &self.unpacked_in {
            let folders =
                ["usr/lib", "lib"].map(|lib| root.join(format!("{lib}/{ARCH}-linux-gnu")));
            command.env("LD_LIBRARY_PATH", env::join_paths(folders).unwrap_or_default());
        }
    }
}

/// The newest version first.
fn versioned_folders(root: &Path) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for (parent, prefix) in VERSIONED_FOLDERS {
        let entries = fs::read_dir(root.join(parent)).into_iter().flatten().flatten();
        let named = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix));
        folders.extend(named.map(|entry| entry.path().join("bin")));
    }
    folders.sort_by(|a, b| b.cmp(a));
    folders
}

fn cache() -> anyhow::Result<PathBuf> {
    // Root's home is closed to the account that runs Postgres.
    let parent = if is_root() { Some("/var/cache".into()) } else { dirs::cache_dir() };
    let cache = parent.context("there is no home folder: set XDG_CACHE_HOME")?.join("commonplace");
    fs::create_dir_all(&cache)
        .and_then(|()| fs::set_permissions(&cache, Permissions::from_mode(0o755)))
        .with_context(|| format!("cannot create {}", cache.display()))?;
    Ok(cache)
}
