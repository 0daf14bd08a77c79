//! What the image holds, and how it runs with nothing around it.

use crate::engine::{docker, eventually, image, run};

/// Dropping it removes the container that has this id.
struct Container(String);

impl Drop for Container {
    fn drop(&mut self) {
        let _ = docker(&["rm", "--force", &self.0]).output();
    }
}

#[test]
fn it_does_not_run_as_root() {
    let user = ["image", "inspect", "--format={{.Config.User}}", &image("COMMONPLACE_IMAGE")];
    assert_eq!(run(&mut docker(&user)).trim(), "65532:65532");
}

#[tokio::test]
async fn it_loads_the_default_model_with_no_network_and_no_writable_disk() {
    let mut start = docker(&["run", "--detach", "--network=none", "--read-only", "--cap-drop=ALL"]);
    start.args([&image("COMMONPLACE_IMAGE"), "serve", "embed"]);
    // The service loads its model before it waits for these.
    start.args(["--database-url=postgres://127.0.0.1/none", "--nats-url=nats://127.0.0.1"]);
    let container = Container(run(&mut start).trim().into());
    eventually("the model is loaded", async || {
        let state = run(&mut docker(&["inspect", "--format={{.State.Status}}", &container.0]));
        let log = docker(&["logs", &container.0]).output().unwrap().stderr;
        let log = String::from_utf8_lossy(&log);
        assert_eq!(state.trim(), "running", "{log}");
        log.contains("the model is loaded")
    })
    .await;
}
