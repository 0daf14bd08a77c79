//! One small document beside one of the largest size.

use commonplace_harness::{Cluster, change};
use serde_json::json;

use super::{Times, report};
use crate::Bench;

pub(super) async fn measure(bench: &Bench, cluster: &Cluster) {
    let mut all = [Times::default(), Times::default()];
    for (times, bytes) in all.iter_mut().zip([16 << 10, (16 << 20) - 4096]) {
        let mut parts = (0..).map(|number| bench.prose.concept(number, 0).replace("---\n", ""));
        let mut text = String::new();
        while let Some(part) = parts.next().filter(|part| text.len() + part.len() < bytes) {
            text += &part;
        }
        text += "\n## Last\n\nA zqrare word.\n";

        let tenant = cluster.tenant().await;
        let put = tenant.put("/v1/source/b/a.md", text).header("if-none-match", "*");
        let before = times.once("Put", put).await.ok().header("x-revision");
        times.once("First search", tenant.hits("zqrare")).await;
        times.of_request("Source", || tenant.get("/v1/source/b/a.md")).await;
        for (name, route, body) in [
            ("Get, whole", "get", json!({"ids": ["a"]})),
            ("Get, the last section", "get", json!({"ids": ["a"], "section": "last"})),
            ("Get with `find`", "get", json!({"ids": ["a"], "find": "ZQRARE"})),
            ("Outline", "outline", json!({"ids": ["a"]})),
            ("Search, with `pos`", "search", json!({"q": "zqrare usage"})),
            ("Context", "context", json!({"q": "zqrare usage"})),
        ] {
            times.of_request(name, || tenant.post(&format!("/v1/{route}"), body.clone())).await;
        }
        let edit =
            change("edit", "b/a.md", json!({"edits": [{"section": "last", "content": "New.\n"}]}));
        times.once("Edit of a section", tenant.transact([edit])).await.ok();
        times.of_request("Diff", || tenant.get(&format!("/v1/diff?from={before}"))).await;
    }
    report(bench, ["A document of 16 KiB", "Of 16 MiB"], all);
}
