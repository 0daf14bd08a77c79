//! Which files `import` takes, and under which names.

use super::{assert_says, folder::Folder, revisions, stored, tenant};

#[tokio::test]
async fn a_folder_with_markdown_of_its_own_is_one_bundle_however_it_is_spelled() {
    let tenant = tenant().await;
    let folder = Folder::new("my notes", &[("a.md", "A"), ("sub/b.md", "B"), ("c.txt", "C")]);
    for (dir, spelling) in [("", "."), ("", "./"), ("..", "my notes/"), ("sub", "..")] {
        let report = tenant.cli(&["import", spelling]).dir(folder.path.join(dir)).await.ok();
        assert_says(&report, r#"one bundle, "my notes""#);
        assert_eq!(stored(&tenant).await, ["my notes/a.md", "my notes/sub/b.md"]);
    }
}

#[tokio::test]
async fn any_other_folder_is_a_folder_of_bundles() {
    let tenant = tenant().await;
    let folder = Folder::new("kb", &[("ops/a.md", "A"), ("sales/x/b.md", "B"), ("c.txt", "C")]);
    assert_says(&folder.import(&tenant, &[]).await.ok(), "a folder of bundles");
    assert_eq!(stored(&tenant).await, ["ops/a.md", "sales/x/b.md"]);
}

#[tokio::test]
async fn every_markdown_extension_is_imported_and_other_files_are_counted() {
    let (tenant, project) = (tenant().await, Folder::new("project", &[]));
    let taken = ["a.md", "old.markdown", "plot.Rmd", "rule.mdc", "setup.MDX"];
    for file in taken.iter().chain(&["a.png", "sub/b.PNG", "c.txt", "LICENSE", ".DS_Store"]) {
        project.write(format!(".cursor/rules/{file}"), file);
    }
    let report = tenant.cli(&["import", ".cursor/rules"]).dir(&project.path).await.ok();
    assert_says(&report, "5 files.\nSkipped 4 other files: 2 .png, 1 without extension, 1 .txt.\n");
    assert_eq!(stored(&tenant).await, taken.map(|file| format!("rules/{file}")));
}

#[tokio::test]
async fn flags_override_the_shape() {
    let tenant = tenant().await;
    let folder = Folder::new("kb", &[("README.md", "R"), ("ops/a.md", "A")]);
    let ran = folder.import(&tenant, &["--bundles"]).await;
    assert_says(&ran.stderr, "skipped README.md");
    ran.ok();
    folder.import(&tenant, &["--bundle", "all"]).await.ok();
    assert_eq!(stored(&tenant).await, ["all/README.md", "all/ops/a.md", "ops/a.md"]);
    assert_says(&folder.import(&tenant, &["--bundle", "a/b"]).await.failed(), "one path segment");
}

#[tokio::test]
async fn a_change_of_shape_wants_a_flag() {
    let tenant = tenant().await;
    let gains = Folder::new("kb", &[("ops/a.md", "A")]);
    let loses = Folder::new("notes", &[("README.md", "R"), ("sub/b.md", "B")]);
    gains.import(&tenant, &[]).await.ok();
    loses.import(&tenant, &[]).await.ok();
    gains.write("README.md", "New");
    gains.write("ops/a.md", "A, changed too");
    loses.remove("README.md");

    assert_says(&gains.import(&tenant, &[]).await.failed(), "such as ops/a.md");
    assert_says(&loses.import(&tenant, &[]).await.failed(), "such as notes/sub/b.md");
    assert_says(&gains.copy().import(&tenant, &[]).await.failed(), "such as ops/a.md");
    assert_eq!(revisions(&tenant).await.len(), 2);
    assert_says(&gains.import(&tenant, &["--bundles"]).await.ok(), "1 written");
}

#[tokio::test]
async fn a_folder_imported_under_another_name_wants_a_flag() {
    let tenant = tenant().await;
    let folder = Folder::new("notes", &[("a.md", "A"), ("sub/b.md", "B")]);
    folder.import(&tenant, &["--bundle", "studio"]).await.ok();
    for dir in [".", "sub", ".."] {
        let error = tenant.cli(&["import", dir]).dir(&folder.path).await.failed();
        assert_says(&error, "such as studio/");
    }
    assert_says(&folder.copy().import(&tenant, &[]).await.failed(), "such as studio/");
    let unrelated = Folder::new("yard", &[("a.md", "A"), ("sub/b.md", "Other"), ("c.md", "C")]);
    unrelated.import(&tenant, &[]).await.ok();
}

#[tokio::test]
async fn dot_folders_ignored_files_and_editors_leftovers_are_skipped() {
    let tenant = tenant().await;
    let folder = Folder::new(".notes", &[(".gitignore", "build/\n*.draft.md\n!keep.draft.md\n")]);
    let taken = [".hidden.md", "a.md", "keep.draft.md", "sub/b.md"];
    let skipped =
        [".obsidian/x.md", "sub/.trash/x.md", "build/x.md", "x.draft.md", "sub/own.md", "._a.md"];
    for file in taken.iter().chain(&skipped) {
        folder.write(file, "Text");
    }
    folder.write("sub/.gitignore", "own.md");
    folder.link(".#a.md", "user@host.1234");
    // Outside a repository, what lies above the folder has no say.
    folder.write("../.gitignore", "*.md");

    let ran = folder.import(&tenant, &["--bundle", "n"]).await;
    assert_eq!((ran.code, ran.stderr.as_str()), (Some(0), ""));
    assert_eq!(stored(&tenant).await, taken.map(|file| format!("n/{file}")));
}

#[tokio::test]
async fn a_gitignore_means_what_it_does_to_git_however_it_was_saved() {
    let (tenant, folder) = (tenant().await, Folder::new("n", &[]));
    let patterns = "{{title}}.md\r\n{{name}}/\r\n{a,b}.md\r\n\\{c.md\r\n[z-a\r\n*.own.md\r\n";
    folder.write(".gitignore", [b"\xef\xbb\xbf", patterns.as_bytes(), b"# caf\xe9\nd.md"].concat());
    folder.write("sub/.gitignore", "!kept.own.md\n/e.md");
    let taken = ["a.md", "e.md", "name/x.md", "sub/deep/e.md", "sub/kept.own.md", "title.md"];
    let skipped =
        ["{{title}}.md", "{{name}}/x.md", "{a,b}.md", "{c.md", "d.md", "sub/x.own.md", "sub/e.md"];
    for file in taken.iter().chain(&skipped) {
        folder.write(file, "Text");
    }
    folder.import(&tenant, &[]).await.ok();
    assert_eq!(stored(&tenant).await, taken.map(|file| format!("n/{file}")));
}

#[tokio::test]
async fn inside_a_repository_its_gitignore_counts() {
    let tenant = tenant().await;
    let files = [
        (".git/HEAD", ""),
        (".gitignore", "private.md"),
        ("docs/a.md", "A"),
        ("docs/private.md", "P"),
    ];
    let repository = Folder::new("repository", &files);
    tenant.cli(&["import", "docs"]).dir(&repository.path).await.ok();
    assert_eq!(stored(&tenant).await, ["docs/a.md"]);
}

#[tokio::test]
async fn a_link_is_followed_only_to_a_file_that_is_imported_anyway() {
    let tenant = tenant().await;
    let outside = Folder::new("outside", &[("secret.md", "Secret")]);
    let folder = Folder::new("notes", &[("a.md", "A"), (".env", "Secret")]);
    folder.link("alias.md", "a.md");
    folder.link("out.md", outside.path.join("secret.md"));
    folder.link("away", &outside.path);
    folder.link("env.md", ".env");
    folder.link("loop", ".");

    let ran = folder.import(&tenant, &[]).await;
    assert_says(&ran.stderr, "skipped out.md: the link leads out of the folder");
    ran.ok();
    assert_eq!(stored(&tenant).await, ["notes/a.md", "notes/alias.md"]);
}

#[tokio::test]
async fn a_file_or_a_missing_folder_is_refused_by_name() {
    let (tenant, folder) = (tenant().await, Folder::new("notes", &[("a.md", "A")]));
    let import = |name| tenant.cli(&["import", name]).dir(&folder.path);
    assert_says(&import("a.md").await.failed(), "a.md is not a folder");
    assert_says(&import("nowhere").await.failed(), "cannot read nowhere");
}
