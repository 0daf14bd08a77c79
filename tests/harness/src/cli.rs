//! Runs the `commonplace` program.

use std::{
    env,
    ffi::OsStr,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use tokio::io::AsyncWriteExt;

use crate::wait::PATIENCE;

/// The program under test: `$COMMONPLACE_TEST_BINARY`, or else the one built beside this test.
pub fn binary() -> PathBuf {
    if let Some(path) = env::var_os("COMMONPLACE_TEST_BINARY") {
        return std::path::absolute(path).expect("COMMONPLACE_TEST_BINARY is a path");
    }
    let test = env::current_exe().expect("the test knows its path");
    let mut candidates = test.ancestors().skip(1).map(|folder| folder.join("commonplace"));
    candidates.find(|path| path.is_file()).expect("the binary is built: run `cargo build`")
}

/// A command that inherits none of the developer's own settings.
pub(crate) fn clean_command(program: &Path) -> Command {
    let mut command = Command::new(program);
    for (name, _) in env::vars_os() {
        if ["COMMONPLACE_", "OTEL_"].iter().any(|ours| name.to_string_lossy().starts_with(ours)) {
            command.env_remove(name);
        }
    }
    command.stdin(Stdio::null());
    command
}

/// A command line about to be run. Await it to run it to its end.
#[must_use]
pub struct Cli {
    command: Command,
    input: Vec<u8>,
}

/// What a finished command left.
#[derive(Debug)]
pub struct Ran {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Cli {
    /// `commonplace ARGUMENTS`, with no settings.
    pub fn new(arguments: &[&str]) -> Self {
        Self::of(&binary(), arguments)
    }

    /// Any program.
    pub fn of(program: &Path, arguments: &[&str]) -> Self {
        let mut command = clean_command(program);
        command.args(arguments);
        command.into()
    }

    /// Adds an argument.
    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.command.arg(argument);
        self
    }

    /// Sets an environment variable.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Sets the working folder.
    pub fn dir(mut self, dir: impl AsRef<Path>) -> Self {
        self.command.current_dir(dir);
        self
    }

    /// Gives it `input` on stdin.
    pub fn stdin(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = input.into();
        self
    }

    /// The plain command, to run in some other way.
    pub fn into_command(self) -> Command {
        self.command
    }

    /// Starts it with all three streams piped. It is killed when dropped.
    pub fn spawn(self) -> tokio::process::Child {
        let mut command = tokio::process::Command::from(self.command);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.kill_on_drop(true).spawn().expect("the program starts")
    }

    async fn run(mut self) -> Ran {
        let (input, line) = (std::mem::take(&mut self.input), format!("{:?}", self.command));
        let mut child = self.spawn();
        let mut stdin = child.stdin.take().expect("stdin is piped");
        // A program may end without reading its input.
        tokio::spawn(async move { stdin.write_all(&input).await });
        let output = tokio::time::timeout(5 * PATIENCE, child.wait_with_output()).await;
        let output = output.unwrap_or_else(|_| panic!("{line} hangs")).expect("its output is read");
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Ran {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl From<Command> for Cli {
    fn from(command: Command) -> Self {
        Self { command, input: Vec::new() }
    }
}

impl IntoFuture for Cli {
    type Output = Ran;
    type IntoFuture = std::pin::Pin<Box<dyn Future<Output = Ran> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.run())
    }
}

impl Ran {
    /// Asserts success, and gives stdout.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "the command failed:\n{}{}", self.stdout, self.stderr);
        self.stdout
    }

    /// Asserts an orderly failure, and gives stderr.
    #[track_caller]
    pub fn failed(self) -> String {
        assert!(matches!(self.code, Some(1 | 2)), "expected a refusal: {self:#?}");
        self.stderr
    }
}
