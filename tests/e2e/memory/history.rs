//! Asking history what changed, when, where and by whom.

use super::*;

/// The revisions that `query` selects, read one a page, newest first.
async fn selected(caller: &Client, query: &str) -> Vec<String> {
    let (mut revisions, mut before) = (Vec::new(), Some(String::new()));
    while let Some(cursor) = before {
        let page = caller.get(&format!("/v1/history?limit=1&{query}{cursor}")).await.ok().json();
        revisions
            .extend(page["revisions"].as_array().unwrap().iter().map(|it| text(&it["revision"])));
        before = page["next"].as_str().map(|next| format!("&before={next}"));
    }
    revisions
}

#[tokio::test]
async fn history_is_narrowed_by_time_author_bundle_and_a_document_that_moved() {
    let admin = tenant().await;
    let ci =
        Cluster::shared().await.caller(&admin.tenant, &["--scope", "write", "--name", "ci"]).await;
    let pause = || tokio::time::sleep(std::time::Duration::from_millis(3));
    let mut log = vec![
        commit(&admin, create("a/kiln.md", "1")).await,
        commit(&ci, create("ab/wheel.md", "2")).await,
    ];
    pause().await;
    log.push(move_to(&ci, "a/kiln.md", "b/oven.md").await);
    pause().await;
    log.push(commit(&admin, create("a/kiln.md", "Another document.")).await);
    log.push(commit(&admin, edit("b/oven.md", json!({"append": "3"}))).await);
    let moved = admin.history().await.swap_remove(2);
    let time = text(&moved["created"]);
    for (query, expected) in [
        ("bundle=b&path=oven.md".into(), &[4, 2, 0][..]),
        ("bundle=b&path=oven.md&author=ci".into(), &[2]),
        ("bundle=a".into(), &[3, 2, 0]),
        ("author=ci".into(), &[2, 1]),
        ("author=c".into(), &[]),
        (format!("since={time}"), &[4, 3, 2]),
        (format!("until={time}&bundle=a"), &[2, 0]),
        (format!("since={}", &log[2][..9]), &[4, 3]),
        (format!("revision={}", &log[1][..9]), &[1]),
        ("since=1h".into(), &[4, 3, 2, 1, 0]),
        ("until=365d".into(), &[]),
        ("since=2999-01-01".into(), &[]),
    ] {
        assert_eq!(
            selected(&admin, &query).await,
            Vec::from_iter(expected.iter().map(|&it| log[it].clone())),
            "{query}"
        );
    }

    let listed = admin.get("/v1/source?bundle=a").await.ok().json();
    assert_eq!(Vec::from_iter(listed.as_array().unwrap().iter().map(address)), ["a/kiln.md"]);

    let hash = &moved["changes"][0]["before"];
    let changes = json!([
        {"bundle": "a", "path": "kiln.md", "before": hash, "hash": null},
        {"bundle": "b", "path": "oven.md", "before": null, "hash": hash, "movedFrom": "a/kiln.md"},
    ]);
    assert_eq!((&moved["changes"], &moved["changeCount"]), (&changes, &json!(2)));
    for (query, status) in [
        ("since=soon", 400),
        ("revision=abc", 400),
        ("path=a.md", 400),
        ("revision=0123456789ab", 409),
    ] {
        admin.get(&format!("/v1/history?{query}")).await.expect(status);
    }
    tenant().await.get(&format!("/v1/history?revision={}", &log[0][..12])).await.expect(409);
}

#[tokio::test]
async fn a_prefix_that_two_revisions_share_is_refused_with_both() {
    let caller = tenant().await;
    let log =
        [commit(&caller, create("a/1.md", "")).await, commit(&caller, create("a/2.md", "")).await];
    let collide = sqlx::query(
        "UPDATE revisions SET id = overlay(id PLACING '\\xabcd' FROM 1) WHERE tenant = $1",
    );
    collide.bind(&caller.tenant).execute(&Cluster::shared().await.sql()).await.unwrap();
    let refusal = caller.get("/v1/history?revision=abcd").await.expect(400).text();
    assert!(log.iter().all(|revision| refusal.contains(&revision[4..])), "{refusal}");
}
