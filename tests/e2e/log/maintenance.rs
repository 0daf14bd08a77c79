use commonplace_harness::{Cluster, create};
use serde_json::json;
use sqlx::AssertSqlSafe;

use super::tables_holding;

#[tokio::test]
async fn a_prune_keeps_the_newest_revisions_whole_and_nothing_of_the_rest() {
    let cluster = Cluster::shared().await;
    let tenant = cluster.tenant().await;
    let marker = format!("pruned{}", tenant.tenant);
    let first = [create("b/a.md", &format!("[x]({marker}.md)")), create("c/stays.md", "stays")];
    let old = tenant.transact(first).header("idempotency-key", "k").await.ok().header("x-revision");
    let oldest_kept = tenant.write("b/a.md", "two").await.header("x-revision");
    let head = tenant.write("b/a.md", "three").await.header("x-revision");
    tenant.get(&format!("/v1/manifest?at={old}")).await.ok();
    let kept = tenant.history().await.split_off(1);

    let prune = || cluster.cli(&["tenant", "prune", "--tenant", &tenant.tenant, "--keep", "2"]);
    assert!(prune().stdin("no\n").await.failed().contains("nothing was changed"));
    assert_eq!(tables_holding(cluster, &marker).await.len(), 2);
    prune().stdin("yes\n").await.ok();

    assert_eq!(tenant.history().await, kept);
    assert_eq!(tables_holding(cluster, &marker).await, [""; 0]);
    tenant.get(&format!("/v1/manifest?at={old}")).await.expect(409);
    tenant.get("/v1/watch?after=start").await.expect(409);
    tenant
        .post("/v1/restore", json!({"revision": old, "expectedRevision": head}))
        .await
        .expect(409);
    tenant
        .post("/v1/restore", json!({"revision": oldest_kept, "expectedRevision": head}))
        .await
        .ok();
    assert_eq!([tenant.read("b/a.md").await, tenant.read("c/stays.md").await], ["two", "stays"]);
    let verdict = cluster.cli(&["verify", "--tenant", &tenant.tenant]).await.ok();
    assert!(verdict.contains("ok (3 revisions, 2 documents)"), "{verdict}");
}

#[tokio::test]
async fn a_deleted_tenant_leaves_nothing_and_its_name_starts_afresh() {
    let cluster = Cluster::shared().await;
    let tenant = cluster.tenant().await;
    let import = "{\"bundle\":\"b\",\"path\":\"a.md\",\"content\":\"kiln\"}\n{\"commit\":true}\n";
    tenant.post("/v1/import", json!(null)).body(import).header("idempotency-key", "k").await.ok();
    tenant.write("b/a.md", "wheel").await;
    tenant.post("/v1/redact", json!({"bundle": "b", "path": "a.md"})).await.ok();
    assert_eq!(tenant.hits("wheel").await, ["a"]);
    let listed = cluster.cli(&["tenant", "list"]).await.ok();
    assert!(listed.contains(&format!("{}\t1\t5\t{}\t", tenant.tenant, tenant.revision().await)));

    cluster.cli(&["tenant", "delete", &tenant.tenant]).stdin("").await.failed();
    let two = cluster.cli(&["tenant", "delete", &tenant.tenant, "--tenant", "other", "--yes"]);
    assert!(two.await.failed().contains("give one tenant"));
    let delete = cluster.cli(&["tenant", "delete", &tenant.tenant, "--yes"]);
    delete.env("COMMONPLACE_TENANT", "other").await.ok();
    assert_eq!(tables_holding(cluster, &tenant.tenant).await, [""; 0]);
    tenant.get("/v1/manifest").await.expect(401);

    let again = cluster.caller(&tenant.tenant, &["--scope", "write"]).await;
    assert!(again.hits("wheel").await.is_empty());
    again.transact([create("b/a.md", "glaze")]).await.ok();
    assert_eq!((again.history().await.len(), again.hits("glaze").await.len()), (1, 1));
}

#[tokio::test]
async fn verify_names_each_kind_of_damage() {
    let cluster = Cluster::shared().await;
    for (damage, says) in [
        ("UPDATE stored_texts SET content = 'rot' WHERE content = 'one' AND", "has another hash"),
        ("DELETE FROM stored_texts WHERE content = 'two' AND", "the text of b/a.md is missing"),
        (
            "DELETE FROM stored_texts WHERE content = 'one' AND",
            "before revision number 2 is missing",
        ),
        ("DELETE FROM documents WHERE", "is not what revision number"),
        (
            "UPDATE revisions SET author = 'forged' WHERE seq = 1 AND",
            "is not the hash of what it holds",
        ),
        ("DELETE FROM revisions WHERE seq = 2 AND", "does not follow"),
        ("DELETE FROM revisions WHERE seq = 3 AND", "not the last revision"),
        ("UPDATE revisions SET digest = snapshot WHERE", "not that of a cold compile"),
        (
            "UPDATE revisions SET digest = 'x' WHERE seq = 2 AND",
            "number 2 holds a hash of the wrong",
        ),
        ("UPDATE changes SET before = 'x' WHERE seq = 2 AND", "number 2 holds a hash of the wrong"),
    ] {
        let tenant = cluster.tenant().await;
        for (document, text) in [("b/a.md", "one"), ("b/a.md", "two"), ("b/b.md", "b")] {
            tenant.write(document, text).await;
        }
        let damage = sqlx::query(AssertSqlSafe(format!("{damage} tenant = $1")));
        damage.bind(&tenant.tenant).execute(&cluster.sql()).await.unwrap();
        let ran = cluster.cli(&["verify", "--tenant", &tenant.tenant]).await;
        assert!(ran.stdout.contains(says), "{says}: {}", ran.stdout);
        ran.failed();
    }
}

#[tokio::test]
async fn what_another_compiler_recorded_is_neither_served_as_ours_nor_taken_for_damage() {
    let cluster = Cluster::shared().await;
    let tenant = cluster.tenant().await;
    let ours = tenant.transact([create("b/a.md", "a")]).await.ok().json()["snapshot"].clone();
    let theirs = "UPDATE revisions SET compiler = 999, digest = sha256('x'), snapshot = sha256('y')
                  WHERE tenant = $1";
    sqlx::query(theirs).bind(&tenant.tenant).execute(&cluster.sql()).await.unwrap();

    let theirs = tenant.history().await[0]["snapshot"].to_string();
    let manifest = tenant.get("/v1/manifest").header("if-none-match", theirs).await.expect(200);
    assert_eq!(manifest.header("etag"), ours.to_string());
    let verify = || cluster.cli(&["verify", "--tenant", &tenant.tenant]);
    assert!(verify().await.ok().contains("another compiler"));
    tenant.write("b/b.md", "b").await;
    assert!(!verify().await.ok().contains("another compiler"));
}

#[tokio::test]
async fn a_write_that_waited_does_not_land_in_a_later_tenant_of_that_name() {
    let cluster = Cluster::builder().start().await;
    let (sql, operator) = (cluster.sql(), cluster.operator().await);
    for is_operator in [false, true] {
        let old = cluster.tenant().await;
        old.write("b/old.md", "old").await;
        let mut remake = sql.begin().await.unwrap();
        for statement in [
            "DELETE FROM tokens WHERE tenant = $1",
            "DELETE FROM documents WHERE tenant = $1",
            "DELETE FROM revisions WHERE tenant = $1",
            "DELETE FROM changes WHERE tenant = $1",
            "DELETE FROM first_bundles WHERE tenant = $1",
            // In one step, as a waiting write sees a deletion and a creation that are both quick.
            "UPDATE tenants SET incarnation = DEFAULT, seq = 0, documents = 0, bytes = 0,
                 revision = overlay(sha256(revision) PLACING '\\x000000000000' FROM 27)
             WHERE name = $1",
        ] {
            sqlx::query(statement).bind(&old.tenant).execute(&mut *remake).await.unwrap();
        }
        let (writer, refusal) = if is_operator { (&operator, 409) } else { (&old, 401) };
        let route = format!("/v1/{}/transact", old.tenant);
        let write = writer.post(&route, json!({"changes": [create("b/late.md", "late")]}));
        let commit = async {
            cluster.await_lock_wait().await;
            remake.commit().await.unwrap();
        };
        tokio::join!(write, commit).0.expect(refusal);
        let new = cluster.caller(&old.tenant, &["--scope", "write"]).await;
        assert_eq!(new.transact([create("b/new.md", "new")]).await.ok().json()["concepts"], 1);
    }
}
