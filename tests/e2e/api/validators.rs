//! Entity tags, compression and conditional reads, as RFC 9110 has them.

use reqwest::Method;

use super::*;

#[tokio::test]
async fn a_304_has_the_tag_and_vary_of_its_200_whichever_tag_was_held() {
    let shop = shop().await;
    let snapshot = shop.get("/v1/snapshot").await.ok().json()["snapshot"].take();
    let snapshot = snapshot.as_str().unwrap();
    for (path, plain) in [
        ("/v1/manifest", format!("\"{snapshot}\"")),
        ("/v1/manifest?bundle=ops", format!("\"{snapshot}:ops\"")),
    ] {
        let weak = format!("W/{plain}");
        for (accepted, tag) in [("identity", &plain), ("gzip;q=0", &plain), ("br, gzip", &weak)] {
            for method in [Method::GET, Method::HEAD] {
                let ask = || shop.request(method.clone(), path).header("accept-encoding", accepted);
                let whole = ask().await.expect(200);
                assert_eq!(
                    [&whole.header("etag"), &whole.header("vary")],
                    [tag, "accept-encoding"]
                );
                assert_eq!(whole.headers.contains_key("content-encoding"), *tag == weak);
                for held in [&plain, &weak] {
                    let same = ask().header("if-none-match", held).await.expect(304);
                    for name in ["etag", "vary", "cache-control"] {
                        assert_eq!(same.header(name), whole.header(name));
                    }
                    for name in ["content-encoding", "content-length", "transfer-encoding"] {
                        assert_eq!(same.headers.get(name), None, "{name} of {method} {accepted}");
                    }
                }
            }
        }
    }
}

#[tokio::test]
async fn every_listing_varies_by_encoding_however_short_it_is() {
    let empty = tenant().await;
    for path in ["/v1/manifest", "/v1/source", "/v1/export", "/v1/import"] {
        let plain = empty.get(path).await.ok();
        let packed = empty.get(path).header("accept-encoding", "gzip").await.ok();
        assert_eq!([plain.header("vary"), packed.header("vary")], ["accept-encoding"; 2]);
        let unpacked = std::io::read_to_string(flate2::read::GzDecoder::new(&packed.body[..]));
        assert_eq!(unpacked.unwrap(), plain.text());
    }
}

#[tokio::test]
async fn a_document_keeps_its_strong_tag_for_a_client_that_accepts_gzip() {
    let (shop, path) = (shop().await, "/v1/source/sales/orders.md");
    let read = shop.get(path).header("accept-encoding", "gzip").await.ok();
    assert_eq!(read.text(), ORDERS);
    let tag = read.header("etag");
    let same = shop.request(Method::HEAD, path).header("if-none-match", &tag).await.expect(304);
    assert_eq!((same.header("etag"), same.headers.get("content-length")), (tag.clone(), None));
    let written = shop.put(path, "abc").header("if-match", tag).await.expect(204);
    assert_eq!(written.header("etag"), format!("\"{HASH_OF_ABC}\""));
}

#[tokio::test]
async fn if_match_on_a_read_compares_strongly_and_comes_before_if_none_match() {
    let shop = shop().await;
    for path in ["/v1/manifest", "/v1/source/sales/orders.md"] {
        let tag = shop.get(path).await.ok().header("etag");
        for wanted in [tag.clone(), format!("\"other\", {tag}"), "*".into()] {
            shop.get(path).header("if-match", wanted).await.expect(200);
        }
        for wanted in ["\"other\"".into(), format!("W/{tag}")] {
            let read = shop.get(path).header("if-match", wanted).header("if-none-match", &tag);
            assert_refused(read.await, 412, "If-Match");
        }
    }
}
