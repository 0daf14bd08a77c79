//! Remembering a fact.

use futures_util::future::join_all;

use super::*;

async fn remember(caller: &Client, fact: Value) -> Value {
    caller.post("/v1/remember", fact).await.ok().json()
}

#[tokio::test]
async fn the_same_fact_is_stored_once_however_it_is_typed_and_wherever_it_has_moved() {
    let caller = tenant().await;
    let fact = json!({"text": "The kiln is fired on Tuesdays.", "topic": "It's: the #kiln"});
    let answers = join_all([(); 8].map(|()| remember(&caller, fact.clone()))).await;
    assert_eq!(answers.iter().filter(|it| it["created"] == true).count(), 1);
    assert!(answers.iter().all(|it| it["id"] == answers[0]["id"]));
    let at = address(&answers[0]);
    assert!(
        at.starts_with("memory/it-s-the-kiln/20") && !at.to_lowercase().contains("tuesday"),
        "{at}"
    );
    assert!(caller.read(&at).await.ends_with("Z\n---\nThe kiln is fired on Tuesdays.\n"));
    let listed =
        hits(&caller, "/v1/search", json!({"filter": {"fields": {"topic": fact["topic"]}}})).await;
    assert_eq!((&listed[0]["id"], &listed[0]["kind"]), (&answers[0]["id"], &json!("memory")));
    assert_eq!(caller.post("/v1/sync", json!({})).await.ok().json()["diagnosticCount"], 0);

    let moved = move_to(&caller, &at, "memory/firing.md").await;
    let again =
        remember(&caller, json!({"text": "\u{feff} the kiln  is fired\r\non tuesdays"})).await;
    assert_eq!(
        [&again["id"], &again["created"], &again["revision"]],
        [&json!("firing"), &json!(false), &json!(moved)]
    );

    commit(&caller, edit("memory/firing.md", json!({"old": "Tuesdays", "new": "Fridays"}))).await;
    assert_eq!(remember(&caller, fact).await["created"], true);
}

#[tokio::test]
async fn a_contradiction_is_shown_and_can_then_be_superseded_and_undone() {
    let caller = crate::meaning::shared().await.tenant().await;
    let (old_text, new_text) =
        ("We ship releases every Tuesday.", "Deployments happen on Fridays.");
    remember(&caller, json!({"text": "Our dog has a sore paw."})).await;
    let old = remember(&caller, json!({"text": old_text, "topic": "wet clay"})).await;
    assert_eq!(old["related"], json!([]));
    let new = remember(&caller, json!({"text": new_text})).await;
    let related = new["related"].as_array().unwrap();
    assert_eq!(related.iter().map(|it| text(&it["text"])).collect::<Vec<_>>(), [old_text]);

    let correction = json!({"text": new_text, "supersedes": related[0]["id"]});
    let corrected = remember(&caller, correction.clone()).await;
    assert_eq!(
        [&corrected["id"], &corrected["superseded"], &corrected["related"]],
        [&new["id"], &json!([old["id"]]), &json!([])]
    );
    assert_eq!(remember(&caller, correction).await["revision"], corrected["revision"]);
    move_to(&caller, &address(&old), "archive/first rule.md").await;
    let recalled = caller
        .post("/v1/context", json!({"q": "ship releases Tuesday"}))
        .await
        .ok()
        .json()["passages"]
        .take();
    assert_eq!(
        [&recalled[0]["text"], &recalled[1]["text"], &recalled[1]["supersededBy"][0]],
        [&json!(new_text), &json!(old_text), &new["id"]]
    );
    assert!(
        caller.get("/v1/manifest").await.ok().text().contains("\tarchive\tmemory\tsuperseded\t")
    );

    // Going back to the old fact makes a new note, and undoing that lets the second count again.
    let back = remember(&caller, json!({"text": old_text, "supersedes": [new["id"]]})).await;
    assert_eq!(back["created"], true);
    revert(&caller, &text(&back["revision"])).await.ok();
    assert_eq!(remember(&caller, json!({"text": new_text})).await["id"], new["id"]);
}

#[tokio::test]
async fn a_change_of_letter_case_is_stored_when_it_is_meant_as_a_correction() {
    let caller = tenant().await;
    let old = remember(&caller, json!({"text": "The variable is Kiln_Url.", "topic": "env"})).await;
    let fact = |text| json!({"text": text, "supersedes": old["id"]});
    assert_eq!(
        remember(&caller, fact("The variable is Kiln_Url.")).await["revision"],
        old["revision"]
    );
    let new = remember(&caller, fact("The variable is KILN_URL.")).await;
    assert_eq!(new["superseded"], json!([old["id"]]));
    assert!(address(&new).starts_with("memory/env/"), "it has not kept the topic: {new}");
}

#[tokio::test]
async fn a_confined_token_remembers_in_its_own_bundle_and_bad_input_stores_nothing() {
    let (cluster, admin) = (Cluster::shared().await, tenant().await);
    admin.transact([create("a/x/plan.md", ""), create("a/y/plan.md", "")]).await.ok();
    let confined = cluster.caller(&admin.tenant, &["--scope", "write", "--bundle", "lee"]).await;
    assert_eq!(remember(&confined, json!({"text": "One."})).await["bundle"], "lee");
    let head = admin.revision().await;
    for (fact, status, mention) in [
        (json!({"text": " \n"}), 400, "text"),
        (json!({"text": "x".repeat(16_385)}), 413, "16 KiB"),
        (json!({"text": "Two.", "bundle": "memory"}), 403, "lee"),
        (json!({"text": "Two.", "supersedes": "plan"}), 404, "x/plan, y/plan"),
    ] {
        let refusal = confined.post("/v1/remember", fact).await.expect(status).text();
        assert!(refusal.contains(mention), "{refusal}");
    }
    assert_eq!(admin.revision().await, head);
}

#[tokio::test]
async fn only_an_edit_with_create_starts_a_document() {
    let caller = tenant().await;
    let append = |fields: Value| {
        let mut append = edit("a/log.md", json!({"append": "- one\n"}));
        append.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        caller.transact([append])
    };
    append(json!({})).await.expect(409);
    append(json!({"create": true, "replaces": "1".repeat(64)})).await.expect(409);
    join_all([(); 3].map(|()| async { append(json!({"create": true})).await.ok() })).await;
    assert_eq!(caller.read("a/log.md").await, "- one\n".repeat(3));
    caller
        .transact([change("write", "a/b.md", json!({"content": "", "create": true}))])
        .await
        .expect(400);
}

#[tokio::test]
async fn a_known_fact_gains_a_topic_and_a_predecessor_and_loses_nothing() {
    let caller = tenant().await;
    let edited = "---\r\ntype: memory\r\nsupersedes:\r\n\r\n- not-yet # why\r\n---\r\nOne.";
    let flow = "---\ntype: memory\nsupersedes: [x]\n---\nTwo.";
    caller
        .transact([
            create("memory/one.md", edited),
            create("memory/two.md", flow),
            create("a/old.md", ""),
        ])
        .await
        .ok();
    remember(&caller, json!({"text": "One.", "topic": "staging", "supersedes": "old"})).await;
    for topic in ["prod", "it's", "Prod"] {
        assert_eq!(remember(&caller, json!({"text": "One.", "topic": topic})).await["id"], "one");
    }
    let expected = "---\ntype: memory\nsupersedes:\n- \"../a/old.md\"\n\n- not-yet # why\ntopic: ['staging', 'prod', 'it''s']\n---\nOne.";
    assert_eq!(caller.read("memory/one.md").await, expected.replace('\n', "\r\n"));
    caller.post("/v1/remember", json!({"text": "Two.", "supersedes": "old"})).await.expect(409);
}
