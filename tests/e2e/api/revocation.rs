//! A token that ends while its answer is being read.

use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::sleep;

use super::*;

/// Reads at most a megabyte a second. It gives how much arrived, and whether that was all.
async fn read_slowly(mut response: reqwest::Response) -> (usize, bool) {
    let mut bytes = 0;
    loop {
        match response.chunk().await {
            Ok(Some(chunk)) => {
                bytes += chunk.len();
                sleep(Duration::from_micros(chunk.len() as u64)).await;
            }
            end => return (bytes, end.is_ok()),
        }
    }
}

#[tokio::test]
async fn revoking_a_token_breaks_the_long_answers_that_it_is_reading_and_no_other() {
    let (cluster, owner) = (Cluster::shared().await, tenant().await);
    owner.write("notes/long.md", &"A line of text.\n".repeat(1 << 19)).await;
    // A row holds its bundle's name and its id, so long names make a long manifest cheaply.
    let (bundle, name) = ("b".repeat(200), vec!["n".repeat(200); 4].join("/"));
    for batch in 0..7 {
        let note = |index| create(&format!("{bundle}/{name}{batch}-{index}.md"), "Text");
        owner.transact((0..1000).map(note)).await.ok();
    }
    let reader = colleague(&owner, &["--name", "leaving"]).await;
    let mut reads = Vec::new();
    let paths = ["/v1/export", "/v1/source", "/v1/source/notes/long.md", "/v1/manifest"];
    let requests = paths.map(|path| reader.get(path)).into_iter();
    for request in requests.chain([reader.post("/v1/get", json!({"ids": ["long"]}))]) {
        reads.push(request.stream().await.error_for_status().unwrap());
    }
    let staying = owner.get("/v1/source/notes/long.md").stream().await;
    assert_eq!(staying.content_length(), Some(8 << 20));

    cluster.cli(&["token", "revoke", "--tenant", &owner.tenant, "--name", "leaving"]).await.ok();
    let (cut, whole) =
        tokio::join!(join_all(reads.into_iter().map(read_slowly)), read_slowly(staying));
    assert!(cut.iter().all(|(_, is_whole)| !is_whole), "{cut:?}");
    assert_eq!(whole, (8 << 20, true));
}
