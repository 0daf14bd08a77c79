//! A data directory whose server may be detached, and is stopped all the same when its test ends.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Stdio},
};

use commonplace_harness::{Cli, Client, Scratch, binary};

/// Its input closes when the test ends, even if that is killed.
const STOPPER: &str = r#"read -r _; exec "$0" down --data "$1""#;

/// Declare it before whatever may start its server, so that it is dropped after them.
pub(crate) struct LocalData {
    pub(crate) path: PathBuf,
    stopper: Child,
    _scratch: Scratch,
}

impl LocalData {
    /// A directory that does not exist yet.
    pub(crate) fn new() -> Self {
        Self::named("data")
    }

    pub(crate) fn named(name: &str) -> Self {
        let scratch = Scratch::default();
        let path = scratch.path().join(name);
        let stopper = Cli::of(Path::new("/bin/sh"), &["-c", STOPPER]).arg(binary()).arg(&path);
        let mut stopper = stopper.into_command();
        stopper.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        Self { path, stopper: stopper.spawn().unwrap(), _scratch: scratch }
    }

    /// `commonplace ARGUMENTS` on this directory.
    pub(crate) fn cli(&self, arguments: &[&str]) -> Cli {
        Cli::new(arguments).arg("--data").arg(&self.path)
    }

    /// As [`Self::cli`], with settings under which a server takes a free port and needs no model.
    pub(crate) fn starting(&self, arguments: &[&str]) -> Cli {
        self.cli(arguments).env("COMMONPLACE_LISTEN", "127.0.0.1:0").env("COMMONPLACE_EMBED", "off")
    }

    /// The fields that `commonplace status` prints.
    pub(crate) async fn status(&self) -> BTreeMap<String, String> {
        let ran = self.cli(&["status"]).await;
        let fields = ran.stdout.lines().map(|line| line.split_once(' ').unwrap());
        let status: BTreeMap<String, String> =
            fields.map(|(name, value)| (name.into(), value.trim().into())).collect();
        assert_eq!(ran.code, Some(if status["state"] == "running" { 0 } else { 3 }), "{ran:?}");
        status
    }

    pub(crate) async fn pid(&self) -> u32 {
        self.status().await["pid"].parse().unwrap()
    }

    /// The admin of the server that is running now.
    pub(crate) fn admin(&self) -> Client {
        let lines = fs::read_to_string(self.path.join("connection.env")).unwrap();
        let setting = |name| lines.lines().find_map(|line| line.strip_prefix(name)).unwrap();
        Client::new(setting("COMMONPLACE_URL=")).with_token(setting("COMMONPLACE_TOKEN="))
    }
}

impl Drop for LocalData {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.stopper.wait();
    }
}
