//! What docs/grpc.md and docs/client.md tell their reader to run.

use std::path::Path;

use commonplace_harness::{Cli, Scratch, binary};

use crate::up::running::{EXAMPLES, Up, up};

#[tokio::test]
#[ignore = "needs grpcurl, and the examples built"]
async fn the_grpcurl_lines_and_the_rust_examples_work() {
    let home = Scratch::default();
    let data = home.path().join(".local/share/commonplace");
    let running = Up::start(up(&data).arg(EXAMPLES).into_command(), &data).await;

    let blocks = include_str!("../../docs/grpc.md").split("```sh\n").skip(1);
    let script: String = blocks.map(|block| block.split_once("```").unwrap().0).collect();
    let output =
        Cli::of(Path::new("/bin/sh"), &["-ec", &script]).env("HOME", home.path()).await.ok();
    for expected in ["v1.AdminService", "SERVING", "station_offline", "fare_cents", "depot.md"] {
        assert!(output.contains(expected), "no {expected} in {output}");
    }

    let example = |name| {
        let program = Cli::of(&binary().with_file_name("examples").join(name), &[]);
        running.connection.iter().fold(program, |program, (name, value)| program.env(name, value))
    };
    let output = example("remember").await.ok();
    assert!(output.starts_with("remembered as"), "{output}");
    assert!(output.contains("Fire the kiln slowly"), "{output}");
    let output = example("client").await.ok();
    assert!(output.starts_with("committed") && output.contains("winter_tyres\tops"), "{output}");
}
