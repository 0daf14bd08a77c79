//! `mode` and its defaults, through each interface.

use commonplace_proto::v1::SearchRequest;
use tonic::Code;

use super::*;

const QUESTION: &str = NOTES[0].2;

#[tokio::test]
async fn the_command_line_is_hybrid_unless_told_or_reading_the_past() {
    let tenant = tenant_with_notes(shared().await).await;
    let head = tenant.revision().await;
    for command in ["search", "context"] {
        for (options, finds) in
            [(&[][..], true), (&["--mode", "words"], false), (&["--at", &head], false)]
        {
            let output = tenant.cli(&[&[command, QUESTION], options].concat()).await.ok();
            assert_eq!(output.contains("refunds"), finds, "{command} {options:?}: {output}");
        }
    }
    let refused = tenant.cli(&["search", "--mode", "vectors", QUESTION]).await;
    assert!(refused.stderr.contains("expected words or hybrid"), "{}", refused.stderr);
}

#[tokio::test]
async fn mcp_is_hybrid_unless_told_names_sections_and_says_when_nothing_matches_well() {
    let tenant = tenant_with_notes(shared().await).await;
    let call = async |tool: &str, arguments| {
        let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call",
                          "params": {"name": tool, "arguments": arguments}});
        let reply =
            tenant.post("/mcp", call).header("accept", "application/json, text/event-stream");
        reply.await.ok().json()["result"]["content"][0]["text"].as_str().unwrap().to_owned()
    };
    let passage = format!("@@ refunds #body\n{}\n", NOTES[0].1);
    let answer = call("context", json!({"query": QUESTION, "mode": ""})).await;
    assert_eq!(crate::mcp::undated(&answer), passage);
    assert!(call("search", json!({"query": QUESTION})).await.contains("\nrefunds\t"));
    for tool in ["search", "context"] {
        assert!(!call(tool, json!({"query": QUESTION, "mode": "words"})).await.contains("refunds"));
        let weak = call(tool, json!({"query": "did Verdi compose twenty operas in Milan"})).await;
        assert!(weak.starts_with("[nothing matches well"), "{weak}");
    }
}

#[tokio::test]
async fn an_unknown_mode_is_refused() {
    let cluster = Cluster::shared().await;
    let tenant = cluster.tenant().await;
    let refusal =
        tenant.post("/v1/search", json!({"q": "a", "mode": "vectors"})).await.expect(400).text();
    assert!(refusal.contains("mode") && refusal.contains("hybrid"), "{refusal}");
    let mut search = cluster.replica(Service::Search, 0).search_client(&tenant.token);
    let refused =
        search.search(SearchRequest { q: "a".into(), mode: 7, ..Default::default() }).await;
    assert_eq!(refused.unwrap_err().code(), Code::InvalidArgument);
}
