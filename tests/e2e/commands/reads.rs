//! The commands that read knowledge and its history.

use commonplace_harness::{Client, Cluster, Service};
use serde_json::json;

use super::{assert_says, folder::Folder, parse, revisions, running::Running, tenant};

const KILN: &str = "---\ntype: Tool\ntags: [fire, clay]\n---\n\
    Fire slowly, then see the [wheel](wheel.md).\n\n## Cones\n\nCone six for stoneware.\n";

async fn studio() -> Client {
    let tenant = tenant().await;
    let files = [
        ("studio/kiln.md", KILN),
        ("studio/wheel.md", "Centre the clay.\n"),
        ("yard/sheds/store.md", "---\nstatus: draft\n---\nKeeps stoneware dry.\n"),
    ];
    Folder::new("kb", &files).import(&tenant, &[]).await.ok();
    tenant
}

fn ids(table: &str) -> Vec<&str> {
    let rows = table.lines().filter(|line| !line.starts_with('#')).skip(1);
    rows.filter_map(|row| row.split('\t').next()).collect()
}

#[tokio::test]
async fn the_read_commands_print_what_their_routes_answer() {
    let tenant = studio().await;
    let ids = json!({"ids": ["kiln"]});
    for (command, request) in [
        (&["manifest"][..], tenant.get("/v1/manifest")),
        (&["manifest", "--bundle", "yard"], tenant.get("/v1/manifest?bundle=yard")),
        (&["snapshot", "--json"], tenant.get("/v1/snapshot")),
        (
            &["search", "cone", "six"],
            tenant.post("/v1/search", json!({"q": "cone six", "dates": true})),
        ),
        (&["context", "cone", "--json"], tenant.post("/v1/context", json!({"q": "cone"}))),
        (&["get", "kiln", "--json"], tenant.post("/v1/get", ids.clone())),
        (&["outline", "kiln", "--json"], tenant.post("/v1/outline", ids.clone())),
        (&["list", "--json"], tenant.get("/v1/source")),
        (&["history", "--json"], tenant.get("/v1/history")),
    ] {
        let (printed, answered) = (tenant.cli(command).await.ok(), request.await.ok().text());
        assert_eq!(printed.trim_end(), answered.trim_end(), "{command:?}");
    }
}

#[tokio::test]
async fn search_narrows_by_each_filter() {
    let tenant = studio().await;
    for (options, expected) in [
        (&["--bundle", "studio"][..], &["kiln", "wheel"][..]),
        (&["--bundle", "studio", "--no-expand"], &["kiln"]),
        (&["--kind", "tool"], &["kiln"]),
        (&["--tag", "fire", "--tag", "clay"], &["kiln"]),
        (&["--tag", "fire", "--tag", "glass"], &[]),
        (&["--status", "draft"], &["store"]),
        (&["--path", "sheds/"], &["store"]),
        (&["dry", "-k", "1"], &["store"]),
    ] {
        let table = tenant.cli(&[&["search", "stoneware"], options].concat()).await.ok();
        assert_eq!(ids(&table), expected, "{options:?}");
    }
}

#[tokio::test]
async fn get_prints_one_body_bare_and_several_under_their_ids() {
    let tenant = studio().await;
    let section = tenant.cli(&["get", "kiln", "--section", "Cones"]).await.ok();
    assert_eq!(section, "## Cones\n\nCone six for stoneware.\n");
    assert_eq!(tenant.cli(&["get", "kiln", "--find", "SIX", "--limit", "3"]).await.ok(), "six\n");

    let ran = tenant.cli(&["get", "wheel", "oven", "store", "--offset", "6", "--limit", "4"]).await;
    assert_eq!(ran.stdout, "@@ wheel [6..10 of 17]\n the\n@@ store [6..10 of 21]\nston\n");
    assert_says(&ran.failed(), r#"no concept "oven""#);
    let error = tenant.cli(&["get", "kiln", "--section", "glaze"]).await.failed();
    assert_says(&error, "commonplace outline");
}

#[tokio::test]
async fn outline_and_context_are_readable_without_json() {
    let tenant = studio().await;
    let outline = tenant.cli(&["outline", "kiln", "wheel"]).await.ok();
    for line in ["source: studio/kiln.md\n", "links: wheel\n", "  cones [", "backlinks: kiln\n"] {
        assert_says(&outline, line);
    }
    let context = tenant.cli(&["context", "dry", "--budget", "100"]).await.ok();
    assert_says(&context, "@@ store #body (draft; 20");
    assert_says(&context, "\nKeeps stoneware dry.\n");
}

#[tokio::test]
async fn reads_go_back_to_a_revision_or_show_what_followed_it() {
    let tenant = studio().await;
    let first = &revisions(&tenant).await[0];
    tenant.write("studio/wheel.md", "Trim the foot.\n").await;
    for command in [
        &["manifest"][..],
        &["search", "centre"],
        &["context", "centre"],
        &["get", "wheel"],
        &["read", "studio/wheel.md"],
    ] {
        assert_says(&tenant.cli(command).arg("--at").arg(first).await.ok(), "Centre the clay.");
    }
    assert_eq!(ids(&tenant.cli(&["manifest", "--since", first]).await.ok()), ["wheel"]);
    assert_says(&tenant.cli(&["diff", first]).await.ok(), "-Centre the clay.\n+Trim the foot.\n");
    assert_eq!(tenant.cli(&["diff", first, first]).await.ok(), "");
}

#[tokio::test]
async fn history_and_diff_follow_their_pages() {
    let tenant = tenant().await;
    for number in 0..104 {
        tenant.write(&format!("notes/{number}.md"), "Text").await;
    }
    let history = tenant.cli(&["history", "-n", "1000"]).await.ok();
    assert_eq!(history.lines().count(), 104);
    assert_eq!(tenant.cli(&["history", "-n", "102"]).await.ok().lines().count(), 102);
    let oldest = history.lines().last().unwrap();
    assert_eq!(tenant.cli(&["history", "notes/0.md"]).await.ok().trim_end(), oldest);

    let names = tenant.cli(&["diff", &oldest[..64], "--name-status"]).await.ok();
    assert_eq!(names.lines().filter(|line| line.starts_with("A\tnotes/")).count(), 103);
}

#[tokio::test]
async fn watch_prints_every_commit_once_across_a_restart() {
    let tenant = tenant().await;
    let gateway = Cluster::shared().await.extra(Service::Gateway);
    gateway.start().await;
    let mut watch = Running::watching(tenant.at(gateway.url()).cli(&["watch", "--json"])).await;
    for (round, name) in ["a.md", "b.md", "c.md"].into_iter().enumerate() {
        if round < 2 {
            gateway.kill().await;
        }
        tenant.write(&format!("notes/{name}"), "Text").await;
        if round < 2 {
            gateway.start().await;
        }
        assert_eq!(parse(&watch.line().await)["changes"][0]["path"], name);
    }
}

#[tokio::test]
async fn watch_begins_after_a_revision_and_ends_with_its_token() {
    let cluster = Cluster::shared().await;
    let tenant = studio().await;
    tenant.cli(&["delete", "studio/wheel.md", "-m", "Sold"]).await.ok();
    let first = &revisions(&tenant).await[1];
    let reader = cluster.caller(&tenant.tenant, &["--name", "reader"]).await;
    let mut watch = Running::watching(reader.cli(&["watch", "--after", first])).await;
    assert!(watch.line().await.ends_with("\tSold"));
    assert_eq!(watch.line().await, "\tdeleted studio/wheel.md");

    cluster.cli(&["token", "revoke", "--tenant", &tenant.tenant, "--name", "reader"]).await.ok();
    tenant.write("studio/new.md", "Unseen").await;
    assert_eq!(watch.exit_code().await, Some(1));
}
