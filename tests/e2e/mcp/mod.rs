//! MCP, over HTTP and on stdio.

mod bounds;
mod local_server;
mod memory;
mod protocol;
mod repeats;
mod stdio;
mod strict;
mod tools;

use commonplace_harness::{Client, Cluster, Request};
use serde_json::{Value, json};

const KILN: &str = "---\ntype: Note\nzone: 3 # shelf\n---\n# Kiln\n\n## Cones\n\nFire to cone 6.\n";

/// The admin of a tenant with `studio/kiln.md`.
async fn studio() -> Client {
    let studio = Cluster::shared().await.tenant().await;
    studio.write("studio/kiln.md", KILN).await;
    studio
}

fn message(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
}

fn rpc(caller: &Client, path: &str, method: &str, params: Value) -> Request {
    let request = caller.post(path, message(method, params));
    request.header("accept", "application/json, text/event-stream")
}

/// A tool's text, as `Err` if it refused. Whatever the test, no text may pass the bound.
async fn call(caller: &Client, name: &str, arguments: Value) -> Result<String, String> {
    let params = json!({"name": name, "arguments": arguments});
    let answer = rpc(caller, "/mcp?tools=database,engrams", "tools/call", params).await.ok().json();
    let text = answer["result"]["content"][0]["text"].as_str();
    let text = text.unwrap_or_else(|| panic!("no text in {answer}")).to_owned();
    assert!(text.len() <= 36_000, "{name} gave {} bytes", text.len());
    assert!(!text.contains("Ask for less at a time"), "{name} did not page by itself");
    if answer["result"]["isError"] == true { Err(text) } else { Ok(text) }
}

/// Passages without the date and author in their headings, which every one must have.
pub(crate) fn undated(passages: &str) -> String {
    let without = |line: &str| {
        let Some((name, rest)) = line.split_once(" (").filter(|_| line.starts_with("@@ ")) else {
            assert!(!line.starts_with("@@ "), "{line} has no date");
            return line.to_owned();
        };
        let (notes, range) = rest.rsplit_once(')').unwrap();
        assert!(notes.contains("Z by "), "{line}");
        format!("{name}{range}")
    };
    passages.split_inclusive('\n').map(without).collect()
}

#[track_caller]
fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(
            text.contains(part),
            "no {part:?} in {:?}",
            &text[text.floor_char_boundary(text.len().saturating_sub(2000))..]
        );
    }
}
