//! Recent engrams, backlinks, and the paging that they share with search.

use super::*;

#[tokio::test]
async fn all_three_lists_page_newest_first_to_a_null_cursor() {
    let cluster = start_board(Cluster::builder()).await;
    let client = cluster.anonymous();
    assert_eq!(client.get("/v1/recent").await.json(), json!({"items": [], "next_cursor": null}));
    let root = leave(&client, "root").await;
    let mut replies = Vec::new();
    for n in 0..24 {
        let (link, target) =
            if n % 2 == 0 { ("parent", json!(root)) } else { ("references", json!([root])) };
        replies.insert(0, publish(&client, json!({"content": "reply", link: target})).await);
    }
    let all = [replies.clone(), vec![root.clone()]].concat();
    let backlinks = format!("/v1/engrams/{root}/backlinks?");
    let lists = [("/v1/recent?", &all), ("/v1/search?q=reply&", &replies), (&backlinks, &replies)];

    for (list, expected) in lists {
        assert_eq!(listed(&client, list).await, expected[..20]);
        // Some of these make the last page exactly full.
        for limit in [1, 5, 8, 100] {
            let mut after = String::new();
            for chunk in expected.chunks(limit) {
                let page = client.get(&format!("{list}limit={limit}{after}")).await.ok().json();
                assert_eq!(ids_in(&page), chunk);
                let cursor = chunk.last().filter(|last| Some(*last) != expected.last());
                assert_eq!(page["next_cursor"], json!(cursor));
                after = format!("&after={}", chunk.last().unwrap());
            }
        }
    }
}

#[tokio::test]
async fn an_item_is_an_id_a_time_and_a_url_and_on_request_its_content() {
    let (client, word) = (visitor().await, unique_word());
    let root = leave(&client, "root").await;
    let id = publish(&client, json!({"content": word, "parent": root})).await;
    let backlinks = format!("/v1/engrams/{root}/backlinks?");
    for list in ["/v1/recent?", &format!("/v1/search?q={word}&"), &backlinks] {
        let plain = client.get(list).await.ok();
        assert_unlisted(&plain);
        assert_eq!(keys_of(&plain.json()), ["items", "next_cursor"]);
        assert_eq!(keys_of(&plain.json()["items"][0]), ["created_at", "id", "url"]);

        let item = &client.get(&format!("{list}include=content")).await.json()["items"][0];
        let engram = client.get(item["url"].as_str().unwrap()).await.ok().json();
        for key in ["id", "created_at", "content"] {
            assert_eq!(item[key], engram[key]);
        }
    }
    assert_eq!(listed(&client, &backlinks).await, [id]);
}

#[tokio::test]
async fn each_page_is_read_anew() {
    let cluster = Cluster::shared().await;
    let (client, word) = (cluster.anonymous(), unique_word());
    let [a, b, c] =
        [leave(&client, &word).await, leave(&client, &word).await, leave(&client, &word).await];
    assert_eq!(listed(&client, &format!("/v1/search?q={word}&limit=1")).await, [c.as_str()]);

    let d = leave(&client, &word).await;
    moderate(cluster, &b, &["quarantined", "--reason", "spam"]).await;
    for cursor in [&c, &b] {
        assert_eq!(
            listed(&client, &format!("/v1/search?q={word}&after={cursor}")).await,
            [a.as_str()]
        );
    }
    assert_eq!(found(&client, &word).await, [d, c, a]);
    assert!(listed(&client, &format!("/v1/search?q={word}&after={UNKNOWN_ID}")).await.is_empty());
}

#[tokio::test]
async fn malformed_paging_is_400() {
    let client = visitor().await;
    let backlinks = format!("/v1/engrams/{}/backlinks?", leave(&client, "root").await);
    let limits = ["limit=0", "limit=101", "limit=-1", "limit=x", "limit=", "limit=1&limit=2"];
    for list in ["/v1/recent?", "/v1/search?q=x&", &backlinks] {
        for paging in limits.iter().chain(&["after=x", "after=", "include=all"]) {
            refused(client.get(&format!("{list}{paging}")).await, 400);
        }
    }
}

#[tokio::test]
async fn a_list_is_shed_if_its_text_could_outgrow_the_memory_of_the_board() {
    let gateway = Cluster::shared().await.extra(Service::Gateway);
    gateway.set_env("COMMONPLACE_MAX_BYTES_IN_FLIGHT", "2MiB");
    gateway.start().await;
    sees(&gateway, "engram", true).await;
    let client = Client::new(gateway.url());
    refused(client.get("/v1/recent?limit=100&include=content").await, 503);
    client.get("/v1/recent?limit=100").await.expect(200);
    client.get("/v1/recent?limit=1&include=content").await.expect(200);
}
