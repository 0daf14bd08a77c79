//! The images to use, and commands to the Docker engine.

use std::{
    env,
    process::Command,
    time::{Duration, Instant},
};

/// The image that `variable` names, by default the official one.
pub fn image(variable: &str) -> String {
    let default = match variable {
        "POSTGRES_IMAGE" => "postgres:17",
        "REDIS_IMAGE" => "redis:7",
        "NATS_IMAGE" => "nats:2",
        _ => "commonplace",
    };
    env::var(variable).unwrap_or(default.into())
}

/// Runs `command` to its successful end, and gives its stdout.
#[track_caller]
pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub fn docker(arguments: &[&str]) -> Command {
    let mut command = Command::new("docker");
    command.args(arguments);
    command
}

pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let started = Instant::now();
    while !holds().await {
        assert!(started.elapsed() < Duration::from_secs(180), "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}
