use std::collections::BTreeMap;

use rand::prelude::*;

use super::*;

const NAMES: [&str; 4] = ["kiln", "wheel", "index", "glaze"];

/// The revision and the body of every read.
async fn read_all(client: &Client, query: &str) -> Vec<(String, String)> {
    let ids = json!({"ids": ["kiln", "x/kiln", "a/wheel.md", "b/glaze", "index"]});
    let requests = [
        client.get(&format!("/v1/manifest{query}")),
        client.get(&format!("/v1/snapshot{query}")),
        client.post(&format!("/v1/get{query}"), ids.clone()),
        client.post(&format!("/v1/outline{query}"), ids),
        client.post(&format!("/v1/search{query}"), json!({"q": "kiln glaze", "k": 3})),
        client.post(&format!("/v1/context{query}"), json!({"q": "wheel"})),
    ];
    let mut answers = Vec::new();
    for request in requests {
        let reply = request.await.ok();
        answers.push((reply.header("x-revision"), reply.text()));
    }
    answers
}

/// Writes, deletes or restores, among few enough names that ids keep changing.
async fn commit_at_random(client: &Client, rng: &mut StdRng, revisions: &[String]) {
    let mut pick = |choices: &[&'static str]| *choices.choose(rng).unwrap();
    let address = format!("{}/{}{}.md", pick(&["a", "b"]), pick(&["", "x/"]), pick(&NAMES));
    let text = format!("A {} by the {}. See [[{}]].", pick(&NAMES), pick(&NAMES), pick(&NAMES));
    if revisions.len() > 8 && rng.random_bool(0.15) {
        let restore =
            json!({"revision": revisions.choose(rng), "expectedRevision": revisions.last()});
        client.post("/v1/restore", restore).await.ok();
    } else if rng.random() && client.get(&format!("/v1/source/{address}")).await.status == 200 {
        client.remove(&address).await;
    } else {
        client.write(&address, &text).await;
    }
}

fn by_id(table: &str) -> BTreeMap<&str, &str> {
    rows(table).into_iter().map(|row| (id_of(row), row)).collect()
}

#[tokio::test]
async fn the_past_reads_as_it_did_and_its_manifest_plus_the_delta_is_a_later_one() {
    let client = Cluster::shared().await.tenant().await;
    let rng = &mut StdRng::seed_from_u64(7);
    let (mut revisions, mut answers) = (Vec::new(), Vec::new());
    for _ in 0..30 {
        commit_at_random(&client, rng, &revisions).await;
        let read = read_all(&client, "").await;
        revisions.push(read[0].0.clone());
        answers.push(read);
    }
    for (earlier, revision) in revisions.iter().enumerate() {
        assert_eq!(read_all(&client, &format!("?at={revision}")).await, answers[earlier]);

        let between = rng.random_range(earlier..30);
        for (later, at) in [(29, String::new()), (between, format!("&at={}", revisions[between]))] {
            let delta = client.get(&format!("/v1/manifest?since={revision}{at}")).await.ok().text();
            let mut patched = by_id(&answers[earlier][0].1);
            let removed = delta.lines().find_map(|line| line.strip_prefix("# removed:")).unwrap();
            for id in removed.split_whitespace() {
                assert!(patched.remove(id).is_some(), "{id} was never there");
            }
            for (id, row) in by_id(&delta) {
                assert_ne!(patched.insert(id, row), Some(row), "{id} did not change");
            }
            assert_eq!(patched, by_id(&answers[later][0].1));
        }
    }
    assert_eq!(read_all(&client, "").await, answers[29], "reading the past changed the present");
}

#[tokio::test]
async fn a_revision_must_be_well_formed_and_the_tenants_own() {
    let (client, other) =
        (tenant_with(&[("a/x.md", "Mine.")]).await, tenant_with(&[("a/x.md", "Theirs.")]).await);
    let foreign = other.get("/v1/snapshot").await.header("x-revision");
    for parameter in ["at", "since"] {
        assert!(
            client
                .get(&format!("/v1/manifest?{parameter}=7"))
                .await
                .expect(400)
                .text()
                .contains(parameter)
        );
        client.get(&format!("/v1/manifest?{parameter}={foreign}")).await.expect(409);
    }
}

#[tokio::test]
async fn a_delta_across_a_redaction_says_that_it_may_be_incomplete() {
    let client = Cluster::shared().await.tenant().await;
    let revision =
        create(&client, &[("a/secret.md", "Swordfish."), ("a/other.md", "Plain.")]).await;
    client.remove("a/secret.md").await;
    let past = || client.get(&format!("/v1/manifest?at={revision}"));
    assert!(past().await.text().contains("Swordfish"));
    client.post("/v1/redact", json!({"bundle": "a", "path": "secret.md"})).await.ok();
    assert_eq!(by_id(&past().await.text()).into_keys().collect::<Vec<_>>(), ["other"]);
    assert!(
        client
            .get(&format!("/v1/manifest?since={revision}"))
            .await
            .text()
            .contains("\n# redacted: 1 ")
    );
}
