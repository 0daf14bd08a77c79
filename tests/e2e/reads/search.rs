use super::*;

#[tokio::test]
async fn search_gives_direct_rows_with_pos_and_then_linked_rows() {
    let client = sales().await;
    let reply =
        client.post("/v1/search", json!({"q": "cent\tamount\n", "bundle": "sales"})).await.ok();
    let expected = "# bundles: ops sales\n# bundle: sales\n# query: cent amount\n# hits: 1 direct, 2 linked\n\
        id\tbundle\tkind\tstatus\tgrain\tsummary\tlinks\tpos\n\
        invoices\tsales\tbigquery_table\tdraft\tinvoice_id\tOne row per invoice.\tpayers refunds\t0\n\
        payers\tsales\t-\tstale\t-\tpayers\t-\t-\n\
        refunds\tsales\t-\t-\t-\tMoney given back.\t-\t-\n";
    assert_eq!(reply.text(), format!("# tenant: {}\n{expected}", client.tenant));
    assert_eq!(reply.header("content-type"), "text/tab-separated-values; charset=utf-8");

    let cases = [
        (json!({"q": "cents", "expand": false}), &["invoices"][..]),
        (json!({"q": "cents", "k": 1}), &["invoices", "payers"]),
        (json!({"q": "refunds", "expand": false}), &["refunds", "invoices"]),
        (json!({"q": "cents", "bundle": "nope"}), &[]),
        (json!({"q": "?!"}), &[]),
        (json!({"q": "page cents", "filter": {"kind": "Runbook"}}), &["oncall"]),
        (
            json!({"q": "page cents", "filter": {"tags": ["billing"], "status": "draft"}}),
            &["invoices"],
        ),
        (json!({"q": "page cents", "filter": {"path": "tables/"}}), &["invoices", "refunds"]),
    ];
    for (request, expected) in cases {
        assert_eq!(found(&client, request.clone()).await, expected, "{request}");
    }
}

#[tokio::test]
async fn a_get_from_pos_holds_the_words() {
    let filler = "窑炉 and pots. ".repeat(30_000);
    let client = tenant_with(&[("a/long.md", &format!("{filler}A Celadon glaze. {filler}"))]).await;
    let table = client.post("/v1/search", json!({"q": "glazed celadon"})).await.ok().text();
    let pos: u32 = rows(&table)[0].rsplit('\t').next().unwrap().parse().unwrap();
    let answer =
        client.post("/v1/get", json!({"ids": ["long"], "offset": pos, "limit": 2000})).await.json();
    let (before, after) =
        answer["long"]["text"].as_str().unwrap().split_once("Celadon glaze").unwrap();
    assert_eq!((before.chars().count(), after.chars().count()), (993, 994));
}

#[tokio::test]
async fn context_gives_passages_that_get_accepts() {
    let client = sales().await;
    let snapshot = &client.get("/v1/snapshot").await.json()["snapshot"];
    let answer =
        client.post("/v1/context", json!({"q": "What unit are the amounts in?"})).await.ok().json();
    let text = "## Notes\n\nAmounts are in cents.";
    let passage = json!({"id": "invoices", "section": "notes", "status": "draft", "start": 77, "end": 108, "total": 128, "text": text});
    assert_eq!(answer, json!({"snapshot": snapshot, "passages": [passage]}));
    let slice = client
        .post("/v1/get", json!({"ids": ["invoices"], "offset": 77, "limit": 31}))
        .await
        .json();
    assert_eq!(slice["invoices"]["text"], text);

    let passage = json!({"id": "oncall", "section": "body", "start": 0, "end": 12, "total": 12, "text": "Who to page."});
    for narrowed in [
        json!({"q": "page cents", "bundle": "ops"}),
        json!({"q": "page cents", "filter": {"kind": "runbook"}}),
    ] {
        assert_eq!(
            client.post("/v1/context", narrowed).await.ok().json()["passages"],
            json!([passage])
        );
    }
}

#[tokio::test]
async fn a_refusal_names_the_field() {
    let client = Cluster::shared().await.tenant().await;
    let cases = [
        ("search", json!({"q": ""}), 400, "q "),
        ("search", json!({"q": "a", "k": 0}), 400, "k "),
        ("search", json!({"q": "a", "k": 1001}), 400, "k "),
        ("search", json!({"q": "a", "k": 1000}), 200, ""),
        ("search", json!({"q": "a".repeat(8193)}), 413, "8 KiB"),
        ("context", json!({"q": ""}), 400, "q "),
        ("context", json!({"q": "a", "budget": 99}), 400, "budget"),
        ("context", json!({"q": "a", "budget": 200_001}), 400, "budget"),
        ("context", json!({"q": "a".repeat(8192), "budget": 200_000}), 200, ""),
    ];
    for (route, request, status, named) in cases {
        let text = client.post(&format!("/v1/{route}"), request).await.expect(status).text();
        assert!(text.contains(named), "{text}");
    }
}

#[tokio::test]
async fn a_write_is_in_the_next_search_and_a_delete_leaves_no_trace() {
    let client = tenant_with(&[("a/stays.md", "A kiln, and [[rare]].")]).await;
    assert_eq!(found(&client, json!({"q": "kiln"})).await, ["stays"]);
    create(&client, &[("a/rare.md", "porcelain")]).await;
    assert_eq!(found(&client, json!({"q": "porcelain"})).await, ["rare"]);
    assert_eq!(found(&client, json!({"q": "kiln"})).await, ["stays", "rare"]);
    client.remove("a/rare.md").await;
    assert!(found(&client, json!({"q": "porcelain"})).await.is_empty());
    assert_eq!(
        rows(&client.get("/v1/manifest").await.text()),
        ["stays\ta\t-\t-\t-\tA kiln, and rare.\t-"]
    );
}

#[tokio::test]
async fn hits_links_and_statistics_are_each_tenants_own() {
    // Which of the two words is the rarer differs between the tenants.
    let first =
        tenant_with(&[("a/kiln.md", "clay [[z]]"), ("a/y.md", "glaze"), ("a/z.md", "glaze")]).await;
    let second =
        tenant_with(&[("a/kiln.md", "clay [[z]]"), ("a/x.md", "clay"), ("a/y.md", "glaze")]).await;
    assert_eq!(found(&first, json!({"q": "clay glaze", "k": 1})).await, ["kiln", "z"]);
    assert_eq!(found(&second, json!({"q": "clay glaze", "k": 1})).await, ["y"]);
    assert_eq!(found(&second, json!({"q": "kiln"})).await, ["kiln"]);
    first.post(&format!("/v1/{}/search", second.tenant), json!({"q": "kiln"})).await.expect(403);
}
