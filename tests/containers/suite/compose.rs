//! `deploy/compose.yaml`, brought up as it is.

use std::{net::TcpListener, process::Command};

use reqwest::Method;

use crate::{
    caller::Caller,
    engine::{docker, eventually, image, run},
};

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy/compose.yaml");
const REFUNDS: &str = include_str!("../../../examples/ops/refunds.md");
/// It shares no word with [`REFUNDS`].
const PARAPHRASE: &str = "can I get my money back";

/// Dropping it removes its containers, networks and volume.
struct Project {
    name: String,
    /// A port of the host, which stands for a collector outside the project.
    collector: TcpListener,
}

impl Project {
    fn new(name: &str) -> Self {
        let collector = TcpListener::bind("0.0.0.0:0").unwrap();
        collector.set_nonblocking(true).unwrap();
        Self { name: format!("commonplace-{name}-{}", std::process::id()), collector }
    }

    fn compose(&self, arguments: &[&str]) -> Command {
        let has_plugin = docker(&["compose", "version"]).output().unwrap().status.success();
        let mut command =
            if has_plugin { docker(&["compose"]) } else { Command::new("docker-compose") };
        command
            .args(["--file", FILE, "--project-name", &self.name, "--env-file=/dev/null"])
            .args(arguments);
        for secret in ["POSTGRES_PASSWORD", "REDIS_PASSWORD", "NATS_PASSWORD", "ENGRAM_KEY"] {
            command.env(secret, "a-secret-that-lasts-for-one-test");
        }
        // Out of the way of a copy that is in use.
        command.env("PUBLISH", "127.0.0.1:").env("FRONT_SUBNET", "172.16.78.0/24");
        command.env("COMMONPLACE_RATE_WRITE", "1");
        let port = self.collector.local_addr().unwrap().port();
        command.env("COMMONPLACE_OTLP_ENDPOINT", format!("http://host.docker.internal:{port}"));
        command.env("TRACE_RATIO", "1");
        command
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let _ = self.compose(&["logs", "--tail=20"]).status();
        }
        let _ = self.compose(&["down", "--volumes", "--timeout=0"]).output();
    }
}

#[tokio::test]
async fn it_runs_two_of_each_with_search_by_meaning_separate_budgets_outgoing_traces_and_lasting_data()
 {
    let project = Project::new("compose");
    run(&mut project.compose(&["up", "--detach"]));
    for service in ["gateway", "commit", "search", "embed", "engram"] {
        let running = run(&mut project.compose(&["ps", "--quiet", "--status=running", service]));
        assert_eq!(running.lines().count(), 2, "{service}");
    }

    let create = [
        "exec",
        "-T",
        "commit",
        "commonplace",
        "token",
        "create",
        "--tenant=acme",
        "--scope=write",
    ];
    let token = run(&mut project.compose(&create));
    let address = run(&mut project.compose(&["port", "balancer", "7777"]));
    let caller = Caller::new(format!("http://{}", address.trim()), &token);
    // Each call asks three times, so two in a row pass through both gateways.
    eventually("it serves", async || caller.is_served().await && caller.is_served().await).await;
    for _ in 0..10 {
        caller.write_and_find().await;
    }

    caller.write("ops/refunds.md", REFUNDS).await;
    eventually("a paraphrase is found by meaning", async || {
        let (mode, answer) = caller.ask(PARAPHRASE).await;
        mode == "hybrid" && answer.contains("Refund the whole fare")
    })
    .await;

    let post = async |claimed_source| {
        let post =
            caller.request(Method::POST, "/v1/engrams").header("x-forwarded-for", claimed_source);
        let post =
            post.header("content-type", "application/json").body(r#"{"content":"From the host"}"#);
        post.send().await.unwrap().status()
    };
    assert_eq!(post("203.0.113.1").await, 201);
    // One budget over both gateways, whoever the caller claims to be.
    assert_eq!(post("203.0.113.2").await, 429);
    assert_eq!(post("203.0.113.3").await, 429);

    let network = format!("--network={}_edge", project.name);
    let mut other = docker(&["run", "--rm", &network, &image("COMMONPLACE_IMAGE")]);
    run(other.args(["engram", "post", "From a container", "--url=http://balancer:7777"]));
    assert_eq!(post("203.0.113.4").await, 429);

    eventually("spans leave the project", async || project.collector.accept().is_ok()).await;

    // Without the embed service, reads go on by words.
    run(&mut project.compose(&["kill", "embed"]));
    let (mode, answer) = caller.ask(PARAPHRASE).await;
    assert!(mode == "words" && !answer.contains("Refund the whole fare"), "{mode}: {answer}");
    assert!(caller.ask("fare").await.1.contains("Refund the whole fare"));

    // The data is in the named volume, so it outlives its container.
    run(&mut project.compose(&["rm", "--stop", "--force", "--volumes", "postgres"]));
    run(&mut project.compose(&["up", "--detach", "postgres"]));
    eventually("it still knows the token", async || caller.is_served().await).await;
}

#[test]
fn a_second_file_leaves_out_the_embed_service() {
    let project = Project::new("without-embed");
    let second = FILE.replace("compose.yaml", "compose.without-embed.yaml");
    let merged = run(&mut project.compose(&["--file", &second, "config"]));
    assert!(merged.contains("replicas: 0") && !merged.contains("http://embed"), "{merged}");
}
