//! `export`.

use commonplace_harness::Cli;
use serde_json::json;

use super::{
    assert_says,
    folder::Folder,
    revisions,
    scripted::{Scripted, answer},
    tenant,
};

#[tokio::test]
async fn export_writes_the_present_or_a_past_revision_byte_for_byte() {
    let tenant = tenant().await;
    let text = "\u{feff}---\r\ntitle: Kiln\r\n---\r\n\0 \u{2028}\n\n";
    tenant.write("notes/deep/kiln.md", text).await;
    tenant.write("notes/deep/kiln.md", "").await;
    let first = &revisions(&tenant).await[1];

    let folder = Folder::new("out", &[]);
    tenant.cli(&["export", "new/now"]).dir(&folder.path).await.ok();
    tenant.cli(&["export", "then", "--at", first]).dir(&folder.path).await.ok();
    let files = [("new/now/notes/deep/kiln.md", ""), ("then/notes/deep/kiln.md", text)];
    assert_eq!(folder.files(), files.map(|(name, text)| (name.into(), text.into())).into());
}

#[tokio::test]
async fn export_never_overwrites_and_writes_what_it_can() {
    let tenant = tenant().await;
    for address in ["notes/mine.md", "notes/same.md", "notes/x.md", "notes/x.md/inside.md"] {
        tenant.write(address, "Stored").await;
    }
    let folder = Folder::new("out", &[("notes/mine.md", "Mine"), ("notes/same.md", "Stored")]);
    let ran = folder.export(&tenant, &[]).await;
    assert_says(&ran.stdout, "Wrote 1 file");
    let error = ran.failed();
    assert_says(&error, "cannot write notes/mine.md");
    assert_says(&error, "cannot write notes/x.md/inside.md");
    assert_says(&error, "2 documents could not be written");
    assert_eq!(folder.files()["notes/mine.md"], "Mine");
}

#[tokio::test]
async fn export_follows_no_link() {
    let tenant = tenant().await;
    for address in ["linked/a.md", "notes/dangling.md", "notes/sub/b.md"] {
        tenant.write(address, "Stored").await;
    }
    let (folder, outside) = (Folder::new("out", &[("notes/.keep", "")]), Folder::new("else", &[]));
    folder.link("linked", &outside.path);
    folder.link("notes/sub", &outside.path);
    folder.link("notes/dangling.md", outside.path.join("new.md"));
    assert_says(&folder.export(&tenant, &[]).await.failed(), "3 documents could not be written");
    assert!(outside.files().is_empty());
}

#[tokio::test]
async fn export_distrusts_the_servers_paths_and_notices_a_short_answer() {
    let parent = Folder::new("parent", &[]);
    let absolute = parent.path.join("c.md");
    let lines = [("..", "a.md"), ("notes", "../../b.md"), ("notes", absolute.to_str().unwrap())]
        .map(|(bundle, path)| {
            format!("{}\n", json!({"bundle": bundle, "path": path, "hash": "", "content": ""}))
        });
    let server = Scripted::start(vec![answer("200 OK\r\nx-total-count: 4", &lines.concat())]).await;
    let error = Cli::new(&["export", "out", "--url", &server.url]).dir(&parent.path).await.failed();
    assert_says(&error, "cut short");
    assert!(parent.files().is_empty());
}
