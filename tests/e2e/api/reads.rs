//! The form of reads: their headers, conditions and JSON.

use reqwest::Method;

use super::*;

#[tokio::test]
async fn the_manifest_is_raw_tsv_whose_etag_is_the_snapshot() {
    let shop = shop().await;
    let snapshot = shop.get("/v1/snapshot").await.ok().json();
    assert!(is_digest(&snapshot["snapshot"]));
    let digest = snapshot["snapshot"].as_str().unwrap();
    assert_eq!(
        snapshot,
        json!({"snapshot": digest, "concepts": 3, "revision": shop.revision().await})
    );

    let whole = shop.get("/v1/manifest").await.ok();
    assert_eq!(whole.header("content-type"), "text/tab-separated-values; charset=utf-8");
    assert_eq!(whole.header("etag"), format!("\"{digest}\""));
    assert!(
        whole.text().ends_with("\norders\tsales\ttable\t-\t-\tOne row per order.\tcustomers\n")
    );
    let narrowed = shop.get("/v1/manifest?bundle=ops").await.ok();
    assert_eq!(narrowed.header("etag"), format!("\"{digest}:ops\""));
    assert_eq!(narrowed.text().lines().count(), 4);

    let headers = shop.request(Method::HEAD, "/v1/manifest").await.ok();
    assert_eq!(headers.header("content-length"), whole.body.len().to_string());
}

#[tokio::test]
async fn if_none_match_takes_lists_weak_tags_and_the_wildcard() {
    let shop = shop().await;
    shop.write("a,%20b/note.md", "in a bundle with a comma").await;
    for path in ["/v1/manifest", "/v1/manifest?bundle=a,%20b", "/v1/source/ops/oncall.md"] {
        let tag = shop.get(path).await.ok().header("etag");
        for held in [tag.clone(), format!("W/{tag}"), format!("\"x,y\" , {tag}"), "*".into()] {
            let reply = shop.get(path).header("if-none-match", &held).await.expect(304);
            assert_eq!((reply.header("etag"), reply.body.len()), (tag.clone(), 0));
            assert_eq!(reply.header("x-revision"), shop.revision().await);
        }
        for other in ["\"x\"", "\"*\"", ""] {
            shop.get(path).header("if-none-match", other).await.expect(200);
        }
    }
}

#[tokio::test]
async fn the_etag_follows_the_compiled_content_and_history_the_commits() {
    let shop = shop().await;
    let (tag, first) = (shop.get("/v1/manifest").await.header("etag"), shop.revision().await);
    let check = || shop.get("/v1/manifest").header("if-none-match", &tag);

    shop.write("sales/orders.md", &ORDERS.replacen("type:", "# Ask Ada first.\ntype:", 1)).await;
    check().await.expect(304);
    assert_ne!(shop.revision().await, first);
    shop.write("sales/orders.md", &format!("{ORDERS}More.")).await;
    check().await.expect(200);
    shop.write("sales/orders.md", ORDERS).await;
    check().await.expect(304);
}

#[tokio::test]
async fn long_answers_arrive_whole_and_are_compressed_on_request() {
    let caller = tenant().await;
    let text = format!("{} [gone](gone.md)", "A sentence that fills a summary ".repeat(4));
    for batch in 0..3 {
        let note = |index| create(&format!("notes/{}-{batch}-{index}.md", "n".repeat(100)), &text);
        caller.transact((0..1000).map(note)).await.ok();
    }
    let plain = caller.get("/v1/manifest").await.ok();
    assert_eq!(plain.text().lines().count(), 3003);
    assert_eq!(caller.get("/v1/source").await.ok().json().as_array().unwrap().len(), 3000);
    let synced = caller.post("/v1/sync", json!({})).await.ok().json();
    assert_eq!(synced["diagnostics"].as_array().unwrap().len(), 6000);

    let packed = caller.get("/v1/manifest").header("accept-encoding", "gzip").await.ok();
    assert_eq!(
        (packed.header("content-encoding"), packed.header("vary")),
        ("gzip".into(), "accept-encoding".into())
    );
    assert_eq!(packed.header("etag"), format!("W/{}", plain.header("etag")));
    let unpacked = std::io::read_to_string(flate2::read::GzDecoder::new(&packed.body[..])).unwrap();
    assert!(unpacked == plain.text() && packed.body.len() < plain.body.len() / 4);
}

#[tokio::test]
async fn get_answers_an_object_of_slices_and_leaves_out_what_is_missing() {
    let shop = shop().await;
    let get = async |body| shop.post("/v1/get", body).await.ok().json();
    assert_eq!(
        get(json!({"ids": ["absent", "oncall"]})).await,
        json!({"oncall": {"text": "Who to page.\n", "start": 0, "end": 13, "total": 13}})
    );
    assert_eq!(
        get(json!({"ids": ["oncall", "customers"], "find": "PAGE", "limit": 4})).await,
        json!({
            "oncall": {"text": "page", "start": 7, "end": 11, "total": 13, "matches": [7], "matchCount": 1},
            "customers": {"text": "", "start": 0, "end": 0, "total": 16, "matches": [], "matchCount": 0},
        })
    );
    let schema =
        get(json!({"ids": ["orders", "oncall"], "section": "schema", "offset": 3, "limit": 6}))
            .await;
    assert_eq!((&schema["orders"]["text"], schema.get("oncall")), (&json!("Schema"), None));
}

#[tokio::test]
async fn search_gives_rows_whose_pos_leads_get_to_the_passage() {
    let shop = shop().await;
    let filler = "Nothing to see here. ".repeat(1000);
    let long = format!("{filler}The refund policy, as for [oncall](../ops/oncall.md). {filler}");
    shop.write("sales/long.md", &long).await;

    let found = shop.post("/v1/search", json!({"q": "refund"})).await.ok();
    assert_eq!(found.header("content-type"), "text/tab-separated-values; charset=utf-8");
    let table = found.text();
    let rows: Vec<_> = table.lines().skip_while(|line| !line.starts_with("id\t")).skip(1).collect();
    assert!(
        rows.len() == 2 && rows[1].starts_with("oncall\t") && rows[1].ends_with("\t-"),
        "{table}"
    );
    let pos: u32 = rows[0].rsplit('\t').next().unwrap().parse().unwrap();
    let slice = shop.post("/v1/get", json!({"ids": ["long"], "offset": pos, "limit": 2000})).await;
    assert!(slice.json()["long"]["text"].as_str().unwrap().contains("The refund policy"));

    let direct = shop.post("/v1/search", json!({"q": "refund", "expand": false})).await.text();
    assert!(direct.contains("# hits: 1 direct, 0 linked") && !direct.contains("refund policy"));
    let whole = shop.post("/v1/get", json!({"ids": ["long"]})).await.json();
    assert_eq!(whole["long"]["text"], long, "HTTP never cuts unless asked");
}
