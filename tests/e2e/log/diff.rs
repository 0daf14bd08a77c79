use std::collections::BTreeMap;

use commonplace_harness::{Client, Cluster, create};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::{Value, json};

type Documents = BTreeMap<String, String>;

/// Applies a unified diff as strictly as `git apply` does.
fn apply(patch: &str, old: &str) -> String {
    let patch = patch.replace("\n\\ No newline at end of file\n", "\u{1}\n");
    let (mut old, mut taken, mut new) = (old.split_inclusive('\n'), 0, String::new());
    for line in patch.split_inclusive('\n').skip(2) {
        let (mark, text) = line.split_at(1);
        let text = text.trim_suffix("\u{1}\n");
        if mark == "@" {
            let range = text.split(' ').nth(1).unwrap().trim_start_matches('-');
            let (start, length) = range.split_once(',').unwrap_or((range, "1"));
            let before = start.parse::<usize>().unwrap() - usize::from(length != "0");
            new.extend(old.by_ref().take(before - taken));
            taken = before;
        }
        if mark == " " || mark == "-" {
            assert_eq!(old.next(), Some(text));
            taken += 1;
        }
        if mark == " " || mark == "+" {
            new += text;
        }
    }
    new.extend(old);
    new
}

async fn differences(tenant: &Client, query: &str) -> Vec<Value> {
    let (mut changes, mut next) = (Vec::new(), Some(String::new()));
    while let Some(after) = next {
        let mut page = tenant.get(&format!("/v1/diff?{query}&limit=2{after}")).await.ok().json();
        assert!(page["changes"].as_array().unwrap().len() <= 2);
        changes.append(page["changes"].as_array_mut().unwrap());
        next = page["next"].as_str().map(|next| format!("&after={next}"));
    }
    changes
}

#[tokio::test]
async fn applying_a_diffs_patches_gives_the_other_revisions_text() {
    let tenant = Cluster::shared().await.tenant().await;
    let mut rng = StdRng::seed_from_u64(6);
    let lines =
        ["a\n", "b\n", "c\r\n", "\n", "lone\rreturn\n", "--- x\n", "@@ y\n", "釉\0\n", "end"];
    let (mut documents, mut states) = (Documents::new(), Vec::new());
    for _ in 0..40 {
        let name =
            ["b/a.md", "b/wet clay.md", "b-2/a.md", "b/x/a.md", "c/é.md"].choose(&mut rng).unwrap();
        if documents.contains_key(*name) && rng.random_bool(0.25) {
            documents.remove(*name);
            tenant.remove(name).await;
        } else {
            let old = documents.get(*name).map_or("", |text| text);
            let mut text: Vec<_> =
                old.split_inclusive('\n').filter(|_| rng.random_bool(0.9)).collect();
            for _ in 0..rng.random_range(0..12) {
                text.insert(rng.random_range(0..=text.len()), lines.choose(&mut rng).unwrap());
            }
            let text = text.concat();
            tenant.write(name, &text).await;
            documents.insert(name.to_string(), text);
        }
        states.push((tenant.revision().await, documents.clone()));
    }

    for _ in 0..40 {
        let [(from, old), (to, new)] = [(); 2].map(|()| states.choose(&mut rng).unwrap());
        let mut patched = old.clone();
        for change in differences(&tenant, &format!("from={from}&to={to}")).await {
            let text = |field: &str| change[field].as_str().unwrap();
            let name = format!("{}/{}", text("bundle"), text("path"));
            assert_ne!(old.get(&name), new.get(&name));
            let before = patched.remove(&name);
            assert_eq!(before.is_none(), change["before"].is_null());
            let after = apply(text("patch"), &before.unwrap_or_default());
            patched.extend(change["after"].as_str().map(|_| (name, after)));
        }
        assert_eq!(&patched, new);
    }
}

#[tokio::test]
async fn a_diff_leads_to_the_head_of_its_first_page() {
    let tenant = Cluster::shared().await.tenant().await;
    let from = tenant.write("b/first.md", "one\n").await.header("x-revision");
    tenant.transact([create("b/a.md", "a\n"), create("b/b.md", "b\n")]).await.ok();
    let page = tenant.get(&format!("/v1/diff?from={from}&limit=1")).await.ok().json();
    assert_eq!(page["changes"][0]["patch"], "--- /dev/null\n+++ b/b/a.md\n@@ -0,0 +1 @@\n+a\n");

    tenant.write("b/c.md", "later").await;
    let next = page["next"].as_str().unwrap();
    let rest = tenant.get(&format!("/v1/diff?from={from}&after={next}")).await.ok().json();
    assert_eq!(rest["changes"].as_array().unwrap().len(), 1);
    assert_eq!((&rest["changes"][0]["path"], &rest["next"]), (&json!("b.md"), &Value::Null));
}

#[tokio::test]
async fn a_revision_of_another_tenant_is_not_in_history() {
    let cluster = Cluster::shared().await;
    let (tenant, other) = (cluster.tenant().await, cluster.tenant().await);
    tenant.write("b/a.md", "a").await;
    let foreign = other.write("b/a.md", "a").await.header("x-revision");
    for route in ["diff?from", "source?at", "source/b/a.md?at", "watch?after", "manifest?since"] {
        tenant.get(&format!("/v1/{route}={foreign}")).await.expect(409);
        tenant.get(&format!("/v1/{route}=nonsense")).await.expect(400);
    }
}

#[tokio::test]
async fn a_documents_history_lists_who_changed_it_and_its_past_can_be_read() {
    let cluster = Cluster::shared().await;
    let tenant = cluster.tenant().await;
    let agent = cluster.caller(&tenant.tenant, &["--scope", "write", "--name", "scribe"]).await;
    let first = json!({"changes": [create("b/a.md", "one")], "message": "Start\nit"});
    let first = agent.post("/v1/transact", first).await.ok().header("x-revision");
    let between = tenant.write("b/other.md", "x").await.header("x-revision");
    let second = tenant.write("b/a.md", "two").await.header("x-revision");
    tenant.remove("b/a.md").await;
    let gone = tenant.revision().await;

    let page = tenant.get("/v1/history?bundle=b&path=a.md&limit=2").await.ok().json();
    assert_eq!([0, 1].map(|at| &page["revisions"][at]["revision"]), [&json!(gone), &json!(second)]);
    let next = page["next"].as_str().unwrap();
    let last = tenant.get(&format!("/v1/history?bundle=b&path=a.md&before={next}")).await.json();
    let oldest = &last["revisions"][0];
    assert_eq!((&oldest["author"], &oldest["message"]), (&json!("scribe"), &json!("Start\nit")));
    assert!(last["next"].is_null());

    for (at, text) in [(&first, "one"), (&between, "one"), (&second, "two")] {
        assert_eq!(tenant.read(&format!("b/a.md?at={at}")).await, text);
    }
    tenant.get(&format!("/v1/source/b/a.md?at={gone}")).await.expect(404);
    tenant.get(&format!("/v1/source/b/other.md?at={first}")).await.expect(404);
    assert_eq!(tenant.read(&format!("b/other.md?at={second}")).await, "x");
}
