//! The unix socket.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use commonplace_harness::{Replica, Scratch, Service, eventually};

use super::*;

async fn serve(path: &Path, token: Option<&str>) -> (Replica, Client) {
    let gateway = Cluster::shared().await.extra(Service::Gateway);
    gateway.set_env("COMMONPLACE_SOCKET", path.display());
    if let Some(token) = token {
        gateway.set_env("COMMONPLACE_SOCKET_TOKEN", token);
    }
    gateway.start().await;
    let client = Client::configured("http://localhost", |client| client.unix_socket(path));
    eventually("the socket answers", async || client.get("/healthz").attempt().await.is_ok()).await;
    (gateway, client)
}

#[tokio::test]
async fn the_socket_lends_its_token_to_requests_without_one_and_tcp_never_does() {
    let (shop, operator) = (shop().await, Cluster::shared().await.operator().await);
    let scratch = Scratch::default();
    let path = scratch.path().join("s");
    let (gateway, local) = serve(&path, Some(&operator.token)).await;
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);

    let named = |verb| format!("/v1/{}/{verb}", shop.tenant);
    local.put(&named("source/notes/a.md"), "a").header("if-none-match", "*").await.expect(204);
    assert_eq!(
        local.get(&named("manifest")).await.ok().text(),
        shop.get("/v1/manifest").await.text()
    );
    assert_refused(local.get("/v1/manifest").await, 400, "tenant");

    local.with_token(&shop.token).get("/v1/manifest").await.ok();
    local.with_token("not-a-token").get(&named("manifest")).await.expect(401);
    local.get(&named("manifest")).header("authorization", "Bearer").await.expect(401);
    Client::new(gateway.url()).get(&named("manifest")).await.expect(401);

    assert!(gateway.stop().await.success());
    assert!(!path.exists());
}

#[tokio::test]
async fn a_dead_gateways_socket_is_replaced_but_a_live_one_or_a_file_is_not() {
    let scratch = Scratch::default();
    let (path, file) = (scratch.path().join("s"), scratch.path().join("file"));
    fs::write(&file, "precious").unwrap();
    serve(&path, None).await.0.kill().await;
    let (_gateway, local) = serve(&path, None).await;

    for (taken, cause) in [(&path, "another process"), (&file, "not a socket")] {
        let second = Cluster::shared().await.extra(Service::Gateway);
        second.set_env("COMMONPLACE_SOCKET", taken.display());
        second.spawn();
        assert!(
            !second.exited().await.success() && second.log().contains(cause),
            "{}",
            second.log()
        );
    }
    local.get("/v1/any/manifest").await.expect(401);
    assert_eq!(fs::read_to_string(file).unwrap(), "precious");
}
