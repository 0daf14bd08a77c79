//! The Python package in `clients/python`, whose own tests need a server.

use std::path::Path;

use commonplace_harness::{Cli, Cluster};

#[tokio::test]
#[ignore = "needs tests/clients/requirements.txt installed; .ci/run does that"]
async fn the_python_clients_and_their_adapters_pass_their_tests() {
    let cluster = Cluster::builder().with_embed().start().await;
    let tenant = cluster.tenant().await;
    Cli::of(Path::new("python3"), &["-B", "-m", "pytest", "--quiet"])
        .dir(concat!(env!("CARGO_MANIFEST_DIR"), "/clients/python"))
        .env("COMMONPLACE_URL", &tenant.url)
        .env("COMMONPLACE_TOKEN", &tenant.token)
        .await
        .ok();
}
