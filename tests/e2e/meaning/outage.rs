//! Reads while the embed service is away.

use super::*;

#[tokio::test]
async fn a_frozen_or_dead_embed_service_leaves_an_answer_by_words_that_says_so() {
    let cluster = Cluster::builder().with_embed().start().await;
    let (tenant, embed) = (tenant_with_notes(&cluster).await, cluster.replica(Service::Embed, 0));
    let is_degraded = async |word: &str| {
        tenant.write(&format!("a/{word}.md"), &format!("A {word} lives here.")).await.ok();
        let answer = context(&tenant, word).await;
        assert_eq!(ids(&answer), [word]);
        assert_eq!(
            [answer.header("x-search-mode"), answer.header("x-search-degraded")],
            ["words", "true"]
        );
        assert!(!answer.headers.contains_key("x-pending-passages"));
        assert!(tenant.cli(&["search", word]).await.stderr.contains("by words only"));
    };
    embed.freeze();
    is_degraded("heron").await;
    embed.kill().await;
    is_degraded("otter").await;
    assert_eq!(
        cluster.replica(Service::Search, 0).metric("commonplace_degraded_reads_total", &[]).await,
        4.0
    );

    embed.start().await;
    tenant.embedded().await;
    assert_eq!(ids(&tenant.hybrid_search("wading bird").await.ok())[0], "heron");
}

#[tokio::test]
async fn without_an_embed_service_hybrid_is_by_words_and_nothing_is_amiss() {
    let tenant = Cluster::shared().await.tenant().await;
    let import = tenant.cli(&["import", "--wait"]).arg(folder_of_filler(2, 1).path()).await;
    assert!(
        import.code == Some(0) && import.stderr.contains("no embed service"),
        "{}",
        import.stderr
    );
    for answer in [context(&tenant, "silt").await, tenant.hybrid_search("silt").await.ok()] {
        assert_eq!((ids(&answer).len(), &*answer.header("x-search-mode")), (2, "words"));
        assert!(!answer.headers.contains_key("x-search-degraded"));
    }
    assert_eq!(tenant.cli(&["search", "silt"]).await.stderr, "");
}

#[tokio::test]
async fn vectors_that_do_not_fit_in_memory_leave_an_answer_by_words() {
    let cluster =
        Cluster::builder().with_embed().env("COMMONPLACE_MEMORY_BUDGET", "600KiB").start().await;
    let tenant = cluster.tenant().await;
    tenant
        .write("a/list.md", &(0..2000).map(|n| format!("# {n}\nsilt\n")).collect::<String>())
        .await
        .ok();
    let answer = context(&tenant, "silt").await;
    assert_eq!((&*ids(&answer)[0], &*answer.header("x-search-degraded")), ("list", "true"));
}
