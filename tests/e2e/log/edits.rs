use commonplace_harness::{Cluster, change, create};
use futures_util::future::join_all;
use serde_json::{Value, json};

fn edit(document: &str, edits: Value) -> Value {
    change("edit", document, json!({"edits": edits}))
}

#[tokio::test]
async fn an_edit_changes_only_the_bytes_that_it_names() {
    let tenant = Cluster::shared().await.tenant().await;
    tenant.write("b/a.md", "---\nzone: 3 # shelf\narea: 1\n---\nold\n\n").await;
    let answer =
        tenant.transact([edit("b/a.md", json!([{"old": "old", "new": "new"}]))]).await.ok();
    assert_eq!(tenant.read("b/a.md").await, "---\nzone: 3 # shelf\narea: 1\n---\nnew\n\n");
    assert_eq!(answer.json()["documents"][0]["hash"], tenant.hash("b/a.md").await);
}

#[tokio::test]
async fn edits_apply_in_order_and_search_sees_the_result() {
    let tenant = Cluster::shared().await.tenant().await;
    tenant.write("b/a.md", "## Clay\nwet\n## Kiln\ncold\n").await;
    let edits = json!([
        {"section": "Clay", "content": "porcelain\n"},
        {"append": "stoneware\n", "section": "clay"},
        {"append": "the end\n"},
    ]);
    tenant.transact([edit("b/a.md", edits)]).await.ok();
    assert_eq!(
        tenant.read("b/a.md").await,
        "## Clay\nporcelain\nstoneware\n## Kiln\ncold\nthe end\n"
    );
    assert_eq!(tenant.hits("stoneware").await, ["a"]);
    assert!(tenant.hits("wet").await.is_empty());
}

#[tokio::test]
async fn a_miss_says_what_is_there_and_commits_nothing() {
    let tenant = Cluster::shared().await.tenant().await;
    tenant.write("b/batch-1.md", "## Orders #late\nfive five").await;
    let head = tenant.revision().await;
    let stale = json!({"edits": [{"append": "x"}], "replaces": "0".repeat(64)});
    for (miss, says) in [
        (edit("b/batch-1.md", json!([{"section": "Orders", "content": "x"}])), "orders_late"),
        (edit("b/batch-1.md", json!([{"old": "five", "new": "x"}])), "more than once"),
        (edit("b/batch-1.md", json!([{"append": "x"}, {"old": "six", "new": "x"}])), "edits[1]"),
        (edit("b/batch-9.md", json!([{"append": "x"}])), "concept does not exist"),
        (change("edit", "b/batch-1.md", stale), "concept changed since it was read"),
    ] {
        let refusal = tenant.transact([create("b/other.md", "x"), miss]).await.expect(409).json();
        assert!(refusal["message"].as_str().unwrap().contains(says), "{refusal}");
    }
    assert_eq!(tenant.revision().await, head);
    assert_eq!(tenant.get("/v1/source").await.json().as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn limits_apply_to_the_edits_and_to_the_text_that_results() {
    let tenant = Cluster::shared().await.tenant().await;
    let half = format!("```\n{}", "a".repeat((8 << 20) - 5));
    tenant
        .transact([create("b/a.md", &half), create("b/b.md", &half), create("b/c.md", "")])
        .await
        .ok();
    let append = |document, text| edit(document, json!([{"append": text}]));
    let refusal = tenant.transact([append("b/a.md", "x"), append("b/b.md", "x")]).await.expect(413);
    assert!(refusal.text().contains("16 MiB"));

    let many = |count| edit("b/c.md", Value::from(vec![json!({"append": "x"}); count]));
    assert!(tenant.transact([many(1001)]).await.expect(413).text().contains("1,000 edits"));
    tenant.transact([many(1000)]).await.ok();
}

#[tokio::test]
async fn twenty_agents_appending_at_once_lose_no_line() {
    let tenant = Cluster::shared().await.tenant().await;
    tenant.write("b/log.md", "").await;
    let agent = async |agent| {
        for line in 0..5 {
            let append = json!([{"append": format!("{agent:02} {line}\n")}]);
            tenant.transact([edit("b/log.md", append)]).await.ok();
        }
    };
    join_all((0..20).map(agent)).await;
    let log = tenant.read("b/log.md").await;
    let mut lines: Vec<_> = log.lines().collect();
    lines.sort_by_key(|line| &line[..2]);
    let expected: Vec<_> = (0..100).map(|n| format!("{:02} {}", n / 5, n % 5)).collect();
    assert_eq!(lines, expected);
}
