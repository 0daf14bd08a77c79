//! Clients that are strict about schemas, and models that must send every argument.

use commonplace_harness::change;

use super::*;

async fn tools(caller: &Client) -> Vec<Value> {
    let listed = rpc(caller, "/mcp?tools=database,engrams", "tools/list", json!({})).await.json();
    listed["result"]["tools"].as_array().unwrap().clone()
}

/// The ways in which models fill an argument that they do not use.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Filler {
    Null,
    /// `""`, `0`, `[]` and `{}`.
    Flat,
    /// The same, with lists and objects that hold such values.
    Deep,
}

const FILLERS: [Filler; 3] = [Filler::Null, Filler::Flat, Filler::Deep];

/// `value` with every property of `schema`, at every depth.
fn fill(value: &Value, schema: &Value, filler: Filler) -> Value {
    match (value, schema["type"].as_str().unwrap(), filler) {
        (Value::Null, _, Filler::Null) => Value::Null,
        (Value::Null, "string", _) => json!(""),
        (Value::Null, "integer", _) => json!(0),
        (Value::Null, "boolean", _) => json!(false),
        (Value::Null, "array", Filler::Flat) => json!([]),
        (Value::Null, "object", Filler::Flat) => json!({}),
        (Value::Null, "array", _) => json!([fill(value, &schema["items"], filler)]),
        (Value::Array(items), ..) => {
            items.iter().map(|item| fill(item, &schema["items"], filler)).collect()
        }
        (_, "object", _) => {
            let properties = schema["properties"].as_object().unwrap().iter();
            let filled = properties.map(|(key, it)| (key.clone(), fill(&value[key], it, filler)));
            Value::Object(filled.collect())
        }
        _ => value.clone(),
    }
}

async fn call_filled(
    caller: &Client,
    name: &str,
    arguments: Value,
    filler: Filler,
) -> Result<String, String> {
    let tool = tools(caller).await.into_iter().find(|tool| tool["name"] == name).unwrap();
    call(caller, name, fill(&arguments, &tool["inputSchema"], filler)).await
}

fn edit(edit: Value) -> Value {
    json!({"bundle": "studio", "path": "kiln.md", "edits": [edit]})
}

#[track_caller]
fn assert_complete(schema: &Value) {
    match schema["type"].as_str().expect("each schema has a type") {
        "object" => {
            let properties = schema["properties"].as_object().expect("an object has properties");
            assert!(!properties.is_empty(), "{schema}");
            properties.values().for_each(assert_complete);
        }
        "array" => assert_complete(&schema["items"]),
        _ => {}
    }
}

#[tokio::test]
async fn every_schema_is_complete_and_every_tool_has_its_hints() {
    let tools = tools(&studio().await).await;
    assert_eq!(tools.len(), 21);
    for tool in tools {
        assert_complete(&tool["inputSchema"]);
        let (name, hints) = (tool["name"].as_str().unwrap(), &tool["annotations"]);
        assert_eq!(hints["openWorldHint"], name.starts_with("engram"), "{name}");
        let writes = [
            "remember",
            "write",
            "edit",
            "move",
            "delete",
            "revert",
            "transact",
            "restore",
            "engram_post",
        ];
        assert_eq!(hints["readOnlyHint"], !writes.contains(&name), "{name}");
        if writes.contains(&name) {
            assert_eq!(
                hints["destructiveHint"],
                !["engram_post", "remember"].contains(&name),
                "{name}"
            );
            assert!(hints["idempotentHint"].is_boolean(), "{name}");
        }
    }
}

#[tokio::test]
async fn a_read_with_every_argument_filled_gives_what_it_gives_without() {
    let studio = studio().await;
    let draft = json!({"content": "Strictly tenmoku."});
    let posted = call(&studio, "engram_post", draft.clone()).await.unwrap();
    let id = posted.rsplit(' ').next().unwrap();
    let calls = [
        ("manifest", json!({})),
        ("snapshot", json!({})),
        ("history", json!({})),
        ("search", json!({"query": "cone"})),
        ("context", json!({"query": "cone"})),
        ("search", json!({})),
        ("grep", json!({"pattern": "cone"})),
        ("get", json!({"ids": ["kiln"]})),
        ("read", json!({"id": "kiln"})),
        ("read", json!({"bundle": "studio", "path": "kiln.md"})),
        ("engram_post", draft),
        ("engram_get", json!({"id": id})),
        ("engram_search", json!({"query": "strictly tenmoku"})),
        ("engram_backlinks", json!({"id": id})),
    ];
    for (tool, arguments) in calls {
        let plain = call(&studio, tool, arguments.clone()).await.unwrap();
        for filler in FILLERS {
            let filled = call_filled(&studio, tool, arguments.clone(), filler).await;
            assert_eq!(filled.as_ref(), Ok(&plain), "{tool} with {filler:?}");
        }
    }
    call_filled(&studio, "engram_recent", json!({}), Filler::Deep).await.unwrap();
}

#[tokio::test]
async fn every_write_works_with_every_argument_filled() {
    for filler in FILLERS {
        let studio = studio().await;
        let first = studio.revision().await;
        let send = async |tool, arguments| {
            call_filled(&studio, tool, arguments, filler).await.unwrap();
        };
        for (one, ending) in [
            (json!({"old": "6", "new": "10"}), "Fire to cone 10.\n"),
            (json!({"old": "Fire to ", "new": ""}), "\n\ncone 10.\n"),
            (json!({"append": "Vent.\n"}), "cone 10.\nVent.\n"),
            (json!({"append": "Cool.\n", "section": "Cones"}), "cone 10.\nVent.\nCool.\n"),
            (json!({"section": "Cones", "content": "Six.\n"}), "## Cones\nSix.\n"),
        ] {
            send("edit", edit(one)).await;
            let source = studio.read("studio/kiln.md").await;
            assert!(source.ends_with(ending), "{source:?} with {filler:?}");
        }

        for (path, content) in [("a.md", "a"), ("b.md", "b"), ("c.md", "")] {
            send("write", json!({"bundle": "s", "path": path, "content": content})).await;
            assert_eq!(studio.read(&format!("s/{path}")).await, content);
        }
        let to = json!({"bundle": "s", "path": "moved.md"});
        let changes = [
            change("move", "s/a.md", json!({"replaces": studio.hash("s/a.md").await, "to": to})),
            change("delete", "s/b.md", json!({"replaces": studio.hash("s/b.md").await})),
            change("edit", "s/c.md", json!({"edits": [{"append": "c"}]})),
            change("write", "s/d.md", json!({"content": ""})),
        ];
        send("transact", json!({"changes": changes})).await;
        for (path, content) in [("s/moved.md", "a"), ("s/c.md", "c"), ("s/d.md", "")] {
            assert_eq!(studio.read(path).await, content);
        }
        studio.get("/v1/source/s/b.md").await.expect(404);

        send("remember", json!({"text": "Cones melt."})).await;
        send("move", json!({"path": "moved", "to": "a"})).await;
        send("revert", json!({"revision": studio.revision().await})).await;
        assert_eq!(studio.read("s/moved.md").await, "a");

        let head = studio.revision().await;
        send("restore", json!({"revision": first, "expectedRevision": head})).await;
        assert_eq!(studio.read("studio/kiln.md").await, KILN);
    }
}

#[tokio::test]
async fn empty_arguments_drop_no_precondition_and_delete_nothing() {
    let studio = studio().await;
    let (before, stale) = (studio.revision().await, "1".repeat(64));
    let mut guarded = edit(json!({"append": "x"}));
    guarded["replaces"] = json!(stale);
    let unguarded = change("edit", "studio/kiln.md", json!({"edits": [{"append": "x"}]}));
    let kiln = json!({"bundle": "studio", "path": "kiln.md"});
    let cases = [
        ("edit", guarded, "Call read"),
        ("transact", json!({"changes": [unguarded], "expectedRevision": stale}), "Call history"),
        ("write", kiln.clone(), "already exists"),
        ("delete", kiln, "replaces"),
        ("restore", json!({"revision": before}), "expectedRevision"),
        ("edit", edit(json!({"section": "Cones", "append": ""})), "one line break"),
        ("edit", edit(json!({"old": "Fire", "append": "x"})), "{old, new}"),
        ("edit", edit(json!({"content": "x"})), "{old, new}"),
        ("edit", edit(json!({})), "edits"),
    ];
    for (tool, arguments, advice) in cases {
        let refusal = call_filled(&studio, tool, arguments, Filler::Deep).await.unwrap_err();
        assert_mentions(&refusal, &[advice]);
    }
    for (one, advice) in [
        (json!({"old": "Fire", "new": null}), "{old, new}"),
        (json!({"section": "Cones", "content": "", "apend": ""}), "apend"),
    ] {
        assert_mentions(&call(&studio, "edit", edit(one)).await.unwrap_err(), &[advice]);
    }
    assert_eq!(studio.revision().await, before);

    for (one, expected) in [
        (json!({"section": "Cones", "append": "", "content": null}), KILN),
        (json!({"section": "Cones", "content": "\n", "append": ""}), &KILN[..KILN.len() - 16]),
        (json!({"section": "Cones", "content": "", "old": ""}), &KILN[..KILN.len() - 17]),
    ] {
        call(&studio, "edit", edit(one)).await.unwrap();
        assert_eq!(studio.read("studio/kiln.md").await, expected);
    }
}

#[tokio::test]
async fn read_takes_an_id_beside_its_own_path_and_no_other() {
    let studio = studio().await;
    let read =
        |path| call(&studio, "read", json!({"id": "kiln", "bundle": "studio", "path": path}));
    assert!(read("kiln.md").await.unwrap().ends_with(KILN));
    assert_mentions(&read("wheel.md").await.unwrap_err(), &["either id, or bundle and path"]);
}
