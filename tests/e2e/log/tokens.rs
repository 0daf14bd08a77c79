use std::time::Duration;

use commonplace_harness::{Cluster, Scratch, Service, create};
use commonplace_proto::v1::ListDocumentsRequest;
use serde_json::json;

use super::tables_holding;

#[tokio::test]
async fn a_token_is_listed_without_its_secret_and_works_until_it_expires() {
    let cluster = Cluster::shared().await;
    let tenant = cluster.tenant().await.tenant;
    let options = [
        "--name",
        "temp",
        "--expires",
        "2099-03-04",
        "--scope",
        "write",
        "--bundle",
        "a b",
        "--bundle",
        "c",
    ];
    let temporary = cluster.caller(&tenant, &options).await;
    let listed = cluster.cli(&["token", "list", "--tenant", &tenant]).await.ok();
    assert!(
        listed.contains("\ttemp\twrite\t") && listed.contains("\t2099-03-05T00:00:00Z\ta%20b c\n")
    );
    assert_eq!(tables_holding(cluster, &temporary.token).await, [""; 0]);
    temporary.get("/v1/snapshot").await.ok();

    let expire = "UPDATE tokens SET expires = now() WHERE tenant = $1 AND name = 'temp'";
    sqlx::query(expire).bind(&tenant).execute(&cluster.sql()).await.unwrap();
    temporary.get("/v1/snapshot").await.expect(401);
}

#[tokio::test]
async fn token_create_says_what_is_wrong() {
    let cluster = Cluster::shared().await;
    let tenant = cluster.tenant().await.tenant;
    cluster.caller(&tenant, &["--name", "taken", "--expires", "30d"]).await;
    for (options, says) in [
        (&["--tenant", &tenant, "--name", "taken"][..], "exists"),
        (&["--tenant", &tenant, "--expires", "2020-01-01"], "in the future"),
        (&["--tenant", &tenant, "--expires", "2099-01-01T10:00"], "expected a span"),
        (&["--tenant", &tenant, "--scope", "write", "--bundle", "a/b"], "one path segment"),
        (&["--tenant", &tenant, "--scope", "read", "--bundle", "public"], "would read them all"),
        (&["--tenant", &tenant, "--bundle", "public"], "would read them all"),
        (&["--operator", "--bundle", "public"], "operator"),
        (&["--tenant", "manifest"], "tenant must be"),
        (&[], "--operator"),
        (&["--operator", "--scope", "read"], "always admin"),
    ] {
        let error = cluster.cli(&[&["token", "create"], options].concat()).await.failed();
        assert!(error.contains(says), "{error}");
    }
}

#[tokio::test]
async fn a_switch_that_is_off_in_the_environment_counts_as_not_given() {
    let cluster = Cluster::shared().await;
    let tenant = cluster.tenant().await.tenant;
    for off in ["0", "false", "No"] {
        let create = |options: &[&str]| {
            cluster.cli(&[&["token", "create"], options].concat()).env("COMMONPLACE_OPERATOR", off)
        };
        assert_eq!(create(&[]).await.code, Some(2));
        create(&["--tenant", &tenant]).await.ok();
    }
}

#[tokio::test]
async fn tokens_of_langonrock_are_adopted_all_or_none() {
    let cluster = Cluster::shared().await;
    let tenant = cluster.tenant().await;
    let [reader, writer] =
        ["r", "w"].map(|kind| tenant.with_token(format!("{kind}-{}", tenant.tenant)));
    let scratch = Scratch::default();
    let file = scratch.path().join("tokens.json");
    let import = || cluster.cli(&["token", "import"]).arg(&file);
    let mut tokens = json!({
        &reader.token: tenant.tenant,
        &writer.token: {"tenant": tenant.tenant, "write": true},
        "z": "no such name",
    });
    std::fs::write(&file, tokens.to_string()).unwrap();
    assert!(import().await.failed().contains("no such name"));
    tokens["z"] = json!({"tenant": tenant.tenant, "write": true, "bundles": ["public"]});
    std::fs::write(&file, tokens.to_string()).unwrap();
    assert!(import().await.failed().contains("the key \"bundles\""));
    reader.get("/v1/snapshot").await.expect(401);

    tokens.as_object_mut().unwrap().remove("z");
    std::fs::write(&file, format!("\u{feff}{tokens}\r\n")).unwrap();
    import().await.ok();
    assert!(import().await.stderr.contains("2 already existed"));
    writer.transact([create("b/a.md", "a")]).await.ok();
    reader.transact([create("b/b.md", "b")]).await.expect(403);
    assert_eq!(reader.read("b/a.md").await, "a");

    let other = cluster.tenant().await.tenant;
    std::fs::write(&file, json!({&reader.token: other}).to_string()).unwrap();
    assert!(import().await.failed().contains("already exists with other rights"));
}

#[tokio::test]
async fn the_admin_route_makes_no_read_token_that_names_bundles() {
    let cluster = Cluster::shared().await;
    let (tenant, operator) = (cluster.tenant().await.tenant, cluster.operator().await);
    let route = format!("/v1/admin/tenants/{tenant}/tokens");
    operator.post(&route, json!({"scope": "read", "bundles": ["public"]})).await.expect(400);
    operator.post(&route, json!({"bundles": ["public"]})).await.expect(400);
    operator.post(&route, json!({"scope": "write", "bundles": ["public"]})).await.expect(201);
}

#[tokio::test]
async fn a_grpc_stream_ends_when_its_token_is_revoked() {
    let cluster = Cluster::shared().await;
    let tenant = cluster.tenant().await;
    for number in 0..12 {
        let text = format!("{number}{}", " ".repeat(1 << 20));
        tenant.write(&format!("b/{number}.md"), &text).await;
    }
    let reader = cluster.caller(&tenant.tenant, &["--name", "slow"]).await;
    let mut client = cluster.replica(Service::Commit, 0).commit_client(&reader.token);
    let request = ListDocumentsRequest { include_content: true, ..Default::default() };
    let mut stream = client.list_documents(request).await.unwrap().into_inner();
    stream.message().await.unwrap().unwrap();

    cluster.cli(&["token", "revoke", "--tenant", &tenant.tenant, "--name", "slow"]).await.ok();
    tokio::time::sleep(Duration::from_millis(1100)).await;
    let ending = loop {
        match stream.message().await {
            Ok(message) => assert!(message.is_some(), "it was read to its end"),
            Err(status) => break status,
        }
    };
    assert_eq!(ending.code(), tonic::Code::Unauthenticated);
}
