//! What a stray variable cannot do.

use commonplace_harness::{Cli, Cluster};
use serde_json::json;

use crate::commands::{assert_says, folder::Folder, revisions, stored, tenant, text};

#[tokio::test]
async fn what_cannot_be_undone_is_named_and_confirmed_on_the_command_line() {
    let (cluster, tenant) = (Cluster::shared().await, tenant().await);
    let name = tenant.tenant.as_str();
    let other = cluster.caller(name, &["--name", "other"]).await;
    tenant.write("notes/a.md", "One").await;
    tenant.write("notes/a.md", "Two").await;
    let exported = |command: Cli| {
        let variables = [("TENANT", name), ("YES", "1"), ("KEEP", "1"), ("NAME", "other")];
        variables
            .iter()
            .fold(command, |it, (name, value)| it.env(&format!("COMMONPLACE_{name}"), value))
    };
    for (line, says) in [
        (&["tenant", "delete", "--yes"][..], "<TENANT>"),
        (&["tenant", "delete", name], "pass --yes"),
        (&["tenant", "prune", "--keep", "1", "--yes"], "<TENANT>"),
        (&["tenant", "prune", name, "--yes"], "--keep"),
        (&["tenant", "prune", name, "--keep", "1"], "pass --yes"),
        (&["token", "revoke", "--name", "other"], "--tenant"),
        (&["token", "revoke", "--tenant", name], "--name"),
    ] {
        assert_says(&exported(cluster.cli(line)).await.failed(), says);
    }
    let operator = cluster.operator().await;
    let redact =
        |options: &[&str]| exported(operator.cli(&[&["redact", "notes/a.md"], options].concat()));
    assert_says(&redact(&["--yes"]).await.failed(), "pass --tenant");
    assert_says(&redact(&["--tenant", name]).await.failed(), "pass --yes");
    let one_version = redact(&["--tenant", name, "--yes"]).env("COMMONPLACE_HASH", "a".repeat(64));
    assert_says(&one_version.await.failed(), "pass --hash");

    let first = &revisions(&other).await[1];
    assert_eq!(other.read(&format!("notes/a.md?at={first}")).await, "One");
    redact(&["--tenant", name]).stdin("y\n").await.ok();
    other.get(&format!("/v1/source/notes/a.md?at={first}")).await.expect(410);
}

#[tokio::test]
async fn an_engram_is_erased_only_when_that_is_typed_and_confirmed() {
    let cluster = Cluster::shared().await;
    let posted = cluster.anonymous().post("/v1/engrams", json!({"content": "Glaze"})).await;
    let posted = posted.ok().json();
    let moderate = |options: &[&str]| {
        cluster.cli(&[&["moderate", text(&posted["id"]), "--reason", "other"], options].concat())
    };
    let unconfirmed = moderate(&["tombstoned", "--erase"]).env("COMMONPLACE_YES", "1");
    assert_says(&unconfirmed.await.failed(), "cannot be undone");
    moderate(&["tombstoned", "--yes"]).env("COMMONPLACE_ERASE", "1").await.ok();
    moderate(&["visible"]).await.ok();

    moderate(&["tombstoned", "--erase"]).stdin("yes\n").await.ok();
    assert_says(&moderate(&["visible"]).await.failed(), "was erased");
}

#[tokio::test]
async fn no_variable_widens_a_write_or_a_new_token() {
    let (cluster, tenant) = (Cluster::shared().await, tenant().await);
    let folder = Folder::new("notes", &[("a.md", "File"), ("b.md", "File")]);
    folder.import(&tenant, &[]).await.ok();
    folder.remove("b.md");
    tenant.write("notes/a.md", "Edited").await;
    let widened = |command: Cli| {
        let switches = ["FORCE", "RESET", "PRUNE", "WHOLE_BUNDLE", "OPERATOR"];
        let command = command.env("COMMONPLACE_SCOPE", "admin");
        switches.iter().fold(command, |it, name| it.env(&format!("COMMONPLACE_{name}"), "1"))
    };
    widened(tenant.cli(&["import"]).arg(&folder.path)).await.ok();
    let shared = tenant.cli(&["import"]).arg(&folder.path).env("COMMONPLACE_SOURCE", "ci");
    assert_says(&shared.await.failed(), "pass --source");
    widened(tenant.cli(&["delete", "notes"])).await.failed();
    let write = widened(tenant.cli(&["write", "notes/a.md"])).stdin("Lost").await.failed();
    assert_says(&write, "COMMONPLACE_FORCE is ignored");
    assert_eq!(stored(&tenant).await, ["notes/a.md", "notes/b.md"]);
    assert_eq!(tenant.read("notes/a.md").await, "Edited");

    widened(cluster.cli(&["token", "create"])).await.failed();
    let token = widened(cluster.cli(&["token", "create", "--tenant", &tenant.tenant])).await.ok();
    tenant.with_token(token.trim()).delete("/v1/bundles/notes").await.expect(403);
}
