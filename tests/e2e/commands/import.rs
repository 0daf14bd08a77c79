//! What `import` commits, keeps and deletes.

use std::{fs, path::PathBuf};

use commonplace_harness::Cluster;

use super::{
    assert_says,
    folder::{Folder, imported},
    revisions, stored, tenant,
};

#[tokio::test]
async fn a_folder_beyond_a_transactions_limits_is_one_revision() {
    let (tenant, folder) = (tenant().await, Folder::new("notes", &[]));
    for number in 0..1200 {
        folder.write(format!("shelf-{}/pot-{number}.md", number % 7), format!("Pot {number}."));
    }
    for name in ["a.md", "b.md", "c.md"] {
        folder.write(name, name.to_owned() + &" ".repeat(6 << 20));
    }
    let report = folder.import(&tenant, &["--message", "First firing"]).await.ok();

    let [revision] = &revisions(&tenant).await[..] else { panic!("expected one revision") };
    assert_says(&report, &format!("Committed revision {revision}: 1,203 written"));
    assert_says(&tenant.cli(&["history"]).await.ok(), "First firing");
    let exported = Folder::new("out", &[]);
    exported.export(&tenant, &[]).await.ok();
    assert!(exported.files().into_values().eq(folder.files().into_values()));
}

#[tokio::test]
async fn no_change_makes_no_revision_and_sends_nothing() {
    let (tenant, folder) = imported(&[("kiln.md", "Fire.")]).await;
    // This token could not send anything.
    let reader = Cluster::shared().await.caller(&tenant.tenant, &["--scope", "read"]).await;
    assert_says(&folder.import(&reader, &[]).await.ok(), "Nothing changed");
    assert_eq!(revisions(&tenant).await.len(), 1);
}

#[tokio::test]
async fn only_changed_files_are_sent() {
    let (tenant, folder) = imported(&[("ops/a.md", "A"), ("sales/b.md", "B")]).await;
    tenant.write("sales/b.md", "B through the API").await;
    folder.write("ops/a.md", "A again");
    let report = folder.import(&tenant, &[]).await.ok();
    assert_says(&report, "1 written");
    assert!(!report.contains("Kept"), "the server was sent b.md: {report}");
}

#[tokio::test]
async fn a_file_that_returns_unchanged_after_a_prune_is_no_conflict() {
    let (tenant, folder) = imported(&[("a.md", "A"), ("b.md", "B")]).await;
    tenant.write("notes/a.md", "A through the API").await;
    folder.remove("a.md");
    assert_says(&folder.import(&tenant, &["--prune"]).await.ok(), "Kept 1 document");
    folder.write("a.md", "A");
    folder.write("b.md", "B again");
    assert_says(&folder.import(&tenant, &[]).await.ok(), "1 written");
    assert_eq!(tenant.read("notes/a.md").await, "A through the API");
}

#[tokio::test]
async fn a_change_made_only_through_the_api_stays() {
    let (tenant, folder) = imported(&[("a.md", "A"), ("b.md", "B")]).await;
    tenant.write("notes/a.md", "A through the API").await;
    tenant.remove("notes/b.md").await;
    folder.write("c.md", "C");
    folder.import(&tenant, &["--force"]).await.ok();
    assert_eq!(stored(&tenant).await, ["notes/a.md", "notes/c.md"]);
    assert_eq!(tenant.read("notes/a.md").await, "A through the API");
}

#[tokio::test]
async fn reset_brings_back_the_folders_files_and_touches_nothing_else() {
    let (tenant, folder) =
        imported(&[("a.md", "A"), ("b.md", "B"), ("c.md", "C"), ("d.md", "D")]).await;
    for address in ["notes/a.md", "notes/d.md", "notes/e.md"] {
        tenant.write(address, "Through the API").await;
    }
    tenant.remove("notes/b.md").await;
    folder.remove("d.md");
    assert_says(
        &folder.import(&tenant, &["--reset", "--prune"]).await.ok(),
        "2 written, 0 deleted",
    );
    assert_eq!([tenant.read("notes/a.md").await, tenant.read("notes/b.md").await], ["A", "B"]);
    assert_eq!(stored(&tenant).await.len(), 5);
}

#[tokio::test]
async fn changes_on_both_sides_are_listed_and_nothing_is_committed_without_force() {
    let (tenant, folder) = imported(&[("a.md", "A"), ("b.md", "B")]).await;
    tenant.write("notes/a.md", "A through the API").await;
    tenant.write("notes/new.md", "Born through the API").await;
    for name in ["a.md", "b.md", "new.md"] {
        folder.write(name, "From the folder");
    }
    let before = revisions(&tenant).await;

    let error = folder.import(&tenant, &[]).await.failed();
    assert_says(&error, "Changed on both sides since the last import:\n  notes/a.md\nNever");
    assert_says(&error, "and different on the server:\n  notes/new.md\nTo keep");
    assert_eq!(revisions(&tenant).await, before);

    assert_says(&folder.import(&tenant, &["--force"]).await.ok(), "3 written");
    assert_eq!(tenant.read("notes/a.md").await, "From the folder");
}

#[tokio::test]
async fn copying_the_servers_side_settles_a_conflict() {
    let (tenant, folder) = imported(&[("a.md", "A")]).await;
    tenant.write("notes/a.md", "Agreed").await;
    folder.write("a.md", "Agreed");
    assert_says(&folder.import(&tenant, &[]).await.ok(), "Nothing changed");
    folder.write("a.md", "Agreed, and more");
    folder.import(&tenant, &[]).await.ok();
    assert_eq!(tenant.read("notes/a.md").await, "Agreed, and more");
}

#[tokio::test]
async fn prune_deletes_only_this_folders_imported_and_unchanged_documents() {
    let (tenant, folder) =
        imported(&[("stays.md", "1"), ("goes.md", "2"), ("edited.md", "3")]).await;
    Folder::new("other", &[("x.md", "X")]).import(&tenant, &[]).await.ok();
    tenant.write("notes/edited.md", "Through the API").await;
    tenant.write("notes/api.md", "Never in the folder").await;
    folder.remove("goes.md");
    folder.remove("edited.md");

    assert_says(&folder.import(&tenant, &[]).await.stderr, "--prune");
    assert_eq!(stored(&tenant).await.len(), 5);

    folder.import(&tenant, &["--prune"]).await.ok();
    let left = ["notes/api.md", "notes/edited.md", "notes/stays.md", "other/x.md"];
    assert_eq!(stored(&tenant).await, left);
}

#[tokio::test]
async fn a_bundle_whose_folder_is_gone_is_pruned_unless_another_folder_imported_it() {
    let (tenant, folder) = imported(&[("ops/a.md", "A"), ("sales/b.md", "B")]).await;
    Folder::new("kb", &[("legal/c.md", "C")]).import(&tenant, &[]).await.ok();
    folder.remove("ops");
    assert_says(&folder.import(&tenant, &[]).await.stderr, "no file is left for 1 imported");
    assert_says(&folder.import(&tenant, &["--prune"]).await.ok(), "1 deleted");
    assert_eq!(stored(&tenant).await, ["legal/c.md", "sales/b.md"]);
}

#[tokio::test]
async fn an_emptied_folder_of_bundles_deletes_nothing() {
    let (tenant, folder) = imported(&[("ops/a.md", "A"), ("sales/b.md", "B")]).await;
    folder.remove("ops/a.md");
    folder.remove("sales");
    assert_says(&folder.import(&tenant, &["--prune"]).await.failed(), "holds no .md file");
    folder.remove("ops");
    folder.import(&tenant, &["--prune", "--bundles"]).await.failed();
    assert_eq!(stored(&tenant).await, ["ops/a.md", "sales/b.md"]);
}

#[tokio::test]
async fn prune_keeps_and_names_what_a_sync_tool_left_a_placeholder_for() {
    let placeholders = [
        ("a.md", ".a.md.icloud"),
        ("sub/b.md", "sub/b.md.nextcloud"),
        ("sub/c.md", "sub/c.md.cloud"),
        ("sub/d.md", "sub/d.md.rsls"),
        ("v1.2", ".v1.2.icloud"),
        ("old", "old.cloudf"),
    ];
    let files = ["a.md", "old/x.md", "sub/b.md", "sub/c.md", "sub/d.md", "sub/e.md", "v1.2/x.md"];
    let (tenant, folder) = imported(&files.map(|name| (name, name))).await;
    folder.write(".gitignore", "*.icloud");
    for (name, placeholder) in placeholders {
        folder.remove(name);
        folder.write(placeholder, "");
    }
    folder.write(".photo.png.icloud", "");
    folder.write("sub/e.md", "version https://git-lfs.github.com/spec/v1\noid sha256:4d\nsize 8\n");
    folder.write("example.cloud/new.md", "New");

    let error = folder.import(&tenant, &["--prune"]).await.failed();
    for (name, _) in placeholders {
        assert_says(&error, &format!("cannot import {name}: only a sync tool's placeholder"));
    }
    assert_says(&error, "cannot import sub/e.md: only a pointer");
    assert_says(&error, "7 files could not be imported");
    for name in files {
        assert_eq!(tenant.read(&format!("notes/{name}")).await, name);
    }
    assert_eq!(tenant.read("notes/example.cloud/new.md").await, "New");
}

#[tokio::test]
async fn prune_spares_what_is_unreadable_or_behind_a_link() {
    let (tenant, folder) = imported(&[("a.md", "A"), ("b.md", "B"), ("disk/c.md", "C")]).await;
    folder.write("a.md", b"caf\xe9");
    folder.remove("b.md");
    folder.link("b.md", "missing.md");
    folder.remove("disk");
    folder.link("disk", "../unmounted");
    folder.import(&tenant, &["--prune"]).await.failed();
    assert_eq!(stored(&tenant).await, ["notes/a.md", "notes/b.md", "notes/disk/c.md"]);
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn prune_spares_what_lies_under_a_folder_that_cannot_be_read() {
    let long = "x".repeat(250);
    let (tenant, folder) = imported(&[("a.md", "A"), (&format!("{long}/b.md"), "B")]).await;
    // Permissions do not bind root, but the limit of 4,096 bytes on a path does.
    let mut deep = PathBuf::from(folder.path.parent().unwrap());
    while deep.as_os_str().len() < 3900 {
        deep.push("d".repeat(100));
    }
    fs::create_dir_all(&deep).unwrap();
    fs::rename(&folder.path, deep.join("notes")).unwrap();

    let error = tenant.cli(&["import", "--prune"]).arg(deep.join("notes")).await.failed();
    assert_says(&error, &format!("cannot import {long}"));
    assert_eq!(stored(&tenant).await.len(), 2);
}

#[tokio::test]
async fn an_empty_folder_deletes_nothing_unless_its_bundle_is_named() {
    let (tenant, folder) = imported(&[("a.md", "A")]).await;
    folder.remove("a.md");
    assert_says(&folder.import(&tenant, &["--prune"]).await.failed(), "holds no .md file");
    assert_eq!(stored(&tenant).await, ["notes/a.md"]);
    folder.import(&tenant, &["--prune", "--bundle", "notes"]).await.ok();
    assert!(stored(&tenant).await.is_empty());
}

#[tokio::test]
async fn warnings_about_the_imported_files_are_shown() {
    let (tenant, folder) = (tenant().await, Folder::new("notes", &[("a.md", "Hi\n\n[b](b.md)")]));
    let warning = r#"notes/a.md:3: warn: unresolved link "b.md""#;
    assert_says(&folder.import(&tenant, &[]).await.stderr, warning);
    assert_eq!(tenant.cli(&["diagnostics"]).await.ok().trim_end(), warning);
}

#[tokio::test]
async fn a_refusal_arrives_even_while_a_large_folder_is_still_being_sent() {
    let (tenant, folder) = (tenant().await, Folder::new("notes", &[]));
    for number in 0..24 {
        folder.write(format!("{number}.md"), " ".repeat(1 << 20));
    }
    let reader = Cluster::shared().await.caller(&tenant.tenant, &["--scope", "read"]).await;
    assert_says(&folder.import(&reader, &[]).await.failed(), "403");
}
