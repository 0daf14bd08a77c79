//! What lets a model use the tools untaught: advice, loose names for things, and attribution.

use std::path::Path;

use commonplace_harness::{Cli, binary, create};

use super::*;
use crate::up::local_data::LocalData;

#[tokio::test]
async fn an_empty_tenant_says_how_to_begin() {
    let empty = Cluster::shared().await.tenant().await;
    for (tool, arguments) in [
        ("context", json!({"query": "kiln"})),
        ("search", json!({})),
        ("grep", json!({"pattern": "kiln"})),
        ("manifest", json!({})),
        ("history", json!({})),
        ("read", json!({"path": "kiln"})),
    ] {
        let (Ok(text) | Err(text)) = call(&empty, tool, arguments).await;
        assert_mentions(&text, &["nothing is stored yet", "call remember"]);
    }
}

#[tokio::test]
async fn an_ambiguous_id_or_an_unknown_bundle_lists_the_candidates() {
    let studio = studio().await;
    studio
        .transact([create("yard/x/plan.md", "One."), create("yard/y/plan.md", "Two.")])
        .await
        .ok();
    for (tool, arguments) in [
        ("get", json!({"ids": ["plan"]})),
        ("read", json!({"id": "Plan"})),
        ("edit", json!({"path": "yard/plan.md", "edits": [{"append": "x"}]})),
        ("move", json!({"path": "plan", "to": "b"})),
        ("edit", json!({"bundle": "studio", "id": "plan", "edits": [{"append": "x"}]})),
        ("history", json!({"path": "plan"})),
        ("remember", json!({"text": "Three.", "supersedes": ["plan"]})),
    ] {
        assert_mentions(
            &call(&studio, tool, arguments).await.unwrap_err(),
            &["could mean x/plan, y/plan"],
        );
    }
    let elsewhere = json!({"bundle": "yard", "id": "kiln", "edits": [{"append": "x"}]});
    assert_mentions(
        &call(&studio, "edit", elsewhere).await.unwrap_err(),
        &["yard/kiln. It could mean kiln"],
    );
    for (tool, arguments) in [
        ("context", json!({"query": "cone", "bundle": "studoi"})),
        ("search", json!({"filter": "bundle:studoi"})),
        ("grep", json!({"pattern": "cone", "bundle": "studoi"})),
        ("manifest", json!({"bundle": "studoi"})),
        ("history", json!({"bundle": "studoi"})),
        ("read", json!({"bundle": "studoi", "path": "kiln.md"})),
        ("edit", json!({"bundle": "studoi", "path": "kiln.md", "edits": [{"append": "x"}]})),
    ] {
        let (Ok(text) | Err(text)) = call(&studio, tool, arguments).await;
        assert_mentions(&text, &["no bundle studoi. The bundles: studio, yard"]);
    }
}

#[tokio::test]
async fn every_tool_takes_an_id_or_a_path_and_the_start_of_a_revision() {
    let studio = studio().await;
    let first = &studio.revision().await[..8];
    let send = async |tool, arguments| call(&studio, tool, arguments).await.unwrap();
    send(
        "edit",
        json!({"id": "kiln", "edits": [{"old": "cone 6", "new": "cone 60"}], "message": "Slip"}),
    )
    .await;
    let slip = &studio.revision().await[..8];
    send("edit", json!({"path": "studio/kiln.md", "edits": [{"append": "Vent.\n"}]})).await;
    assert_mentions(
        &send("move", json!({"path": "kiln", "to": "oven"})).await,
        &["studio/oven.md hash"],
    );
    assert!(send("read", json!({"path": "kiln", "revision": first})).await.ends_with(KILN));
    let history = send("history", json!({"path": "oven", "since": first})).await;
    assert_mentions(
        &history,
        &[
            "moved studio/kiln.md to studio/oven.md",
            "edited studio/kiln.md",
            "Slip",
            r"-Fire to cone 6.\n+Fire to cone 60.",
        ],
    );
    assert!(!history.contains("added"), "{history}");

    let undone = send("revert", json!({"revision": slip, "path": "oven"})).await;
    assert!(undone.ends_with("-Fire to cone 60.\n+Fire to cone 6."), "{undone}");
    assert_eq!(studio.read("studio/oven.md").await, format!("{KILN}Vent.\n"));
    assert_mentions(&send("revert", json!({"revision": slip})).await, &["already undone"]);
    send("write", json!({"path": "yard/a.md", "content": "A."})).await;
    send("edit", json!({"path": "yard/log.md", "edits": [{"append": "B."}], "create": true})).await;
    send("delete", json!({"path": "a", "replaces": studio.hash("yard/a.md").await})).await;
    assert_mentions(&send("history", json!({"path": "yard/a.md"})).await, &["deleted yard/a.md"]);
    assert_mentions(
        &send("search", json!({"k": 1})).await,
        &["\nlog\tyard\t", "cut after 1 of 2", "offset 1"],
    );
    for filter in [json!("zone:3 type:note"), json!({"fields": {"zone": 3}})] {
        assert_mentions(
            &send("search", json!({"filter": filter})).await,
            &["# total: 1", "\noven\t"],
        );
    }
}

#[tokio::test]
async fn grep_pages_by_itself_and_its_pages_join() {
    let studio = studio().await;
    studio.write("studio/long.md", &format!("{}\n", "釉".repeat(160)).repeat(150)).await.ok();
    let (mut arguments, mut lines) = (json!({"pattern": "釉", "limit": 1000}), 0);
    loop {
        let page = call(&studio, "grep", arguments.clone()).await.unwrap();
        lines += page.matches(": 釉").count();
        let Some((_, rest)) = page.split_once("with after ") else { break };
        arguments["after"] = rest.split(']').next().into();
    }
    assert_eq!((lines, arguments["after"].is_string()), (150, true));
}

#[tokio::test]
async fn a_commit_names_the_client_beside_the_token() {
    let cluster = Cluster::shared().await;
    let caller =
        cluster.caller(&studio().await.tenant, &["--scope", "write", "--name", "laptop"]).await;
    let params = json!({"name": "remember", "arguments": {"text": "Cones melt."}});
    rpc(&caller, "/mcp", "tools/call", params)
        .header("x-client-name", "Caf%C3%A9%0A(admin)")
        .await
        .ok();
    assert_eq!(caller.history().await[1]["author"], "laptop (Caféadmin)");
    for name in ["laptop", "Caféadmin"] {
        let recalled =
            call(&caller, "context", json!({"query": "cones", "filter": format!("author:{name}")}))
                .await
                .unwrap();
        assert!(
            recalled.contains("Z by laptop (Caféadmin))") && !recalled.contains("kiln"),
            "{recalled}"
        );
        assert_mentions(
            &call(&caller, "history", json!({"author": name})).await.unwrap(),
            &["added memory/", r#""lines":"+Cones melt.""#],
        );
    }
}

#[tokio::test]
#[ignore = "needs tests/clients/requirements.txt installed; .ci/run does that"]
async fn the_official_python_client_keeps_a_memory_from_a_stopped_server_on() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clients/mcp_memory.py");
    for mode in ["auto", "legacy"] {
        let data = LocalData::new();
        data.starting(&["up", "--detach", "--embed", "on"]).await.ok();
        data.cli(&["down"]).await.ok();
        Cli::of(Path::new("python3"), &[script, mode]).arg(binary()).arg(&data.path).await.ok();
    }
}
