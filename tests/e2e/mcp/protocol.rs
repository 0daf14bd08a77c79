//! The transports, and what each caller is offered.

use std::path::Path;

use commonplace_harness::{Cli, Port, Service, binary};

use super::*;

async fn tool_names(caller: &Client, path: &str) -> String {
    let listed = rpc(caller, path, "tools/list", json!({})).await.ok().json();
    let tools = listed["result"]["tools"].as_array().unwrap();
    tools.iter().map(|tool| tool["name"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[tokio::test]
async fn the_default_tools_take_under_6000_bytes_and_others_come_on_request() {
    const DEFAULT: &str = "context remember search grep manifest get read write edit move delete history revert snapshot";
    let studio = studio().await;
    let bytes = rpc(&studio, "/mcp", "tools/list", json!({})).await.ok().body.len();
    assert!(bytes < 6000, "{bytes} bytes");
    assert_eq!(tool_names(&studio, "/mcp").await, DEFAULT);
    assert_eq!(
        tool_names(&studio, "/mcp?tools=database").await,
        format!("{DEFAULT} transact restore")
    );

    let unasked = rpc(&studio, "/mcp", "tools/call", json!({"name": "restore"})).await.json();
    assert_eq!(unasked["error"]["code"], -32602);
    rpc(&studio, "/mcp?tools=other", "tools/list", json!({})).await.expect(400);
}

#[tokio::test]
async fn an_unknown_query_parameter_is_refused_by_name() {
    let studio = studio().await;
    let refusal = rpc(&studio, "/mcp?tool=database", "tools/list", json!({})).await.expect(400);
    assert_mentions(&refusal.text(), &["`tool`", "`tools`"]);
}

#[tokio::test]
async fn a_read_only_token_is_shown_no_write_tool_and_can_call_none() {
    let reader = Cluster::shared().await.caller(&studio().await.tenant, &["--scope", "read"]).await;
    assert_eq!(
        tool_names(&reader, "/mcp?tools=database,engrams").await,
        "context search grep manifest get read history snapshot \
         engram_get engram_recent engram_search engram_backlinks"
    );
    let write = json!({"bundle": "a", "path": "a.md", "content": "a"});
    for (tool, arguments) in [("write", write), ("engram_post", json!({"content": "a"}))] {
        assert_mentions(
            &call(&reader, tool, arguments).await.unwrap_err(),
            &["only read", "Tell the user"],
        );
    }
}

#[tokio::test]
async fn it_needs_a_token_refuses_foreign_pages_and_keeps_no_session() {
    let studio = studio().await;
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"}});
    let initialize = |caller: &Client, path: &str| rpc(caller, path, "initialize", hello.clone());
    for token in ["", "not-a-token"] {
        initialize(&studio.with_token(token), "/mcp").await.expect(401);
    }
    initialize(&studio, "/mcp?tenant=another").await.expect(403);
    initialize(&studio, "/mcp").header("origin", "https://pages.example").await.expect(403);

    let greeted = initialize(&studio, "/mcp").header("host", "memory.example").await.ok();
    assert_eq!(greeted.json()["result"]["protocolVersion"], "2025-11-25");
    assert_eq!(greeted.header("cache-control"), "no-store");
    assert!(!greeted.headers.contains_key("mcp-session-id"));
}

#[tokio::test]
async fn reads_go_on_while_the_commit_service_is_away() {
    let (gateway, nowhere) =
        (Cluster::shared().await.extra(Service::Gateway), Port::claim().unwrap());
    gateway.set_env("COMMONPLACE_COMMIT_URL", format!("http://{}", nowhere.address()));
    gateway.start().await;
    let studio = studio().await.at(gateway.url());
    assert_mentions(&call(&studio, "get", json!({"ids": ["kiln"]})).await.unwrap(), &["cone 6"]);
    let write = call(&studio, "write", json!({"bundle": "a", "path": "a.md", "content": "a"}));
    assert_mentions(&write.await.unwrap_err(), &["Nothing changed", "Wait 1 s"]);
    rpc(&studio.with_token("not-a-token"), "/mcp", "ping", json!({})).await.expect(401);
}

#[tokio::test]
#[ignore = "needs tests/clients/requirements.txt installed; .ci/run does that"]
async fn the_official_python_client_calls_every_tool_on_both_transports_and_revisions() {
    let cluster = Cluster::builder().replicas(Service::Gateway, 2).start().await;
    let gateways: Vec<_> = cluster.replicas(Service::Gateway).collect();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clients/mcp_client.py");
    Cli::of(Path::new("python3"), &[script])
        .arg(binary())
        .arg(gateways[0].url())
        .arg(gateways[1].url())
        .env("COMMONPLACE_TOKEN", cluster.tenant().await.token)
        .await
        .ok();
    for gateway in gateways {
        assert!(gateway.metric("commonplace_requests_total", &["/mcp"]).await >= 17.0);
    }
}
