//! The texts that an import stored go when nothing needs them, and never before.

use std::collections::BTreeMap;

use commonplace_harness::{Client, Cluster};
use commonplace_store::staging::{Staging, clean_up_abandoned};
use commonplace_types::{DocumentHash, RevisionId};
use serde_json::json;

use super::tables_holding;

/// Begins an import of `text`, and gives the hashes that it was the first to store.
async fn stage(cluster: &Cluster, tenant: &str, text: &str) -> (Staging, Vec<DocumentHash>) {
    let staging = Staging::new(tenant.parse().unwrap());
    let texts = BTreeMap::from([(DocumentHash::of(text.as_bytes()), text.to_owned())]);
    let new = staging.store(&cluster.sql(), 1, &texts).await.unwrap();
    (staging, new)
}

async fn head(tenant: &Client) -> RevisionId {
    RevisionId::parse("head", &tenant.revision().await).unwrap()
}

#[tokio::test]
async fn a_failed_import_spares_a_text_that_a_commit_has_come_to_use() {
    let cluster = Cluster::shared().await;
    for meanwhile in ["nothing", "a prune", "a new tenant of its name"] {
        let mut tenant = cluster.tenant().await;
        for text in ["one", "two", "three"] {
            tenant.write("b/a.md", text).await;
        }
        let since = head(&tenant).await;
        if meanwhile == "a new tenant of its name" {
            cluster.cli(&["tenant", "delete", &tenant.tenant, "--yes"]).await.ok();
            tenant = cluster.caller(&tenant.tenant, &["--scope", "write"]).await;
        }
        let (staging, new) = stage(cluster, &tenant.tenant, "shared").await;
        tenant.write("b/shared.md", "shared").await;
        if meanwhile == "a prune" {
            tenant.write("b/a.md", "four").await;
            cluster.cli(&["tenant", "prune", &tenant.tenant, "--keep", "1", "--yes"]).await.ok();
        }
        staging.release_unused(&cluster.sql(), &new, since).await.unwrap();
        assert_eq!(tenant.read("b/shared.md").await, "shared", "{meanwhile}");
    }
}

#[tokio::test]
async fn a_pruned_text_that_only_an_import_kept_goes_after_that_fails() {
    let cluster = Cluster::builder().start().await;
    let (tenant, sql) = (cluster.tenant().await, cluster.sql());
    for text in ["a pruned text", "two"] {
        tenant.write("b/a.md", text).await;
    }
    let since = head(&tenant).await;
    let (staging, new) = stage(&cluster, &tenant.tenant, "a pruned text").await;
    cluster.cli(&["tenant", "prune", &tenant.tenant, "--keep", "1", "--yes"]).await.ok();
    clean_up_abandoned(&sql).await.unwrap();
    assert_eq!(tables_holding(&cluster, "a pruned text").await, ["stored_texts"]);
    staging.release_unused(&sql, &new, since).await.unwrap();
    clean_up_abandoned(&sql).await.unwrap();
    assert_eq!(tables_holding(&cluster, "a pruned text").await, [""; 0]);
}

#[tokio::test]
async fn a_failed_import_into_a_new_name_leaves_no_text_and_no_tenant() {
    let cluster = Cluster::shared().await;
    let name = format!("new{}", cluster.tenant().await.tenant);
    let (staging, new) = stage(cluster, &name, "kiln").await;
    staging.release_unused(&cluster.sql(), &new, RevisionId::ABSENT).await.unwrap();
    assert_eq!(tables_holding(cluster, &name).await, [""; 0]);
}

#[tokio::test]
async fn a_failed_import_does_not_leave_a_text_that_was_redacted_while_it_ran() {
    let cluster = Cluster::shared().await;
    let tenant = cluster.tenant().await;
    let secret = format!("the secret of {}", tenant.tenant);
    tenant.write("b/a.md", "one").await;
    let since = head(&tenant).await;
    for text in [&secret, "mended"] {
        tenant.write("b/a.md", text).await;
    }
    tenant.post("/v1/redact", json!({"containing": secret})).await.ok();
    let (staging, new) = stage(cluster, &tenant.tenant, &secret).await;
    staging.release_unused(&cluster.sql(), &new, since).await.unwrap();
    assert_eq!(tables_holding(cluster, &secret).await, [""; 0]);
}
