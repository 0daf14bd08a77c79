//! Several copies of a folder, and several folders of one name.

use std::fs;

use commonplace_harness::Client;
use reqwest::Method;
use serde_json::json;

use super::{
    assert_says,
    folder::{Folder, copy_all, imported},
    revisions, stored, tenant,
};

const NEVER_IMPORTED: &str = "Never imported from this copy of the folder";

#[tokio::test]
async fn an_untouched_copy_reverts_and_prunes_nothing() {
    let (tenant, fresh) = imported(&[("api.md", "Old")]).await;
    let stale = fresh.copy();
    stale.import(&tenant, &[]).await.ok();
    fresh.write("api.md", "New");
    fresh.write("added.md", "Added");
    fresh.import(&tenant, &[]).await.ok();

    assert_says(&stale.import(&tenant, &["--prune"]).await.ok(), "Nothing changed");
    stale.write("api.md", "Old, edited");
    let error = stale.import(&tenant, &[]).await.failed();
    assert_says(&error, "Changed on both sides since the last import:\n  notes/api.md\n");
    assert_eq!(stored(&tenant).await, ["notes/added.md", "notes/api.md"]);
    assert_eq!(tenant.read("notes/api.md").await, "New");
    assert_eq!(stale.files().len(), 1, "nothing is written into the folder");
}

#[tokio::test]
async fn an_old_backup_in_the_folders_place_is_a_new_copy() {
    let (tenant, folder) = imported(&[("api.md", "Old")]).await;
    let backup = folder.copy();
    folder.write("api.md", "New");
    folder.import(&tenant, &[]).await.ok();

    fs::remove_dir_all(&folder.path).unwrap();
    copy_all(&backup.path, &folder.path);
    assert_says(&folder.import(&tenant, &["--prune"]).await.failed(), NEVER_IMPORTED);
    assert_eq!(tenant.read("notes/api.md").await, "New");
}

#[tokio::test]
async fn a_folder_keeps_its_base_through_a_link_and_when_it_is_moved() {
    let (tenant, folder) = imported(&[("a.md", "1")]).await;
    let elsewhere = Folder::new("elsewhere", &[]);
    let import = || tenant.cli(&["import", "notes"]).dir(&elsewhere.path);
    elsewhere.link("notes", &folder.path);
    folder.write("a.md", "2");
    assert_says(&import().await.ok(), "1 written");

    elsewhere.remove("notes");
    folder.write("a.md", "3");
    let has_birth_time = folder.path.metadata().unwrap().created().is_ok();
    fs::rename(&folder.path, elsewhere.path.join("notes")).unwrap();
    import().await;
    assert_eq!(tenant.read("notes/a.md").await, if has_birth_time { "3" } else { "2" });
}

#[tokio::test]
async fn a_second_folder_of_the_same_name_is_a_conflict() {
    let (tenant, _first) = imported(&[("index.md", "First"), ("own.md", "Own")]).await;
    let second = Folder::new("notes", &[("index.md", "Second")]);
    let error = second.import(&tenant, &["--prune"]).await.failed();
    for words in [NEVER_IMPORTED, "  notes/index.md\n", "--bundle", "--source", "--force"] {
        assert_says(&error, words);
    }
    assert_eq!(revisions(&tenant).await.len(), 1);

    second.import(&tenant, &["--bundle", "second"]).await.ok();
    assert_eq!(tenant.read("notes/index.md").await, "First");
    second.import(&tenant, &["--force", "--prune", "--bundle", "notes"]).await.ok();
    assert_eq!(tenant.read("notes/index.md").await, "Second");
    assert_eq!(stored(&tenant).await, ["notes/index.md", "notes/own.md", "second/index.md"]);
}

#[tokio::test]
async fn fresh_checkouts_share_the_base_of_a_named_source() {
    let (tenant, options) = (tenant().await, ["--source", "ci: wiki & más", "--prune"]);
    Folder::new("wiki", &[("a.md", "1"), ("b.md", "B")]).import(&tenant, &options).await.ok();
    let checkout = Folder::new("wiki", &[("a.md", "2")]);
    assert_says(&checkout.import(&tenant, &options).await.ok(), "1 written, 1 deleted");
    assert_says(&checkout.import(&tenant, &["--source", ""]).await.failed(), "1 to 255");
}

async fn import_without_source(tenant: &Client, bundle: &str, path: &str, content: &str) {
    let file = json!({ "bundle": bundle, "path": path, "content": content });
    let body = format!("{file}\n{}", json!({ "commit": true }));
    tenant.request(Method::POST, "/v1/import").body(body).await.ok();
}

#[tokio::test]
async fn the_default_source_is_continued_without_pruning_other_folders_bundles() {
    let tenant = tenant().await;
    import_without_source(&tenant, "ops", "a.md", "1").await;
    import_without_source(&tenant, "sales", "b.md", "B").await;
    let folder = Folder::new("kb", &[("ops/a.md", "2")]);
    assert_says(&folder.import(&tenant, &[]).await.failed(), "--source default");

    let ran = folder.import(&tenant, &["--source", "default", "--prune"]).await;
    assert_says(&ran.stderr, "not pruned: sales");
    assert_says(&ran.ok(), "1 written, 0 deleted");

    // Once both sides agree, the folder can go on as a source of its own.
    folder.import(&tenant, &[]).await.ok();
    folder.write("ops/a.md", "3");
    assert_says(&folder.import(&tenant, &[]).await.ok(), "1 written");
}

#[tokio::test]
async fn a_file_that_the_default_source_imported_undoes_no_later_change() {
    let tenant = tenant().await;
    let files = [("edited.md", "1"), ("deleted.md", "2")];
    for (path, content) in files {
        import_without_source(&tenant, "notes", path, content).await;
    }
    tenant.cli(&["edit", "notes/edited.md", "--old", "1", "--new", "Newer"]).await.ok();
    tenant.cli(&["delete", "notes/deleted.md"]).await.ok();

    let folder = Folder::new("notes", &files);
    folder.import(&tenant, &[]).await.ok();
    assert_eq!(stored(&tenant).await, ["notes/edited.md"]);
    assert_eq!(tenant.read("notes/edited.md").await, "Newer");
    folder.write("edited.md", "3");
    assert_says(&folder.import(&tenant, &[]).await.failed(), "Changed on both sides");
}

#[tokio::test]
async fn a_stale_copy_without_a_base_brings_back_nothing_that_was_deleted_or_moved() {
    let (tenant, folder) = imported(&[("a.md", "Secret"), ("b.md", "B"), ("c.md", "C")]).await;
    let stale = folder.copy();
    tenant.cli(&["delete", "notes/a.md"]).await.ok();
    tenant.cli(&["move", "notes/b.md", "notes/moved.md"]).await.ok();
    let error = stale.import(&tenant, &[]).await.failed();
    assert_says(&error, "  notes/a.md (deleted)\n  notes/b.md (deleted)\n");
    assert_eq!(stored(&tenant).await, ["notes/c.md", "notes/moved.md"]);

    stale.remove("a.md");
    let ran = stale.import(&tenant, &["--force", "--prune"]).await;
    assert_says(&ran.stderr, "never imported before, so nothing is pruned");
    assert_eq!(stored(&tenant).await, ["notes/b.md", "notes/c.md", "notes/moved.md"]);
}

#[tokio::test]
async fn a_file_that_its_own_source_pruned_can_return() {
    let tenant = tenant().await;
    import_without_source(&tenant, "notes", "a.md", "A").await;
    let folder = Folder::new("notes", &[("a.md", "A")]);
    folder.import(&tenant, &[]).await.ok();
    folder.remove("a.md");
    assert_says(&folder.import(&tenant, &["--prune", "--bundle", "notes"]).await.ok(), "1 deleted");
    folder.write("a.md", "A");
    assert_says(&folder.import(&tenant, &[]).await.ok(), "1 written");
}
