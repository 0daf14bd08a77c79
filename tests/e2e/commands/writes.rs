//! The commands that change documents.

mod doubt;
mod environment;

use serde_json::json;

use super::{assert_says, folder::Folder, parse, revisions, stored, tenant, text};

#[tokio::test]
async fn write_replaces_a_document_only_when_told_to() {
    let tenant = tenant().await;
    let write = |options: &[&str], content: &str| {
        tenant.cli(&[&["write", "notes/kiln.md"], options].concat()).stdin(content)
    };
    let receipt = write(&[], "\u{feff}One\r\n").await.ok();
    let read = parse(&tenant.cli(&["read", "notes/kiln.md", "--json"]).await.ok());
    let (hash, revision) = (text(&read["hash"]), &revisions(&tenant).await[0]);
    assert_eq!(read["content"], "\u{feff}One\r\n");
    assert_eq!(receipt, format!("revision {revision}\n{hash}  notes/kiln.md\n"));

    assert_says(&write(&[], "Two").await.failed(), "--replaces");
    write(&["--replaces", hash], "Two").await.ok();
    assert_says(&write(&["--replaces", hash], "Three").await.failed(), "changed since it was read");
    write(&["--force"], "Three").await.ok();
    assert_eq!(tenant.read("notes/kiln.md").await, "Three");
}

#[tokio::test]
async fn write_takes_a_file_and_a_message() {
    let (tenant, folder) = (tenant().await, Folder::new("notes", &[("draft.txt", "Fire.")]));
    let write = ["write", "notes/kiln.md", "draft.txt", "--force", "-m", "First\tfiring"];
    tenant.cli(&write).dir(&folder.path).await.ok();
    assert_eq!(tenant.read("notes/kiln.md").await, "Fire.");
    assert!(tenant.cli(&["history"]).await.ok().contains("\tFirst firing\tadded "));
    assert_says(&tenant.cli(&["write", "kiln.md"]).await.failed(), "BUNDLE/PATH.md");
}

#[tokio::test]
async fn edit_replaces_text_or_a_section_or_appends() {
    let tenant = tenant().await;
    tenant.write("notes/kiln.md", "# Cones\nsix\n# Shelves\n- one\n").await;
    let edit = |options: &[&str]| tenant.cli(&[&["edit", "notes/kiln.md"], options].concat());
    edit(&["--old", "- one", "--new", "- 1"]).await.ok();
    edit(&["--section", "cones", "--content", "ten\n"]).await.ok();
    edit(&["--append", "- 2\n"]).await.ok();
    assert_says(&edit(&["--section", "glaze", "--append", "x"]).await.failed(), "shelves");
    edit(&["--old", "ten"]).await.failed();
    assert_eq!(tenant.read("notes/kiln.md").await, "# Cones\nten\n# Shelves\n- 1\n- 2\n");
}

#[tokio::test]
async fn move_rewrites_links_and_names_what_it_touched() {
    let tenant = tenant().await;
    tenant.write("notes/Kiln.md", "Fire.").await;
    tenant.write("notes/a.md", "[[Kiln|heat]]").await;
    assert_says(&tenant.cli(&["move", "notes/Kiln.md", "notes/Oven.md"]).await.ok(), "notes/a.md");
    assert_eq!(stored(&tenant).await, ["notes/Oven.md", "notes/a.md"]);
    assert_eq!(tenant.read("notes/a.md").await, "[[Oven|heat]]");
}

#[tokio::test]
async fn delete_takes_a_bundle_only_with_its_flag() {
    let tenant = tenant().await;
    for address in ["notes/a.md", "notes/b.md", "yard/c.md"] {
        tenant.write(address, "Text").await;
    }
    assert_says(&tenant.cli(&["delete", "notes/"]).await.failed(), "--whole-bundle");
    tenant.cli(&["delete", "notes/a.md", "--whole-bundle"]).await.failed();
    tenant.cli(&["delete", "notes/a.md", "--replaces", &"0".repeat(64)]).await.failed();
    assert_eq!(stored(&tenant).await.len(), 3);

    tenant.cli(&["delete", "notes/a.md"]).await.ok();
    assert_says(&tenant.cli(&["delete", "notes/a.md"]).await.failed(), "404");
    tenant.cli(&["delete", "yard", "--whole-bundle"]).await.ok();
    assert_eq!(stored(&tenant).await, ["notes/b.md"]);
}

#[tokio::test]
async fn transact_commits_all_or_names_the_conflicts() {
    let tenant = tenant().await;
    let batch = |paths: [&str; 2]| {
        let write =
            |path| json!({"operation": "write", "bundle": "notes", "path": path, "content": ""});
        tenant.cli(&["transact", "--json"]).stdin(json!({"changes": paths.map(write)}).to_string())
    };
    assert_eq!(parse(&batch(["a.md", "b.md"]).await.ok())["concepts"], 2);
    assert_says(&batch(["b.md", "c.md"]).await.failed(), "notes/b.md has the hash");
    assert_says(&tenant.cli(&["transact"]).stdin("[]").await.failed(), "a JSON object");
    assert_eq!(stored(&tenant).await, ["notes/a.md", "notes/b.md"]);
}

#[tokio::test]
async fn restore_publishes_an_old_revision_anew() {
    let tenant = tenant().await;
    tenant.write("notes/a.md", "Old").await;
    tenant.write("notes/a.md", "New").await;
    let old = &revisions(&tenant).await[1];
    let error = tenant.cli(&["restore", old, "--expected-revision", old]).await.failed();
    assert_says(&error, "database changed");
    tenant.cli(&["restore", old]).await.ok();
    assert_eq!(tenant.read("notes/a.md").await, "Old");
    assert_eq!(revisions(&tenant).await.len(), 3);
}

#[tokio::test]
async fn what_redact_erased_is_said_to_be_missing_from_the_past() {
    let tenant = tenant().await;
    tenant.write("notes/a.md", "A password").await;
    assert_says(
        &tenant.cli(&["redact", "notes/a.md", "--yes"]).await.failed(),
        "change or delete them first",
    );
    tenant.write("notes/a.md", "Harmless").await;
    let old = &revisions(&tenant).await.pop().unwrap();
    tenant.cli(&["redact", "notes/a.md"]).stdin("no\n").await.failed();
    assert_eq!(tenant.cli(&["read", "notes/a.md", "--at", old]).await.ok(), "A password");
    assert_says(&tenant.cli(&["redact", "notes/a.md", "--yes"]).await.ok(), "erased ");

    assert_says(&tenant.cli(&["read", "notes/a.md", "--at", old]).await.failed(), "410");
    assert_says(&tenant.cli(&["diff", old]).await.stderr, "notes/a.md differs, but was redacted");
    let folder = Folder::new("out", &[]);
    assert_says(&folder.export(&tenant, &["--at", old]).await.stderr, "redacted: 1");
    assert!(folder.files().is_empty());
}
