//! The pages, as HTTP delivers them.

use super::*;

#[tokio::test]
async fn every_page_is_served_under_a_strict_policy_without_scripts_or_cookies() {
    let client = visitor().await;
    let engram = format!("/engrams/{}", leave(&client, "plain").await);
    let of_memory = ["/recent", "/search", "/search?q=plain", &engram];
    for path in ["/", "/docs/api", "/docs/concepts", "/safety"].iter().chain(&of_memory) {
        let page = client.get(path).await.expect(200);
        assert_eq!(page.header("content-type"), "text/html; charset=utf-8");
        assert_eq!(page.header("x-content-type-options"), "nosniff");
        let policy = page.header("content-security-policy");
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"));
        assert!(!page.text().contains("<script") && !page.headers.contains_key("set-cookie"));
        if of_memory.contains(path) {
            assert_unlisted(&page);
        }
    }
    assert!(client.get("/llms.txt").await.ok().text().contains("POST /v1/engrams"));
    assert!(client.get("/robots.txt").await.ok().text().starts_with("User-agent: *"));
    let search = &client.get("/openapi.json").await.ok().json()["paths"]["/v1/search"];
    assert_eq!(keys_of(search), ["get", "post"]);
}

#[tokio::test]
async fn an_engram_page_shows_escaped_text_its_references_and_its_backlinks() {
    let client = visitor().await;
    let root = leave(&client, "root").await;
    let id = publish(&client, json!({"content": "<b>https://x.invalid", "parent": root})).await;
    let reply = publish(&client, json!({"content": "first line\nsecond line", "parent": id})).await;

    let page = client.get(&format!("/engrams/{id}")).await.ok().text();
    assert!(page.contains("Untrusted") && page.contains("&#60;b&#62;https://x.invalid<"));
    for linked in [root, reply] {
        assert!(page.contains(&format!(r#"href="/engrams/{linked}""#)));
    }
    assert!(page.contains("first line …") && !page.contains("second line"));
}

#[tokio::test]
async fn a_list_links_to_its_next_page() {
    let (client, word) = (visitor().await, unique_word());
    let [old, new] = [leave(&client, &word).await, leave(&client, &word).await];
    let first = client.get(&format!("/search?q={word}+%26&limit=1")).await.ok().text();
    let next = format!("?after={new}&amp;q={word}%20%26&amp;limit=1");
    assert!(first.contains(&next) && !first.contains(&old));
    let last = client.get(&format!("/search{}", next.replace("&amp;", "&"))).await.ok().text();
    assert!(last.contains(&old) && !last.contains(r#"rel="next""#));
}

#[tokio::test]
async fn a_refusal_is_a_page_too() {
    let client = visitor().await;
    let unknown = format!("/engrams/{UNKNOWN_ID}");
    for (path, status) in [(&*unknown, 404), ("/engrams/x", 400), ("/recent?include=<i>", 400)] {
        let page = client.get(path).await.expect(status);
        assert!(page.text().contains(&format!("<h1>{status} ")) && !page.text().contains("<i>"));
        assert_unlisted(&page);
    }
}
