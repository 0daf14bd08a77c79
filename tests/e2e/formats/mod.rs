//! What a release stored opens whole in every later one.
//!
//! Each folder here is named for a storage format, and is never edited. `database.sql` is a dump of
//! a database that the first release of that format wrote, and `answers.json` has its tokens and
//! what that release answered.

use commonplace_harness::{Client, Cluster, Service, change, create, eventually};
use serde_json::{Value, json};

/// A cluster that has migrated `dump` and runs on it.
async fn upgraded(dump: &'static str) -> Cluster {
    let cluster = Cluster::builder().start().await;
    for service in Service::REQUIRED {
        cluster.replica(service, 0).kill().await;
    }
    let mut connection = cluster.sql().acquire().await.unwrap().detach();
    for script in [
        "DROP SCHEMA public CASCADE; CREATE SCHEMA public",
        dump,
        // As if the upgrade came at once.
        "UPDATE public.replays SET created = now()",
    ] {
        sqlx::raw_sql(script).execute(&mut connection).await.unwrap();
    }
    cluster.cli(&["migrate"]).await.ok();
    for service in Service::REQUIRED {
        cluster.replica(service, 0).start().await;
    }
    eventually("it is ready", async || cluster.anonymous().get("/readyz").await.status == 200)
        .await;
    cluster
}

async fn lines(caller: &Client, route: &str) -> (Value, String) {
    let reply = caller.get(route).await.ok();
    let redacted = reply.headers.get("x-redacted").map_or("", |count| count.to_str().unwrap());
    let lines = reply.text().lines().map(|line| line.parse::<Value>().unwrap()).collect();
    (lines, redacted.to_owned())
}

#[tokio::test]
async fn format_1_is_migrated_read_at_every_revision_written_to_and_verified() {
    let answers: Value = include_str!("1/answers.json").parse().unwrap();
    let cluster = upgraded(include_str!("1/database.sql")).await;
    let caller =
        |name: &str| cluster.anonymous().with_token(answers["tokens"][name].as_str().unwrap());
    let (admin, writer, reader) = (caller("admin"), caller("writer"), caller("reader"));
    cluster.cli(&["verify"]).await.ok();

    let mut history = reader.history().await;
    for document in reader.get("/v1/source").await.ok().json().as_array().unwrap() {
        let wrote_it = |change: &Value| {
            change["path"] == document["path"] && change["before"] != change["hash"]
        };
        let last = history
            .iter()
            .rfind(|it| it["changes"].as_array().unwrap().iter().any(wrote_it))
            .unwrap();
        assert_eq!(
            [&document["updated"], &document["author"]],
            [&last["created"], &last["author"]]
        );
    }
    for item in &mut history {
        item.as_object_mut().unwrap().retain(|key, _| !key.starts_with("change"));
    }
    assert_eq!((history.len(), json!(history)), (10, answers["history"].clone()));
    for (item, expected) in history.iter().zip(answers["exports"].as_array().unwrap()) {
        let at = item["revision"].as_str().unwrap();
        let (documents, redacted) = lines(&reader, &format!("/v1/export?at={at}")).await;
        assert_eq!(json!({"redacted": redacted, "documents": documents}), *expected);
        let kiln = reader.post(&format!("/v1/get?at={at}"), json!({"ids": ["kiln"]})).await.ok();
        assert!(kiln.text().contains("Fire to cone"));
    }
    assert_eq!(reader.hits("iron").await, ["temmoku"]);
    assert_eq!(lines(&reader, "/v1/import").await.0, answers["imported"]);

    for (name, status) in [("expiring", 200), ("expired", 401), ("confined-reader", 403)] {
        caller(name).get("/v1/source/notes/keys.md").await.expect(status);
        caller(name).get("/v1/manifest").await.expect(status);
    }
    caller("operator").get("/v1/pottery/snapshot").await.ok();
    reader.transact([create("notes/new.md", "new")]).await.expect(403);
    caller("confined-writer").transact([create("studio/new.md", "new")]).await.expect(403);

    let keyed = &answers["keyed"];
    let repeat = writer.post("/v1/transact", keyed["request"].clone());
    let repeat = repeat.header("idempotency-key", keyed["key"].as_str().unwrap()).await.ok();
    assert_eq!(repeat.json()["revision"], keyed["revision"]);
    assert_eq!(reader.history().await.len(), 10);

    caller("confined-writer").transact([create("notes/new.md", "porcelain")]).await.ok();
    let edit = json!({"edits": [{"old": "iron", "new": "oil-spot"}]});
    writer.transact([change("edit", "studio/glazes/temmoku.md", edit)]).await.ok();
    let redaction = json!({"bundle": "studio", "path": "glazes/temmoku.md"});
    admin.post("/v1/redact", redaction).await.ok();
    let first = history[0]["revision"].as_str().unwrap();
    reader.get(&format!("/v1/source/studio/glazes/tenmoku.md?at={first}")).await.expect(410);
    assert_eq!(reader.hits("porcelain").await, ["new"]);

    let public = cluster.anonymous();
    for (id, engram) in answers["engrams"].as_object().unwrap() {
        assert_eq!(public.get(&format!("/v1/engrams/{id}")).await.ok().json(), *engram);
    }
    let erased = answers["erasedEngram"].as_str().unwrap();
    let erased = public.get(&format!("/v1/engrams/{erased}")).await.ok().json();
    assert_eq!(erased["public_state"], "tombstoned");
    public.post("/v1/engrams", json!({"content": "Bisque again."})).await.expect(201);
    let found = public.get("/v1/search?q=bisque&include=content").await.ok().text();
    assert!(found.contains("Bisque slowly") && found.contains("Bisque again"), "{found}");
    assert!(cluster.cli(&["verify", "--tenant", "pottery"]).await.ok().contains(": ok"));
}
