//! What the tools do, and how their refusals lead on.

use commonplace_harness::Service;

use super::*;

fn hash_in(read: &str) -> &str {
    read.lines().find_map(|line| line.strip_prefix("hash: ")).unwrap()
}

#[tokio::test]
async fn the_read_tools_give_what_the_routes_give() {
    let studio = studio().await;
    let manifest = studio.get("/v1/manifest").await.text();
    assert_eq!(call(&studio, "manifest", json!({})).await.unwrap(), manifest);
    let resource = rpc(&studio, "/mcp", "resources/read", json!({"uri": "okf://manifest"})).await;
    assert_eq!(resource.json()["result"]["contents"][0]["text"], manifest);
    let table = studio.post("/v1/search", json!({"q": "cone", "k": 2, "dates": true})).await.text();
    assert_eq!(call(&studio, "search", json!({"query": "cone", "k": 2})).await.unwrap(), table);
    let snapshot = studio.get("/v1/snapshot").await.json();
    assert_eq!(call(&studio, "snapshot", json!({})).await.unwrap(), snapshot["snapshot"]);

    for ids in [json!(["kiln"]), json!("kiln"), json!("[\"kiln\"]")] {
        let section = call(&studio, "get", json!({"ids": ids, "section": "Cones"})).await.unwrap();
        assert_eq!(section, "@@ kiln\n## Cones\n\nFire to cone 6.\n");
    }
    let found = call(&studio, "get", json!({"ids": "kiln", "find": "FIRE", "limit": 4})).await;
    assert_eq!(
        found.unwrap(),
        "@@ kiln [18..22 of 34]\nFire\n[kiln: 1 matched, at offsets [18]]\n"
    );

    studio.write("studio/old.md", "---\nstatus: deprecated\n---\nLead glazes shine.").await;
    let passages = call(&studio, "context", json!({"query": "glazes"})).await.unwrap();
    assert_eq!(undated(&passages), "@@ old #body\nLead glazes shine.\n[old is deprecated]\n");
}

#[tokio::test]
async fn the_snapshot_changes_with_a_body_and_can_be_had_for_a_past_revision() {
    let studio = studio().await;
    let (first, revision) = (call(&studio, "snapshot", json!({})).await, studio.revision().await);
    studio.write("studio/kiln.md", &KILN.replace("cone 6", "cone 7")).await;
    assert_ne!(call(&studio, "snapshot", json!({})).await.unwrap(), first.clone().unwrap());
    assert_eq!(call(&studio, "snapshot", json!({"revision": revision})).await, first);
}

#[tokio::test]
async fn the_snapshot_changes_with_any_frontmatter_value_and_with_a_log() {
    let studio = studio().await;
    let mut seen = std::collections::HashSet::new();
    for (address, text) in [
        ("studio/kiln.md", "---\nowner: lee\n---\nHot."),
        ("studio/kiln.md", "---\nowner: kim\n---\nHot."),
        ("studio/log.md", "---\ntype: Log\n---\n## 2027-01-02\n"),
        ("studio/log.md", "---\ntype: Log\n---\n## 2027-01-02\n\nRelined."),
    ] {
        studio.write(address, text).await;
        assert!(seen.insert(call(&studio, "snapshot", json!({})).await.unwrap()), "{text}");
    }
}

#[tokio::test]
async fn a_model_sees_a_mark_for_an_embedded_image_while_http_stays_exact() {
    let studio = studio().await;
    let note = format!("It cracked. ![](data:image/png;base64,{}) Glued.", "iVB0".repeat(100_000));
    studio.write("studio/lid.md", &note).await;
    let marked = "@@ lid\nIt cracked. ![]([400022 characters of data left out]) Glued.\n";
    assert_eq!(call(&studio, "get", json!({"ids": "lid"})).await.unwrap(), marked);
    let passage = marked.replace("@@ lid", "@@ lid #body");
    assert_eq!(
        undated(&call(&studio, "context", json!({"query": "glued"})).await.unwrap()),
        passage
    );
    assert_eq!(studio.post("/v1/get", json!({"ids": ["lid"]})).await.json()["lid"]["text"], note);
    assert_eq!(studio.read("studio/lid.md").await, note);
}

#[tokio::test]
async fn a_model_is_given_the_frontmatter_that_answers_its_question() {
    let studio = studio().await;
    studio.write("studio/care.md", "---\ndescription: Serviced in March\n---\n").await;
    studio.write("studio/lee.md", "---\ncity: Valdoria\n---\nLee throws bowls.").await;
    for (query, answer) in [
        ("serviced", "@@ care #frontmatter\ndescription: Serviced in March\n"),
        ("Valdoria", "@@ lee #frontmatter\ncity: Valdoria\n"),
    ] {
        assert_mentions(
            &undated(&call(&studio, "context", json!({"query": query})).await.unwrap()),
            &[answer],
        );
    }
}

#[tokio::test]
async fn a_read_an_edit_and_a_write_keep_the_frontmatter() {
    let studio = studio().await;
    let edits = json!([{"old": "cone 6", "new": "cone 10"}]);
    let edited =
        call(&studio, "edit", json!({"bundle": "studio", "path": "kiln.md", "edits": edits}));
    let edited = edited.await.unwrap();
    let read = call(&studio, "read", json!({"id": "kiln"})).await.unwrap();
    let (head, source) = read.split_once("@@ source\n").unwrap();
    assert_eq!(source, KILN.replace("cone 6", "cone 10"));
    assert_mentions(head, &["bundle: studio\npath: kiln.md\n"]);
    assert_mentions(&edited, &[hash_in(head)]);

    let content = format!("{source}See [glaze](glaze.md).\n");
    let write = json!({"bundle": "studio", "path": "kiln.md", "content": content, "replaces": hash_in(head)});
    let written = call(&studio, "write", write).await.unwrap();
    assert_mentions(&written, &["warning: studio/kiln.md line 10: unresolved link \"glaze.md\""]);
    assert_eq!(studio.get("/v1/source/studio/kiln.md").await.text(), content);
}

#[tokio::test]
async fn every_refusal_says_what_to_do_and_changes_nothing() {
    let studio = studio().await;
    let before = studio.get("/v1/source/studio/kiln.md").await;
    let (hash, stale) = (before.header("etag").replace('"', ""), "1".repeat(64));
    let kiln = |mut arguments: Value| {
        arguments["bundle"] = json!("studio");
        arguments.as_object_mut().unwrap().entry("path").or_insert(json!("kiln.md"));
        arguments
    };
    let cases: [(_, _, &[&str]); _] = [
        ("write", kiln(json!({"content": "x"})), &["already exists", &hash, "Call read"]),
        (
            "write",
            kiln(json!({"path": "new.md", "content": "x", "replaces": stale})),
            &["without replaces"],
        ),
        ("write", kiln(json!({"content": "x", "replace": hash})), &["unknown field", "replaces"]),
        ("write", kiln(json!({"path": "oven", "content": "x"})), &[".md", "Correct"]),
        ("edit", kiln(json!({"edits": [{"append": "x", "sectoin": "A"}]})), &["edits.0.sectoin"]),
        (
            "transact",
            json!({"changes": [kiln(json!({"operation": "edit", "edits": [{"append": "x"}], "replace": stale}))]}),
            &["unknown field changes.0.replace"],
        ),
        (
            "transact",
            json!({"changes": [kiln(json!({"operation": "delete", "replaces": hash}))], "expected_revision": stale}),
            &["unknown field expected_revision"],
        ),
        ("delete", kiln(json!({})), &["replaces is required", "read"]),
        (
            "edit",
            kiln(json!({"edits": [{"section": "Glazes", "content": "x"}]})),
            &["cones", "Call read"],
        ),
        ("edit", kiln(json!({"edits": [{"new": "x"}]})), &["{old, new}"]),
        ("read", kiln(json!({"path": "oven.md"})), &["search or manifest"]),
        (
            "get",
            json!({"ids": ["kiln", "oven"], "section": "Glazes"}),
            &["sections: kiln, cones", "concept: oven"],
        ),
        ("manifest", json!({"bundle": "yard"}), &["without bundle"]),
        ("manifest", json!({"offset": 1, "revision": stale}), &["without offset and revision"]),
        ("read", json!({"id": "kiln", "revision": stale}), &["without offset and revision"]),
        ("get", json!({"ids": "kiln", "revision": "newest"}), &["revision must be", "Correct"]),
        ("search", json!({"query": "cone", "k": -1}), &["k must be"]),
        ("restore", json!({"revision": stale, "expectedRevision": stale}), &["Call history"]),
    ];
    for (tool, arguments, advice) in cases {
        assert_mentions(&call(&studio, tool, arguments).await.unwrap_err(), advice);
    }
    assert_eq!(studio.get("/v1/snapshot").await.header("x-revision"), before.header("x-revision"));
}

#[tokio::test]
async fn engram_tools_spend_the_public_budget() {
    let cluster =
        Cluster::builder().env_for(Service::Gateway, "COMMONPLACE_RATE_WRITE", 2).start().await;
    let caller = cluster.tenant().await;
    cluster.anonymous().post("/v1/engrams", json!({"content": "By HTTP."})).await.expect(201);
    call(&caller, "engram_post", json!({"content": "By MCP. ".repeat(200)})).await.unwrap();
    let third = call(&caller, "engram_post", json!({"content": "Too many."})).await.unwrap_err();
    assert_mentions(&third, &["rate limit", "Wait"]);
    let recent = call(&caller, "engram_recent", json!({})).await.unwrap();
    assert_mentions(&recent, &["strangers", "By HTTP.", "…\""]);
}

#[tokio::test]
async fn a_bundle_can_be_named_as_the_manifest_spells_it() {
    let studio = studio().await;
    let place = |bundle, path| json!({"bundle": bundle, "path": path});
    let write = async |bundle, path| {
        let arguments = json!({"bundle": bundle, "path": path, "content": "x"});
        call(&studio, "write", arguments).await.unwrap()
    };
    write("wet clay", "a.md").await;
    assert_mentions(&write("wet%20clay", "b.md").await, &["wet clay/b.md"]);
    assert_mentions(&write("100%25", "c.md").await, &["100%25/c.md"]);
    assert_mentions(&write("100%25", "d.md").await, &["100%25/d.md"]);
    call(&studio, "read", place("wet%20clay", "a.md")).await.unwrap();

    let moved = json!({
        "operation": "move", "bundle": "studio", "path": "kiln.md",
        "replaces": studio.hash("studio/kiln.md").await, "to": place("wet%20clay", "kiln.md"),
    });
    let told = call(&studio, "transact", json!({"changes": [moved]})).await.unwrap();
    assert_mentions(&told, &["wet clay/kiln.md"]);
    let told = call(&studio, "get", json!({"ids": "kiln", "section": "cones", "limit": 9})).await;
    assert_mentions(&told.unwrap(), &["offset 9 and revision ", " in the same section"]);
}
