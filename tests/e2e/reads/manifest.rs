use commonplace_harness::eventually;
use jiff::{SignedDuration, Timestamp};

use super::*;

const COLUMNS: &str = "id\tbundle\tkind\tstatus\tgrain\tsummary\tlinks\n";

async fn snapshot(client: &Client) -> String {
    client.get("/v1/snapshot").await.ok().json()["snapshot"].as_str().unwrap().into()
}

#[tokio::test]
async fn the_manifest_is_sorted_tsv_and_narrows_to_a_bundle() {
    let client = sales().await;
    let header = format!("# tenant: {}\n# bundles: ops sales\n{COLUMNS}", client.tenant);
    let ops = "oncall\tops\trunbook\t-\t-\tWho to page.\t-\n";
    let sales = "invoices\tsales\tbigquery_table\tdraft\tinvoice_id\tOne row per invoice.\tpayers refunds\n\
        payers\tsales\t-\tstale\t-\tpayers\t-\n\
        refunds\tsales\t-\t-\t-\tMoney given back.\t-\n";
    let whole = client.get("/v1/manifest").await.ok();
    assert_eq!(whole.text(), format!("{header}{ops}{sales}"));
    assert_eq!(whole.header("content-type"), "text/tab-separated-values; charset=utf-8");
    assert_eq!(client.get(&format!("/v1/{}/manifest", client.tenant)).await.body, whole.body);

    let digest = snapshot(&client).await;
    let narrowed = client.get("/v1/manifest?bundle=ops").await.ok();
    assert_eq!(narrowed.text(), format!("{header}{ops}"));
    assert_eq!(whole.header("etag"), format!("\"{digest}\""));
    assert_eq!(narrowed.header("etag"), format!("\"{digest}:ops\""));
    let revision = whole.header("x-revision");
    assert_eq!(
        client.get("/v1/manifest?bundle=nope").await.expect(404).header("x-revision"),
        revision
    );
    let expected = json!({"snapshot": digest, "concepts": 4, "revision": revision});
    assert_eq!(client.get("/v1/snapshot").await.json(), expected);
}

#[tokio::test]
async fn a_held_etag_gives_304_until_what_can_be_read_changes() {
    let client = tenant_with(&[("a/kiln.md", "---\nzone: 1\n---\nHot.")]).await;
    let etag = client.get("/v1/manifest").await.header("etag");
    let holding = |tags: &str| client.get("/v1/manifest").header("if-none-match", tags);
    for tags in [etag.clone(), format!("W/{etag}"), format!("\"other\", {etag}"), "*".into()] {
        let reply = holding(&tags).await.expect(304);
        assert_eq!((reply.header("etag"), reply.body.len()), (etag.clone(), 0));
    }
    holding("\"other\"").await.expect(200);

    let relaid = "---\nzone: '1' # the top\n---\nHot.";
    let revision = client.write("a/kiln.md", relaid).await.header("x-revision");
    assert_eq!(holding(&etag).await.expect(304).header("x-revision"), revision);
    for changed in ["---\nzone: 2\n---\nHot.", "---\nzone: 1\n---\nHot. Very."] {
        client.write("a/kiln.md", changed).await;
        holding(&etag).await.expect(200);
    }
    client.write("a/kiln.md", relaid).await;
    holding(&etag).await.expect(304);
    client.write("a/index.md", "- [Kiln](kiln.md)").await;
    holding(&etag).await.expect(200);
}

#[tokio::test]
async fn going_stale_changes_the_snapshot_without_a_commit() {
    let client = Cluster::shared().await.tenant().await;
    // On a slow machine the deadline may pass before the first read: then set a later one.
    let mut seconds = 1;
    let fresh = loop {
        let deadline = Timestamp::now() + SignedDuration::from_secs(seconds);
        client.write("a/kiln.md", &format!("---\nstale_after: {deadline}\n---\nHot.")).await;
        let manifest = client.get("/v1/manifest").await.ok();
        if !manifest.text().contains("stale") {
            break manifest;
        }
        seconds *= 2;
    };
    let holding = || client.get("/v1/manifest").header("if-none-match", fresh.header("etag"));
    eventually("the manifest changes", async || holding().await.status == 200).await;

    let (revision, stale_row) = (fresh.header("x-revision"), "kiln\ta\t-\tstale\t-\tHot.\t-");
    assert_eq!(rows(&holding().await.text()), [stale_row]);
    assert_eq!(
        rows(&client.get(&format!("/v1/manifest?since={revision}")).await.text()),
        [stale_row]
    );
    assert_eq!(client.get(&format!("/v1/manifest?at={revision}")).await.body, fresh.body);
}

#[tokio::test]
async fn a_bundle_is_named_as_given_or_encoded() {
    let client = tenant_with(&[("my \"é\"/kiln.md", "Hot.")]).await;
    for name in ["my \"é\"", "my%20\"é\""] {
        let reply = client.get("/v1/manifest").with(|it| it.query(&[("bundle", name)])).await.ok();
        assert_eq!(rows(&reply.text()), ["kiln\tmy%20\"é\"\t-\t-\t-\tHot.\t-"]);
        assert!(reply.header("etag").ends_with(":my%20%22%C3%A9%22\""));
    }
}

#[tokio::test]
async fn a_tenant_without_commits_reads_as_empty() {
    let client = Cluster::shared().await.tenant().await;
    let manifest = client.get("/v1/manifest").await.ok();
    assert!(manifest.text().ends_with(COLUMNS) && !manifest.headers.contains_key("x-revision"));
    let snapshot = client.get("/v1/snapshot").await.ok().json();
    assert_eq!((&snapshot["concepts"], snapshot.get("revision")), (&json!(0), Some(&Value::Null)));
    assert!(found(&client, json!({"q": "kiln"})).await.is_empty());
    assert_eq!(client.post("/v1/get", json!({"ids": ["kiln"]})).await.json(), json!({}));
    assert_eq!(
        client.post("/v1/context", json!({"q": "kiln"})).await.json()["passages"],
        json!([])
    );
}

#[tokio::test]
async fn a_manifest_of_several_chunks_arrives_whole_and_its_delta_is_small() {
    let text = format!("---\ngrain: {}\n---\n", "é".repeat(300));
    let addresses: Vec<_> = (0..1000).map(|n| format!("a/n{n:03}.md")).collect();
    let documents: Vec<_> = addresses.iter().map(|address| (&**address, &*text)).collect();
    let client = tenant_with(&documents).await;
    let manifest = client.get("/v1/manifest").await.ok();
    let expected = (0..1000).map(|n| format!("n{n:03}\ta\t-\t-\t{}\tn{n:03}\t-", "é".repeat(300)));
    assert!(rows(&manifest.text()).into_iter().eq(expected));
    let compressed = client.get("/v1/manifest").header("accept-encoding", "gzip").await.ok();
    assert_eq!(compressed.header("content-encoding"), "gzip");

    client.write("a/n500.md", "Changed.").await;
    client.remove("a/n007.md").await;
    let since = manifest.header("x-revision");
    let delta = client.get(&format!("/v1/manifest?since={since}")).await.ok();
    let comments =
        format!("# tenant: {}\n# bundles: a\n# since: {since}\n# removed: n007\n", client.tenant);
    assert_eq!(delta.text(), format!("{comments}{COLUMNS}n500\ta\t-\t-\t-\tChanged.\t-\n"));
    assert!(!delta.headers.contains_key("etag"));
}
