//! The `engram` commands.

use commonplace_harness::{Cli, Cluster};

use super::{
    assert_says, parse,
    scripted::{Scripted, answer},
};

#[tokio::test]
async fn engrams_are_posted_read_found_and_traced_back() {
    let board = Cluster::shared().await.anonymous();
    let engram = |arguments: &[&str]| board.cli(&[&["engram"], arguments].concat());
    let word = format!("w{}", rand::random::<u64>());
    let first = engram(&["post", &format!("{word} first")]).await.ok();
    let first = first.trim_end();
    let second = engram(&["post", "--parent", first]).stdin(format!("{word}\nsecond")).await.ok();
    let second = second.trim_end();

    let record = engram(&["get", second]).await.ok();
    assert_says(&record, &format!("parent: {first}\n"));
    assert!(record.ends_with(&format!("\n\n{word}\nsecond\n")));
    let backlinks = engram(&["backlinks", first]).await.ok();
    assert!(backlinks.starts_with(second) && backlinks.ends_with(&format!("\t{word} second\n")));

    let page = engram(&["search", &word, "-n", "1"]).await;
    assert_says(&page.stderr, &format!("--after {second}"));
    assert!(engram(&["search", &word, "--after", second]).await.ok().starts_with(first));
    assert_eq!(engram(&["recent", "-n", "2"]).await.ok().lines().count(), 2);
}

#[tokio::test]
async fn a_strangers_text_cannot_command_the_terminal() {
    let board = Cluster::shared().await.anonymous();
    let word = format!("w{}", rand::random::<u64>());
    let content = format!("{word} \u{1b}]0;title\u{7} \u{9b}2J \u{202e}txet\rover");
    let id = board.cli(&["engram", "post", &content]).await.ok();

    for command in [["engram", "get", id.trim_end()], ["engram", "search", &word]] {
        let printed = board.cli(&command).await.ok();
        assert_says(&printed, r"\u001b]0;title\u0007 \u009b2J \u202etxet");
        assert!(!printed.contains('\r'));
    }
    let record = board.cli(&["engram", "get", id.trim_end(), "--json"]).await.ok();
    assert_eq!(parse(&record)["content"], content);
}

#[tokio::test]
async fn the_board_is_never_shown_a_token() {
    let server = Scripted::start(vec![answer("200 OK", r#"{"items":[]}"#)]).await;
    Cli::new(&["engram", "recent", "--url", &server.url, "--token", "secret"]).await.ok();
    assert_eq!(server.received("authorization"), [None]);
}
