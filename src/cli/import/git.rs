//! The settings by which a Git repository ignores files.
//!
//! Git itself is asked, as its configuration is spread over files that include one another. None
//! of these commands runs a program that a repository names.

use std::{
    env,
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, ensure};

pub(super) struct Settings {
    /// The user's own ignore file, then the repository's, which overrides it. Either may be absent.
    pub(super) exclude_files: Vec<PathBuf>,
    pub(super) ignore_case: bool,
    pub(super) precompose_unicode: bool,
}

impl Settings {
    /// Those of the repository, linked worktree or submodule whose `.git` is in `top`.
    pub(super) fn of(top: &Path) -> anyhow::Result<Self> {
        const FLAGS: &str = r"^core\.(ignorecase|precomposeunicode)$";
        let (excludes, flags) = rayon::join(
            || git(top, &["config", "--path", "--get", "core.excludesFile"]),
            || git(top, &["config", "--bool", "--get-regexp", FLAGS]),
        );
        let user_file = match excludes? {
            Some(path) => (!path.is_empty()).then(|| top.join(OsStr::from_bytes(&path))),
            None => default_excludes_file(),
        };
        let flags = String::from_utf8(flags?.unwrap_or_default())?;
        let is_set = |key| flags.lines().rev().find_map(|it| it.strip_prefix(key)) == Some(" true");
        let repository_file = common_dir(top)?.join("info/exclude");
        Ok(Self {
            exclude_files: user_file.into_iter().chain([repository_file]).collect(),
            ignore_case: is_set("core.ignorecase"),
            precompose_unicode: is_set("core.precomposeunicode"),
        })
    }
}

fn default_excludes_file() -> Option<PathBuf> {
    let set = env::var_os("XDG_CONFIG_HOME").filter(|dir| !dir.is_empty()).map(PathBuf::from);
    Some(set.or_else(|| Some(env::home_dir()?.join(".config")))?.join("git/ignore"))
}

/// Where the files are that all worktrees of the repository share.
fn common_dir(top: &Path) -> anyhow::Result<PathBuf> {
    let dot_git = top.join(".git");
    if dot_git.is_dir() {
        return Ok(dot_git);
    }
    let dir = git(top, &["rev-parse", "--git-common-dir"])?.context("git names no repository")?;
    Ok(top.join(OsStr::from_bytes(&dir)))
}

/// The output without its last line break, or `None` if git has no such setting.
fn git(top: &Path, arguments: &[&str]) -> anyhow::Result<Option<Vec<u8>>> {
    let mut command = Command::new("git");
    // Left to find the repository, git would pass over the settings of one that another user owns.
    command.current_dir(top).arg("--git-dir=.git").args(arguments).env("LC_ALL", "C");
    // A hook or script that runs the import may have set these for some other repository.
    command.env_remove("GIT_COMMON_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_CONFIG");
    let mut output = command.output().context("it is a Git repository, and `git` cannot be run")?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    // Git only warns of some configuration files that it cannot read.
    let is_sound =
        matches!(output.status.code(), Some(0 | 1)) && !complaint.contains("unable to access");
    ensure!(is_sound, "git says: {}", complaint.trim());
    output.stdout.pop();
    Ok(output.status.success().then_some(output.stdout))
}
