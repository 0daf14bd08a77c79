use commonplace_harness::{Service, without_stamps};
use commonplace_proto::v1::{SearchFormat, SearchRequest};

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
async fn search_gives_json_only_to_a_client_that_prefers_it() {
    let client = sales().await;
    let search =
        |accept| client.post("/v1/search", json!({"q": "cents", "k": 1})).header("accept", accept);
    let reply = search("application/json").await.ok();
    assert_eq!(
        (reply.header("vary"), reply.header("x-revision")),
        ("accept".into(), client.revision().await)
    );
    let mut hits = reply.json()["hits"].take();
    let score = hits[0]["score"].take().as_f64().unwrap();
    assert!(0.0 < score && score < 1.0, "{score}");
    let expected = json!([
        {"id": "invoices", "bundle": "sales", "path": "tables/invoices.md", "score": null, "linked": false,
         "pos": 0, "title": "invoices", "kind": "bigquery_table", "status": "draft", "grain": "invoice_id",
         "summary": "One row per invoice.", "links": ["payers", "refunds"]},
        {"id": "payers", "bundle": "sales", "path": "payers.md", "score": 0.0, "linked": true,
         "pos": null, "title": "payers", "kind": null, "status": "stale", "grain": null,
         "summary": "payers", "links": []},
    ]);
    assert_eq!(without_stamps(hits), expected);

    // The second is what axios sends unasked.
    for accept in ["*/*", "application/json, text/plain, */*", "text/*, application/json;q=0.5"] {
        assert_eq!(rows(&search(accept).await.ok().text()).len(), 2, "{accept}");
    }
}

#[tokio::test]
async fn grpc_gives_hits_with_bundle_path_and_score_and_the_table_unless_told_otherwise() {
    let client = sales().await;
    let mut grpc = Cluster::shared().await.replica(Service::Search, 0).search_client(&client.token);
    let table =
        client.post("/v1/search", json!({"q": "refunds", "expand": false})).await.ok().text();
    for (format, has_table, has_hits) in [
        (SearchFormat::Unspecified, true, true),
        (SearchFormat::Table, true, false),
        (SearchFormat::Hits, false, true),
    ] {
        let request = SearchRequest {
            q: "refunds".into(),
            expand: Some(false),
            format: format.into(),
            ..Default::default()
        };
        let found = grpc.search(request).await.unwrap().into_inner();
        assert_eq!(found.table, if has_table { &table } else { "" });
        let hits: Vec<_> =
            found.hits.iter().map(|hit| (&*hit.bundle, &*hit.path, hit.score == 1.0)).collect();
        let expected =
            [("sales", "tables/refunds.md", true), ("sales", "tables/invoices.md", false)];
        assert_eq!(hits, if has_hits { &expected[..] } else { &[] });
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
    assert_eq!(answer["snapshot"], *snapshot);
    assert_eq!(without_stamps(answer["passages"].clone()), json!([passage]));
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
            without_stamps(
                client.post("/v1/context", narrowed).await.ok().json()["passages"].take()
            ),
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
