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
async fn the_default_tools_take_under_5000_bytes_and_others_come_on_request() {
    const DEFAULT: &str = "manifest search context get snapshot read write edit delete";
    let studio = studio().await;
    let bytes = rpc(&studio, "/mcp", "tools/list", json!({})).await.ok().body.len();
    assert!(bytes < 5000, "{bytes} bytes");
    assert_eq!(tool_names(&studio, "/mcp").await, DEFAULT);
    assert_eq!(
        tool_names(&studio, "/mcp?tools=database").await,
        format!("{DEFAULT} transact history restore")
    );

    let unasked = rpc(&studio, "/mcp", "tools/call", json!({"name": "history"})).await.json();
    assert_eq!(unasked["error"]["code"], -32602);
    rpc(&studio, "/mcp?tools=other", "tools/list", json!({})).await.expect(400);
}

#[tokio::test]
async fn a_read_only_token_is_shown_no_write_tool_and_can_call_none() {
    let reader = Cluster::shared().await.caller(&studio().await.tenant, &["--scope", "read"]).await;
    assert_eq!(
        tool_names(&reader, "/mcp?tools=database,engrams").await,
        "manifest search context get snapshot read history \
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
async fn stdio_answers_each_request_even_after_bad_input_or_a_refusal() {
    let studio = studio().await;
    let get = message("tools/call", json!({"name": "get", "arguments": {"ids": "kiln"}}));
    let input = format!(
        "not json\n\n{{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}}\n{get}\r\n"
    );
    let answers = async |command: Cli| -> Vec<Value> {
        let output = command.stdin(input.clone()).await.ok();
        output.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    };
    let operator = Cluster::shared().await.operator().await;
    for command in [studio.cli(&["mcp"]), operator.cli(&["mcp", "--tenant", &studio.tenant])] {
        let served = answers(command).await;
        assert_eq!((served.len(), &served[0]["error"]["code"]), (2, &json!(-32700)));
        assert_mentions(served[1]["result"]["content"][0]["text"].as_str().unwrap(), &["cone 6"]);
    }

    let nowhere = Port::claim().unwrap();
    let away = studio.at(format!("http://{}", nowhere.address()));
    for (caller, cause) in [(studio.with_token("not-a-token"), "401"), (away, "cannot reach")] {
        let refused = answers(caller.cli(&["mcp"])).await;
        assert_eq!(refused[1]["id"], 1);
        assert_mentions(refused[1]["error"]["message"].as_str().unwrap(), &[cause]);
    }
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
