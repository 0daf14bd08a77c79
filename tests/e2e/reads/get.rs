use super::*;

async fn get(client: &Client, request: Value) -> Value {
    client.post("/v1/get", request).await.ok().json()
}

#[tokio::test]
async fn get_is_keyed_by_what_was_sent_and_leaves_out_the_unknown() {
    let client = sales().await;
    let slice = json!({"text": "Who to page.", "start": 0, "end": 12, "total": 12});
    let answer = get(&client, json!({"ids": ["oncall", "nothing", "ops/oncall.md"]})).await;
    assert_eq!(answer, json!({"oncall": slice, "ops/oncall.md": slice}));

    let schema = "# Schema\n\nThe key is invoice_id.\n\n## Notes\n\nAmounts are in cents.\n\n";
    let answer = get(&client, json!({"ids": ["invoices", "oncall"], "section": "Schema"})).await;
    assert_eq!(answer, json!({"invoices": {"text": schema, "start": 0, "end": 67, "total": 67}}));
    let answer =
        get(&client, json!({"ids": ["invoices"], "section": "notes", "offset": 10, "limit": 7}))
            .await;
    assert_eq!(answer["invoices"], json!({"text": "Amounts", "start": 10, "end": 17, "total": 33}));
}

#[tokio::test]
async fn offsets_count_characters_and_clamp() {
    let client = tenant_with(&[("a/pot.md", "ab🏺cd")]).await;
    for (offset, limit, text) in
        [(0, 3, "ab🏺"), (2, 1, "🏺"), (3, 99, "cd"), (-4, 1, "a"), (99, 1, ""), (1, 0, "")]
    {
        let answer = get(&client, json!({"ids": ["pot"], "offset": offset, "limit": limit})).await;
        assert_eq!((&answer["pot"]["text"], &answer["pot"]["total"]), (&json!(text), &json!(5)));
    }
}

#[tokio::test]
async fn find_centres_a_window_on_the_first_match() {
    let table = format!("{}customer_id{}CUSTOMER_ID...", "x".repeat(212), "y".repeat(239));
    let many = "kiln ".repeat(1000);
    let client = tenant_with(&[
        ("a/t.md", &table),
        ("a/city.md", "İstanbul, then Kiln"),
        ("a/many.md", &many),
    ])
    .await;
    let answer = get(
        &client,
        json!({"ids": ["t", "city"], "find": "customer_id", "limit": 120, "offset": 9}),
    )
    .await;
    let hit = json!({"text": table[158..278], "start": 158, "end": 278, "total": 476, "matches": [212, 462], "matchCount": 2});
    let miss =
        json!({"text": "", "start": 0, "end": 0, "total": 19, "matches": [], "matchCount": 0});
    assert_eq!(answer, json!({"t": hit, "city": miss}));

    let answer = get(&client, json!({"ids": ["city", "many"], "find": "kiln"})).await;
    assert_eq!(answer["city"]["matches"], json!([15]));
    assert_eq!(
        (&answer["many"]["matchCount"], &answer["many"]["end"]),
        (&json!(1000), &json!(2000))
    );
    assert_eq!(answer["many"]["matches"].as_array().unwrap().len(), 20);
}

#[tokio::test]
async fn every_id_of_the_manifest_leads_to_its_own_text() {
    let names = [
        "wet clay",
        "wet_clay",
        "wet-clay",
        "wet%20clay",
        ".",
        "%",
        "[[",
        "-",
        "#1",
        "_index",
        "釉薬",
        "x/-",
    ];
    let addresses = names.map(|name| format!("a/{name}.md"));
    let client = tenant_with(&addresses.each_ref().map(|address| (&**address, &**address))).await;
    let manifest = client.get("/v1/manifest").await.text();
    let ids: Vec<_> = rows(&manifest).into_iter().map(id_of).collect();
    let answer = get(&client, json!({"ids": ids})).await;
    let mut texts: Vec<_> = ids.iter().map(|&id| answer[id]["text"].as_str().unwrap()).collect();
    let mut expected: Vec<_> = addresses.iter().collect();
    texts.sort_unstable();
    expected.sort_unstable();
    assert_eq!(texts, expected);
}

#[tokio::test]
async fn an_outline_has_sections_links_and_backlinks() {
    let client = sales().await;
    let hash = client.get("/v1/source/sales/tables/invoices.md").await.header("etag");
    let answer = client
        .post("/v1/outline", json!({"ids": ["invoices", "payers", "nothing"]}))
        .await
        .ok()
        .json();
    let section = |name, heading, level, start, end| json!({"name": name, "heading": heading, "level": level, "start": start, "end": end});
    let expected = json!({
        "bundle": "sales", "path": "tables/invoices.md", "hash": hash.trim_matches('"'), "title": "invoices",
        "tags": ["billing"], "links": ["payers", "refunds"], "backlinks": [],
        "sections": [
            section("body", "", 0, 0, 43), section("schema", "Schema", 1, 43, 110),
            section("notes", "Notes", 2, 77, 110), section("examples", "Examples", 1, 110, 128),
        ],
    });
    assert_eq!(answer["invoices"], expected);
    assert_eq!(
        (&answer["payers"]["backlinks"], answer.get("nothing")),
        (&json!(["invoices"]), None)
    );
}

#[tokio::test]
async fn get_refuses_more_than_1000_ids_or_64_mib() {
    // Three names for each of two documents reach the limit with a third of the text.
    let text = " ".repeat(11 << 20);
    let client = tenant_with(&[("a/x y.md", &text)]).await;
    create(&client, &[("a/z y.md", &text)]).await;
    let names = ["x y", "x%20y", "a/x y.md", "z y", "z%20y", "a/z y.md"];
    assert!(
        client.post("/v1/get", json!({"ids": names})).await.expect(413).text().contains("64 MiB")
    );
    assert_eq!(get(&client, json!({"ids": ["x y"]})).await["x y"]["text"], text);

    for route in ["/v1/get", "/v1/outline"] {
        client.post(route, json!({"ids": vec!["a"; 1000]})).await.ok();
        assert!(
            client
                .post(route, json!({"ids": vec!["a"; 1001]}))
                .await
                .expect(413)
                .text()
                .contains("1,000")
        );
    }
}
