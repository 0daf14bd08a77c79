//! Undoing one revision.

use std::collections::BTreeSet;

use super::*;

#[tokio::test]
async fn reverting_the_last_revision_gives_the_documents_of_its_parent() {
    let (caller, rng) = (tenant().await, &mut StdRng::seed_from_u64(1));
    for step in 0..50 {
        let before = export(&caller).await;
        let revision = random_commit(&caller, rng, &format!("line {step}")).await;
        let after = export(&caller).await;
        let undone = revert(&caller, &revision).await.ok().header("x-revision");
        assert_eq!(export(&caller).await, before);
        if after != before {
            revert(&caller, &undone).await.ok();
            assert_eq!(export(&caller).await, after);
        }
    }
    let verify = Cluster::shared().await.cli(&["verify", "--tenant", &caller.tenant]);
    assert!(verify.await.ok().contains(": ok"));
}

/// Every line is written once, so the set of them says what a change added and what it took away.
fn lines(documents: &Documents) -> BTreeSet<String> {
    documents
        .values()
        .flat_map(|text| text.lines())
        .filter(|it| it.starts_with("line"))
        .map(String::from)
        .collect()
}

#[tokio::test]
async fn a_revert_takes_back_its_own_revision_and_never_a_later_change() {
    let (caller, rng) = (tenant().await, &mut StdRng::seed_from_u64(2));
    let (mut log, mut undone, mut refused) = (Vec::new(), 0, 0);
    for step in 0..100 {
        let before = lines(&export(&caller).await);
        let revision = random_commit(&caller, rng, &format!("line {step}")).await;
        let present = export(&caller).await;
        let after = lines(&present);
        log.push((revision, &after - &before, &before - &after));
        if step % 2 == 0 {
            continue;
        }
        let (revision, added, removed) =
            log.remove(rng.random_range(log.len().saturating_sub(10)..log.len() - 1));
        let (head, answer) = (caller.revision().await, revert(&caller, &revision).await);
        if answer.status == 409 {
            assert_eq!((caller.revision().await, export(&caller).await), (head, present));
            refused += 1;
        } else {
            answer.ok();
            assert_eq!(lines(&export(&caller).await), &(&after - &added) | &removed, "step {step}");
            undone += 1;
        }
    }
    assert!(undone >= 20 && refused >= 3, "{undone} undone, {refused} refused");
}

#[tokio::test]
async fn an_append_is_undone_among_later_ones_across_a_move_and_only_once() {
    let caller = tenant().await;
    let mut revisions = Vec::new();
    for line in ["- one", "- two", "- three", "- four"] {
        let append = json!({"edits": [{"append": line, "section": "Log"}], "create": true});
        revisions.push(commit(&caller, change("edit", "a/log.md", append)).await);
    }
    move_to(&caller, "a/log.md", "b/diary.md").await;
    let done = revert(&caller, &revisions[1]).await.ok().json();
    assert_eq!(caller.read("b/diary.md").await, "## Log\n- one\n- three\n- four");
    assert_eq!(address(&done["documents"][0]), "b/diary.md");

    let done = revert(&caller, &revisions[3]).await.ok().json();
    assert_eq!(caller.read("b/diary.md").await, "## Log\n- one\n- three");
    let again = revert(&caller, &revisions[3]).await.ok().json();
    assert_eq!((&again["documents"], &again["revision"]), (&json!([]), &done["revision"]));
    let refusal = revert(&caller, &revisions[0]).await.expect(409).json();
    assert_eq!(address(&refusal["conflicts"][0]), "b/diary.md");
}

#[tokio::test]
async fn a_move_is_undone_with_the_edits_and_links_that_came_after_it() {
    let caller = tenant().await;
    caller
        .transact([create("a/kiln.md", "Hot.\n"), create("a/old.md", "[k](kiln.md)\n")])
        .await
        .ok();
    let moved = move_to(&caller, "a/kiln.md", "a/oven.md").await;
    commit(&caller, edit("a/oven.md", json!({"append": "Very.\n"}))).await;
    commit(&caller, create("a/new.md", "[o](oven.md)\n")).await;
    revert(&caller, &moved).await.ok();
    let expected = [
        ("a/kiln.md", "Hot.\nVery.\n"),
        ("a/new.md", "[o](kiln.md)\n"),
        ("a/old.md", "[k](kiln.md)\n"),
    ];
    assert_eq!(export(&caller).await, expected.map(|(at, text)| (at.into(), text.into())).into());
}

#[tokio::test]
async fn one_document_can_be_undone_where_an_overlap_in_another_stops_the_whole() {
    let caller = tenant().await;
    caller.transact([create("a/one.md", "1\n"), create("b/two.md", "2\n")]).await.ok();
    let both = [
        edit("a/one.md", json!({"old": "1", "new": "10"})),
        edit("b/two.md", json!({"old": "2", "new": "20"})),
    ];
    let revision = caller.transact(both).await.ok().header("x-revision");
    commit(&caller, edit("b/two.md", json!({"old": "20", "new": "200"}))).await;
    revert(&caller, &revision).await.expect(409);
    assert_eq!(caller.read("a/one.md").await, "10\n");

    let only = |path| json!({"revision": revision, "bundle": "a", "path": path});
    caller.post("/v1/revert", only("other.md")).await.expect(400);
    let cluster = Cluster::shared().await;
    for options in [&["--scope", "read"][..], &["--scope", "write", "--bundle", "b"]] {
        cluster
            .caller(&caller.tenant, options)
            .await
            .post("/v1/revert", only("one.md"))
            .await
            .expect(403);
    }
    caller.post("/v1/revert", only("one.md")).await.ok();
    assert_eq!(export(&caller).await.into_values().collect::<Vec<_>>(), ["1\n", "200\n"]);
}

#[tokio::test]
async fn a_revert_brings_back_no_redacted_text() {
    let caller = tenant().await;
    commit(&caller, create("a/keys.md", "hunter2\n")).await;
    let mended = commit(&caller, edit("a/keys.md", json!({"old": "hunter2", "new": "gone"}))).await;
    caller.post("/v1/redact", json!({"containing": "hunter2"})).await.ok();
    // The same bytes are stored again, but stay erased for the revisions before the redaction.
    commit(&caller, create("a/other.md", "hunter2\n")).await;
    for _ in 0..2 {
        assert!(revert(&caller, &mended).await.expect(409).text().contains("redacted"));
        commit(&caller, edit("a/keys.md", json!({"append": "more\n"}))).await;
    }
    revert(&caller, &"1".repeat(64)).await.expect(409);
}

#[tokio::test]
async fn a_revert_knows_a_document_from_another_that_took_its_path() {
    let caller = tenant().await;
    let created = commit(&caller, create("a/one.md", "keep\nprivate\n")).await;
    let shortened = commit(&caller, edit("a/one.md", json!({"old": "private\n", "new": ""}))).await;
    caller.remove("a/one.md").await;
    let deleted = caller.revision().await;
    commit(&caller, create("a/two.md", "unrelated\n")).await;
    move_to(&caller, "a/two.md", "a/one.md").await;
    for revision in [&shortened, &deleted] {
        revert(&caller, revision).await.expect(409);
    }
    assert_eq!(revert(&caller, &created).await.ok().json()["documents"], json!([]));

    // It is the same document again after its deletion is undone, a move, and a restore that moves it back.
    caller.remove("a/one.md").await;
    let back = revert(&caller, &deleted).await.ok().header("x-revision");
    let head = move_to(&caller, "a/one.md", "a/three.md").await;
    assert_eq!(revert(&caller, &deleted).await.ok().json()["documents"], json!([]));
    caller.post("/v1/restore", json!({"revision": back, "expectedRevision": head})).await.ok();
    revert(&caller, &shortened).await.ok();
    revert(&caller, &created).await.ok();
    assert_eq!(export(&caller).await, Documents::new());
}

#[tokio::test]
async fn links_keep_their_targets_across_the_moves_before_and_after_a_revert() {
    let caller = tenant().await;
    let documents = [
        ("a/x/t.md", ""),
        ("a/y/t.md", ""),
        ("a/x/m.md", "M\n"),
        ("a/x/gone.md", "[t](t.md)\n"),
        ("a/x/cut.md", "[t](t.md)\n"),
    ];
    caller.transact(documents.map(|(at, text)| create(at, text))).await.ok();
    let moved = move_to(&caller, "a/x/m.md", "a/y/m.md").await;
    commit(&caller, edit("a/y/m.md", json!({"append": "[t](t.md)\n"}))).await;
    revert(&caller, &moved).await.ok();
    assert_eq!(caller.read("a/x/m.md").await, "M\n[t](../y/t.md)\n");

    let delete =
        change("delete", "a/x/gone.md", json!({"replaces": caller.hash("a/x/gone.md").await}));
    let cut = edit("a/x/cut.md", json!({"old": "[t](t.md)\n", "new": ""}));
    let revision = caller.transact([delete, cut]).await.ok().header("x-revision");
    move_to(&caller, "a/x/t.md", "a/x/u.md").await;
    move_to(&caller, "a/x/cut.md", "a/cut.md").await;
    revert(&caller, &revision).await.ok();
    assert_eq!(
        [caller.read("a/x/gone.md").await, caller.read("a/cut.md").await],
        ["[t](u.md)\n", "[t](x/u.md)\n"]
    );
}
