//! Files that are renamed between imports.

use super::{assert_says, folder::imported, revisions, stored};

#[tokio::test]
async fn a_redaction_follows_a_renamed_file_to_its_old_path() {
    for options in [&[][..], &["--prune"]] {
        let (tenant, folder) = imported(&[("old.md", "The key is 1234.")]).await;
        let first = revisions(&tenant).await.remove(0);
        folder.rename("old.md", "new.md");
        let ran = folder.import(&tenant, options).await;
        assert_eq!(ran.stderr, "");
        assert_says(&ran.ok(), "1 written, 1 deleted");
        assert_eq!(stored(&tenant).await, ["notes/new.md"]);

        folder.write("new.md", "The key is in the safe.");
        folder.import(&tenant, options).await.ok();
        tenant.cli(&["redact", "notes/new.md", "--yes"]).await.ok();
        tenant.get(&format!("/v1/source/notes/old.md?at={first}")).await.expect(410);
    }
}

#[tokio::test]
async fn a_renamed_subfolder_moves_its_bundle() {
    let (tenant, folder) = imported(&[("ops/a.md", "A"), ("ops/sub/b.md", "B")]).await;
    folder.rename("ops", "running");
    folder.import(&tenant, &[]).await.ok();
    assert_eq!(stored(&tenant).await, ["running/a.md", "running/sub/b.md"]);
}

#[tokio::test]
async fn a_rename_keeps_what_the_api_wrote_at_the_old_path() {
    let (tenant, folder) = imported(&[("old.md", "A")]).await;
    tenant.write("notes/old.md", "Through the API").await;
    folder.rename("old.md", "new.md");
    assert_says(&folder.import(&tenant, &[]).await.ok(), "Kept 1 document");
    assert_eq!(tenant.read("notes/old.md").await, "Through the API");
    assert_eq!(tenant.read("notes/new.md").await, "A");
}

#[tokio::test]
async fn a_blank_or_ambiguous_twin_is_not_taken_for_a_rename() {
    let files = [
        ("blank.md", "\n"),
        ("a.md", "Form"),
        ("b.md", "Form"),
        ("c.md", "Slip"),
        ("d.md", "Slip"),
    ];
    let (tenant, folder) = imported(&files).await;
    files.iter().for_each(|(name, _)| folder.remove(name));
    folder.write("untitled.md", "\n");
    folder.write("e.md", "Form");
    // Its name tells which of the two this was.
    folder.write("sub/c.md", "Slip");

    let ran = folder.import(&tenant, &[]).await;
    assert_says(&ran.stderr, "no file is left for 4 imported documents");
    let left = ["a.md", "b.md", "blank.md", "d.md", "e.md", "sub/c.md", "untitled.md"];
    assert_eq!(stored(&tenant).await, left.map(|name| format!("notes/{name}")));
}
