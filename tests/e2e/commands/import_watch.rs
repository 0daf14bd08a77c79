//! `import --watch`.

use std::fs;

use commonplace_harness::{Client, Cluster, Service, eventually};

use super::{folder::Folder, revisions, running::Running, stored, tenant};

async fn watch(tenant: &Client, folder: &Folder) -> Running {
    Running::watching(tenant.cli(&["import", "--watch", "--prune"]).arg(&folder.path)).await
}

async fn arrives(tenant: &Client, address: &str, text: &str) {
    let route = format!("/v1/source/{address}");
    eventually(address, async || tenant.get(&route).await.body == text).await;
}

#[tokio::test]
async fn edits_new_folders_and_removals_are_imported_as_they_happen() {
    let (tenant, folder) = (tenant().await, Folder::new("kb", &[("ops/a.md", "A")]));
    let _watching = watch(&tenant, &folder).await;
    folder.write("ops/a.md", "A again");
    arrives(&tenant, "ops/a.md", "A again").await;

    // Neither the folder's new shape nor a bad file stops it.
    folder.write("README.md", "R");
    folder.write("ops/bad.md", b"\xe9");
    folder.write("sales/deep/b.md", "B");
    arrives(&tenant, "sales/deep/b.md", "B").await;

    folder.remove("ops");
    eventually("ops is pruned", async || stored(&tenant).await == ["sales/deep/b.md"]).await;
}

#[tokio::test]
async fn saving_by_rename_is_one_edit_and_never_a_deletion() {
    let (tenant, folder) = (tenant().await, Folder::new("notes", &[("a.md", "1")]));
    let _watching = watch(&tenant, &folder).await;
    folder.write("a.md.tmp", "2");
    folder.rename("a.md.tmp", "a.md");
    arrives(&tenant, "notes/a.md", "2").await;

    folder.write("a.md.tmp", "3");
    folder.rename("a.md", "a.md~");
    folder.rename("a.md.tmp", "a.md");
    arrives(&tenant, "notes/a.md", "3").await;
    assert_eq!(revisions(&tenant).await.len(), 3);
}

#[tokio::test]
async fn a_folder_that_is_built_anew_is_still_watched() {
    let (tenant, folder) = (tenant().await, Folder::new("notes", &[("a.md", "1")]));
    let mut watching = watch(&tenant, &folder).await;
    fs::rename(&folder.path, folder.path.with_file_name("old")).unwrap();
    watching.notes("Still watching").await;
    assert_eq!(stored(&tenant).await, ["notes/a.md"]);

    for text in ["2", "3"] {
        folder.write("a.md", text);
        arrives(&tenant, "notes/a.md", text).await;
    }
}

#[tokio::test]
async fn a_folder_that_is_emptied_is_not_pruned() {
    let (tenant, folder) = (tenant().await, Folder::new("notes", &[("a.md", "1")]));
    let mut watching = watch(&tenant, &folder).await;
    folder.remove("a.md");
    // The link makes the round that finds the folder empty say something.
    folder.link("disk", "../unmounted");
    watching.notes("skipped disk").await;
    assert_eq!(stored(&tenant).await, ["notes/a.md"]);
}

#[tokio::test]
async fn a_conflict_is_reported_and_settled_without_a_restart() {
    let (tenant, folder) = (tenant().await, Folder::new("notes", &[("a.md", "1")]));
    let mut watching = watch(&tenant, &folder).await;
    tenant.write("notes/a.md", "Through the API").await;
    folder.write("a.md", "In the folder");
    folder.write("b.md", "B");
    watching.notes("  notes/a.md").await;

    folder.write("a.md", "Through the API");
    arrives(&tenant, "notes/b.md", "B").await;
}

#[tokio::test]
async fn a_conflict_that_is_settled_on_the_server_needs_no_change_to_the_folder() {
    let (tenant, folder) = (tenant().await, Folder::new("notes", &[("a.md", "1")]));
    let mut watching = watch(&tenant, &folder).await;
    tenant.remove("notes/a.md").await;
    folder.write("a.md", "In the folder");
    folder.write("b.md", "B");
    watching.notes("  notes/a.md (deleted)").await;

    tenant.write("notes/a.md", "In the folder").await;
    arrives(&tenant, "notes/b.md", "B").await;
}

#[tokio::test]
async fn a_change_made_while_the_server_is_away_arrives_after_it_returns() {
    let cluster = Cluster::shared().await;
    let (tenant, folder) = (tenant().await, Folder::new("notes", &[("a.md", "1")]));
    let gateway = cluster.extra(Service::Gateway);
    gateway.start().await;
    let mut watching = watch(&tenant.at(gateway.url()), &folder).await;

    gateway.kill().await;
    folder.write("a.md", "2");
    watching.notes("Still watching").await;
    gateway.start().await;
    arrives(&tenant, "notes/a.md", "2").await;
}
