//! What git ignores, held against git itself.

use std::path::Path;

use commonplace_harness::{Cli, Client, Ran};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use super::{assert_says, folder::Folder, stored, tenant};

/// A home folder, so that the developer's own git settings have no say.
struct Home(Folder);

impl Home {
    fn new() -> Self {
        Self(Folder::new(
            "home",
            &[(".gitconfig", "[user]\nname = Test\nemail = test@localhost\n")],
        ))
    }

    fn run_in(&self, dir: &str, command: Cli) -> Cli {
        let command = command.env("HOME", &self.0.path).env("XDG_CONFIG_HOME", "");
        command.env("GIT_CONFIG_NOSYSTEM", "1").dir(self.0.path.join(dir))
    }

    async fn git(&self, dir: &str, arguments: &str) -> String {
        let arguments: Vec<_> = arguments.split(' ').collect();
        self.run_in(dir, Cli::of(Path::new("git"), &arguments)).await.ok()
    }

    fn import(&self, tenant: &Client, dir: &str) -> Cli {
        self.run_in(dir, tenant.cli(&["import", ".", "--bundle", "n", "--prune"]))
    }

    fn write_notes(&self, dir: &str, names: &[&str]) {
        names.iter().for_each(|name| self.0.write(format!("{dir}/{name}"), name));
    }
}

async fn paths(tenant: &Client) -> Vec<String> {
    stored(tenant).await.iter().map(|address| address["n/".len()..].to_owned()).collect()
}

#[tokio::test]
async fn a_repositorys_and_the_users_own_excludes_count() {
    let (tenant, home) = (tenant().await, Home::new());
    home.git("", "init repo").await;
    home.git("repo", "config core.ignorecase true").await;
    home.0.write("repo/.git/info/exclude", "/docs/local.md\n");
    home.0.write("repo/.gitignore", "private/\n");
    home.0.write(".config/git/ignore", "usual.md\n");
    home.0.write("my-ignore", "named.md\n");
    home.write_notes("repo/docs", &["a.md", "local.md", "Private/p.md", "usual.md", "named.md"]);
    assert_says(&home.import(&tenant, "repo/docs").await.ok(), "Skipped 3 paths that git ignores");
    assert_eq!(paths(&tenant).await, ["a.md", "named.md"]);

    home.git("", "config --global core.excludesFile ~/my-ignore").await;
    home.import(&tenant, "repo/docs").await.ok();
    assert_eq!(paths(&tenant).await, ["a.md", "usual.md"]);
}

#[tokio::test]
async fn a_worktree_has_the_excludes_of_its_repository() {
    let (tenant, home) = (tenant().await, Home::new());
    home.git("", "init repo").await;
    home.git("repo", "commit --allow-empty -m First").await;
    home.git("repo", "worktree add ../tree").await;
    home.0.write("repo/.git/info/exclude", "local.md\n");
    home.write_notes("tree", &["a.md", "local.md"]);
    home.import(&tenant, "tree").await.ok();
    assert_eq!(paths(&tenant).await, ["a.md"]);

    home.0.remove("repo");
    assert_says(&home.import(&tenant, "tree").await.failed(), "not a git repository");
}

#[tokio::test]
async fn a_submodule_or_nested_repository_has_its_own_rules_only() {
    let (tenant, home) = (tenant().await, Home::new());
    for repository in ["library", "repo", "repo/nested", "repo/hidden"] {
        home.git("", &format!("init {repository}")).await;
    }
    home.git("library", "commit --allow-empty -m First").await;
    home.git("repo", "-c protocol.file.allow=always submodule add ../library module").await;
    home.0.write("repo/.gitignore", "outer.md\nhidden/\n");
    home.0.write("repo/.git/modules/module/info/exclude", "inner.md\n");
    home.0.write("repo/nested/.git/info/exclude", "inner.md\n");
    home.0.write("repo/plain/.git/leftover", "");
    for dir in ["repo/module", "repo/nested", "repo/hidden", "repo/plain"] {
        home.write_notes(dir, &["inner.md", "outer.md"]);
    }
    home.import(&tenant, "repo").await.ok();
    assert_eq!(paths(&tenant).await, ["module/outer.md", "nested/outer.md", "plain/inner.md"]);
}

#[tokio::test]
async fn rules_that_cannot_be_read_stop_the_import() {
    let (tenant, home) = (tenant().await, Home::new());
    home.git("", "init --template= repo").await;
    home.write_notes("repo/docs", &["a.md", "sub/b.md"]);
    let assert_stops = |ran: Ran, cause: &str| {
        let error = ran.failed();
        assert_says(&error, "nothing was imported");
        assert_says(&error, cause);
    };
    // Permissions do not bind root, so a folder and a broken link stand for an unreadable file.
    for file in [
        "repo/.gitignore",
        "repo/docs/sub/.gitignore",
        "repo/.git/info/exclude",
        ".config/git/ignore",
    ] {
        home.0.write(format!("{file}/x"), "");
        assert_stops(home.import(&tenant, "repo/docs").await, file);
        home.0.remove(file);
        home.0.link(file, "unmounted");
        assert_stops(home.import(&tenant, "repo/docs").await, file);
        home.0.remove(file);
    }
    assert_stops(
        home.import(&tenant, "repo/docs").env("PATH", "/none").await,
        "`git` cannot be run",
    );
    home.0.write("repo/docs/..gitignore.icloud", "");
    assert_stops(home.import(&tenant, "repo/docs").await, "placeholder");
    home.0.write("repo/.git/config", "[core");
    assert_stops(home.import(&tenant, "repo/docs").await, "bad config");
    assert!(stored(&tenant).await.is_empty());
}

#[tokio::test]
async fn a_plain_folder_needs_no_git_and_has_only_its_own_rules() {
    let (tenant, home) = (tenant().await, Home::new());
    home.0.write(".config/git/ignore", "a.md\n");
    let utf16 = "\u{feff}b.md\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    home.0.write("notes/.gitignore", utf16.collect::<Vec<_>>());
    home.write_notes("notes", &["a.md", "b.md"]);
    home.import(&tenant, "notes").env("PATH", "/none").await.ok();
    assert_eq!(paths(&tenant).await, ["a.md"]);
}

fn random_rules(random: &mut StdRng) -> String {
    const SEGMENTS: [&str; 18] = [
        "a.md",
        "B.md",
        "b.md",
        "*.MD",
        "?.md",
        "[a-b].md",
        "[!a]*",
        "[[:digit:]]*",
        "{a,b}.md",
        "\\#*",
        "é*",
        "$*",
        "a b.md  ",
        "sub",
        "Deep",
        "d*p",
        "**",
        "*",
    ];
    let end = ["\n", "\r\n"].choose(random).unwrap();
    let mut rules = ["", "\u{feff}"].choose(random).unwrap().to_string();
    for _ in 0..random.random_range(0..4) {
        rules += ["", "", "", "!", "!", "/", "!/", "#"].choose(random).unwrap();
        rules += ["", "", "", "sub/", "**/", "*/", "SUB/**/"].choose(random).unwrap();
        rules += SEGMENTS.choose(random).unwrap();
        rules += ["", "", "", "/"].choose(random).unwrap();
        rules += end;
    }
    rules
}

#[tokio::test]
async fn random_rules_leave_the_files_that_git_lists() {
    let (tenant, home) = (tenant().await, Home::new());
    home.git("", "init repo").await;
    let names = ["a.md", "B.md", "1.md", "{a,b}.md", "#.md", "é.md", "$.md", "a b.md"];
    for dir in ["repo", "repo/sub", "repo/sub/deep", "repo/Deep", "repo/Deep/Sub"] {
        home.write_notes(dir, &names);
    }
    let (mut random, mut sizes) = (StdRng::seed_from_u64(3), Vec::new());
    for round in 0..40 {
        let files = [
            ".config/git/ignore",
            "repo/.git/info/exclude",
            "repo/.gitignore",
            "repo/sub/.gitignore",
        ];
        let rules = files.map(|file| (file, random_rules(&mut random)));
        rules.iter().for_each(|(file, rules)| home.0.write(file, rules));
        home.git("repo", &format!("config core.ignorecase {}", round % 2 == 0)).await;

        let listed = home.git("repo", "ls-files -z --others --exclude-standard").await;
        let listed: Vec<_> = listed.split('\0').filter(|name| name.ends_with(".md")).collect();
        home.import(&tenant, "repo").await;
        assert_eq!(paths(&tenant).await, listed, "round {round}: {rules:#?}");
        sizes.push(listed.len());
    }
    sizes.dedup();
    assert!(sizes.len() > 20, "the rules must make a difference: {sizes:?}");
}

#[tokio::test]
async fn a_folder_that_git_removes_and_remakes_keeps_its_base() {
    let (home, tenant) = (Home::new(), tenant().await);
    home.write_notes("repo/docs", &["a.md", "b.md"]);
    for command in ["init", "add .", "commit -m first"] {
        home.git("repo", command).await;
    }
    home.import(&tenant, "repo/docs").await.ok();
    home.git("repo", "rm -r docs").await;
    home.git("repo", "checkout HEAD -- docs/a.md").await;
    home.0.write("repo/docs/a.md", "Edited");
    assert_says(&home.import(&tenant, "repo/docs").await.ok(), "1 written, 1 deleted");

    home.write_notes("repo/other", &["c.md"]);
    home.import(&tenant, "repo/other").await.ok();
    assert_eq!(paths(&tenant).await, ["a.md", "c.md"], "its neighbour is another source");
}
