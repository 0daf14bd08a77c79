//! A command that runs until it is stopped.

use std::time::Duration;

use commonplace_harness::Cli;
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, BufReader, Lines},
    process::{Child, ChildStderr, ChildStdout},
    time::timeout,
};

const PATIENCE: Duration = Duration::from_mins(2);

pub(super) struct Running {
    child: Child,
    stdout: Lines<BufReader<ChildStdout>>,
    stderr: Lines<BufReader<ChildStderr>>,
}

impl Running {
    /// Starts the command and waits until it says that it is watching.
    pub(super) async fn watching(command: Cli) -> Self {
        let mut child = command.spawn();
        let stdout = BufReader::new(child.stdout.take().expect("stdout is piped")).lines();
        let stderr = BufReader::new(child.stderr.take().expect("stderr is piped")).lines();
        let mut running = Self { child, stdout, stderr };
        running.notes("Watching").await;
        running
    }

    /// The next line of stdout.
    pub(super) async fn line(&mut self) -> String {
        until(&mut self.stdout, "").await
    }

    /// Waits for a line of stderr that holds `expected`.
    pub(super) async fn notes(&mut self, expected: &str) {
        until(&mut self.stderr, expected).await;
    }

    pub(super) async fn exit_code(mut self) -> Option<i32> {
        let status = timeout(PATIENCE, self.child.wait()).await.expect("the command ends");
        status.expect("its status is known").code()
    }
}

async fn until(lines: &mut Lines<BufReader<impl AsyncRead + Unpin>>, expected: &str) -> String {
    let mut seen = Vec::new();
    while let Ok(Ok(Some(line))) = timeout(PATIENCE, lines.next_line()).await {
        if line.contains(expected) {
            return line;
        }
        seen.push(line);
    }
    panic!("no {expected:?} after {seen:#?}")
}
