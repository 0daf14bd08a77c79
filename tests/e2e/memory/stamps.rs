//! When each document was changed, and by whom.

use commonplace_harness::Service;

use super::*;

type Stamps = BTreeMap<String, [Value; 2]>;

fn stamps(items: &[Value]) -> Stamps {
    items.iter().map(|it| (address(it), [it["updated"].clone(), it["author"].clone()])).collect()
}

/// What the search service and the commit service say, which must be the same.
async fn served(caller: &Client, query: &str) -> Stamps {
    let listed =
        hits(caller, &format!("/v1/search{query}"), json!({"filter": {}, "k": 1000})).await;
    let source = caller.get(&format!("/v1/source{query}")).await.ok().json();
    assert_eq!(stamps(&listed), stamps(source.as_array().unwrap()));
    stamps(&listed)
}

#[tokio::test]
async fn dates_and_filters_follow_the_log_when_warm_cold_in_the_past_and_after_a_prune() {
    let cluster = Cluster::builder().start().await;
    let admin = cluster.tenant().await;
    let writer = cluster.caller(&admin.tenant, &["--scope", "write", "--name", "ci"]).await;
    let filtered = async || {
        hits(&admin, "/v1/search", json!({"filter": {"fields": {"owner": 1}, "author": "ci"}}))
            .await
    };
    let (rng, mut expected, mut states) =
        (&mut StdRng::seed_from_u64(3), Stamps::new(), Vec::new());
    for step in 0..40 {
        let caller = if rng.random() { &admin } else { &writer };
        let revision = random_commit(caller, rng, &format!("line {step}")).await;
        if step % 7 == 6 {
            revert(&admin, &revision).await.ok();
        }
        if step == 30 {
            admin.write("a/keys.md", "hunter2").await.ok();
            admin.write("a/keys.md", "gone").await.ok();
            admin.post("/v1/redact", json!({"bundle": "a", "path": "keys.md"})).await.ok();
        }
        expected.clear();
        for entry in admin.history().await {
            for change in
                entry["changes"].as_array().unwrap().iter().filter(|it| it["before"] != it["hash"])
            {
                expected.remove(&address(change));
                let stamp = [entry["created"].clone(), entry["author"].clone()];
                expected.extend(change["hash"].is_string().then(|| (address(change), stamp)));
            }
        }
        assert_eq!(served(&admin, "").await, expected);
        let mut owned = export(&admin).await;
        owned.retain(|address, text| text.contains("owner: 1") && expected[address][1] == "ci");
        assert!(stamps(&filtered().await).keys().eq(owned.keys()));
        states.push((admin.revision().await, expected.clone()));
    }
    for (revision, then) in &states {
        assert_eq!(served(&admin, &format!("?at={revision}")).await, *then);
    }

    let warm = filtered().await;
    cluster.cli(&["tenant", "prune", &admin.tenant, "--keep", "1", "--yes"]).await.ok();
    for service in [Service::Search, Service::Commit] {
        cluster.replica(service, 0).restart().await;
    }
    commonplace_harness::eventually("it is ready", async || {
        admin.get("/readyz").await.status == 200
    })
    .await;
    assert_eq!((served(&admin, "").await, filtered().await), (expected, warm));
}

#[tokio::test]
async fn a_time_from_an_answer_selects_that_document_as_since_and_as_until() {
    let caller = tenant().await;
    for name in ["one", "two", "three"] {
        commit(&caller, create(&format!("a/{name}.md"), "kiln")).await;
        tokio::time::sleep(std::time::Duration::from_millis(3)).await;
    }
    let passages = caller.post("/v1/context", json!({"q": "two"})).await.ok().json();
    let time = &passages["passages"][0]["updated"];
    for (filter, expected) in
        [(json!({"since": time}), ["three", "two"]), (json!({"until": time}), ["two", "one"])]
    {
        let found = hits(&caller, "/v1/search", json!({"filter": filter})).await;
        assert_eq!(found.iter().map(|it| text(&it["id"])).collect::<Vec<_>>(), expected);
        assert_eq!(
            hits(&caller, "/v1/search", json!({"q": "kiln", "filter": filter})).await.len(),
            2
        );
    }
}
