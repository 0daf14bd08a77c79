//! Which vectors Postgres holds, and how often a passage is embedded.

use std::collections::BTreeSet;

use commonplace_harness::{change, eventually};
use commonplace_markdown::Compiled;
use commonplace_passages::{ModelId, PassageKey, passages};
use commonplace_store::embedding::lease::Lease;
use serde_json::Value;

use super::*;

/// An address, and the key of one of its passages.
type Rows = BTreeSet<(String, [u8; 16])>;

pub(crate) async fn stored(cluster: &Cluster, tenant: &Client) -> Rows {
    let rows = sqlx::query_as("SELECT address, key FROM passage_vectors WHERE tenant = $1");
    rows.bind(&tenant.tenant).fetch_all(&cluster.sql()).await.unwrap().into_iter().collect()
}

/// The rows that the tenant's current documents should have, under the cluster's one model.
pub(crate) async fn current(cluster: &Cluster, tenant: &Client) -> Rows {
    let model = sqlx::query_scalar("SELECT id FROM embedding_models");
    let model = ModelId(model.fetch_one(&cluster.sql()).await.unwrap());
    let mut rows = Rows::new();
    for line in tenant.get("/v1/export").await.ok().text().lines() {
        let document: Value = serde_json::from_str(line).unwrap();
        let [bundle, path, text] =
            ["bundle", "path", "content"].map(|it| document[it].as_str().unwrap());
        let compiled = Compiled::new(path.rsplit('/').next().unwrap(), text);
        let all = passages(&compiled, &text[compiled.body_start()..]).into_iter();
        rows.extend(all.map(|it| {
            (format!("{bundle}/{path}"), PassageKey::of(model, &tenant.tenant, &it.text).0)
        }));
    }
    rows
}

/// Waits until the stored vectors are exactly those of the current documents.
pub(crate) async fn settled(cluster: &Cluster, tenant: &Client) {
    tenant.embedded().await;
    let expected = current(cluster, tenant).await;
    eventually("only current passages have vectors", async || {
        stored(cluster, tenant).await == expected
    })
    .await;
}

#[tokio::test]
async fn no_passage_is_embedded_twice_after_an_edit_a_move_or_a_restart() {
    let cluster = Cluster::builder().with_embed().start().await;
    let tenant = cluster.tenant().await;
    let paragraphs: Vec<_> = (0..60).map(filler).collect();
    let text = format!("# Cores\n\n{}\n", paragraphs.join("\n\n"));
    let count_after = async |change: Value| {
        tenant.transact([change]).await.ok();
        settled(&cluster, &tenant).await;
        passages_embedded(&cluster).await
    };
    assert_eq!(count_after(create("a/x.md", &text)).await, 60);
    let edit = |edit| change("edit", "a/x.md", json!({"edits": [edit]}));
    assert_eq!(count_after(edit(json!({"append": format!("\n{}", filler(60))}))).await, 61);
    assert_eq!(count_after(edit(json!({"old": "core 7 ", "new": "core seven "}))).await, 62);
    let to =
        json!({"to": {"bundle": "b", "path": "y.md"}, "replaces": tenant.hash("a/x.md").await});
    assert_eq!(count_after(change("move", "a/x.md", to)).await, 62);

    // It is stopped in the middle of an import.
    tenant.cli(&["import"]).arg(folder_of_filler(150, 2).path()).await.ok();
    let all = current(&cluster, &tenant).await.len();
    eventually("the import is being embedded", async || passages_embedded(&cluster).await > 62)
        .await;
    cluster.replica(Service::Embed, 0).stop().await;
    let left = all - stored(&cluster, &tenant).await.len();
    cluster.replica(Service::Embed, 0).start().await;
    cluster.replica(Service::Search, 0).restart().await;
    settled(&cluster, &tenant).await;
    assert_eq!(passages_embedded(&cluster).await, left);
}

#[tokio::test]
async fn erased_text_leaves_no_vector_even_while_no_worker_runs() {
    let cluster = Cluster::builder().with_embed().start().await;
    let (redacted, pruned, deleted) = tokio::join!(
        tenant_with_notes(&cluster),
        tenant_with_notes(&cluster),
        tenant_with_notes(&cluster)
    );
    cluster.replica(Service::Embed, 0).stop().await;
    for tenant in [&redacted, &pruned] {
        tenant.write(NOTES[0].0, "Nothing to see.").await.ok();
        tenant.remove(NOTES[1].0).await;
        assert_eq!(stored(&cluster, tenant).await.len(), 5);
    }
    redacted.post("/v1/redact", json!({"bundle": "ops", "path": "refunds.md"})).await.ok();
    cluster
        .cli(&["tenant", "prune", "--tenant", &pruned.tenant, "--keep", "1", "--yes"])
        .await
        .ok();
    cluster.cli(&["tenant", "delete", "--tenant", &deleted.tenant, "--yes"]).await.ok();

    for tenant in [&redacted, &pruned] {
        let left = stored(&cluster, tenant).await;
        assert!(left.len() == 3 && left.is_subset(&current(&cluster, tenant).await), "{left:?}");
    }
    let traces = sqlx::query_scalar::<_, i64>(
        "SELECT count(*) FROM (SELECT tenant FROM passage_vectors UNION ALL SELECT tenant FROM embedding_queue
                               UNION ALL SELECT tenant FROM embedding_cursors) every WHERE tenant = $1",
    );
    assert_eq!(traces.bind(&deleted.tenant).fetch_one(&cluster.sql()).await.unwrap(), 0);
    cluster.replica(Service::Embed, 0).start().await;
    for tenant in [&redacted, &pruned] {
        settled(&cluster, tenant).await;
    }
}

#[tokio::test]
async fn no_worker_takes_a_document_whose_vectors_a_redaction_is_deleting() {
    let cluster = Cluster::builder().with_embed().start().await;
    let (tenant, sql) = (tenant_with_notes(&cluster).await, cluster.sql());
    settled(&cluster, &tenant).await;
    cluster.replica(Service::Embed, 0).stop().await;
    let queue = "INSERT INTO embedding_queue (tenant, model, address, seq, is_bulk, is_removal)
                 SELECT $1, id, $2, 1, false, false FROM embedding_models
                 ON CONFLICT (tenant, model, address) DO UPDATE SET lease = NULL RETURNING model";
    let queue = sqlx::query_scalar(queue).bind(&tenant.tenant).bind(NOTES[1].0);
    let model = ModelId(queue.fetch_one(&sql).await.unwrap());
    tenant.write(NOTES[0].0, "Nothing to see.").await.ok();

    // This stops the redaction between deleting the vectors and committing.
    let mut obstacle = sql.begin().await.unwrap();
    sqlx::query("LOCK revisions IN EXCLUSIVE MODE").execute(&mut *obstacle).await.unwrap();
    let take = async {
        cluster.await_lock_wait().await;
        assert!(Lease::take(&sql, model, false, "", 10).await.unwrap().is_none());
        obstacle.rollback().await.unwrap();
    };
    let redact = tenant.post("/v1/redact", json!({"bundle": "ops", "path": "refunds.md"}));
    tokio::join!(redact, take).0.ok();
    cluster.replica(Service::Embed, 0).start().await;
    settled(&cluster, &tenant).await;
}

#[tokio::test]
async fn replicas_share_an_import_and_one_finishes_what_a_frozen_one_held() {
    let cluster = Cluster::builder().replicas(Service::Embed, 2).start().await;
    let tenant = cluster.tenant().await;
    tenant.cli(&["import"]).arg(folder_of_filler(400, 2).path()).await.ok();
    for replica in cluster.replicas(Service::Embed) {
        let works =
            async || replica.metric("commonplace_embedded_texts_total", &["bulk"]).await > 0.0;
        eventually("each replica has a share", works).await;
    }
    cluster.replica(Service::Embed, 0).freeze();
    settled(&cluster, &tenant).await;
    cluster.replica(Service::Embed, 0).thaw();
}
