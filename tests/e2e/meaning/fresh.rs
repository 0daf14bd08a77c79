//! A note is found by its meaning in the very next call.

use commonplace_harness::Dependency;
use commonplace_proto::v1::GetContextRequest;

use super::*;

#[tokio::test]
async fn a_new_note_is_found_by_a_paraphrase_on_every_replica_during_a_large_import_and_without_nats()
 {
    let cluster = Cluster::builder().with_embed().replicas(Service::Search, 2).start().await;
    let (importing, other) = (cluster.tenant().await, cluster.tenant().await);
    importing.cli(&["import"]).arg(folder_of_filler(3000, 3).path()).await.ok();
    for (number, (address, text, question)) in NOTES.into_iter().enumerate() {
        if number == 3 {
            cluster.server(Dependency::Nats).kill().await;
        }
        for tenant in [&importing, &other] {
            tenant.write(address, text).await.ok();
            for replica in cluster.replicas(Service::Search) {
                let request = GetContextRequest { q: question.into(), ..Default::default() };
                let answer = replica
                    .search_client(&tenant.token)
                    .get_context(request)
                    .await
                    .unwrap()
                    .into_inner();
                assert_eq!(answer.passages.first().map(|it| &*it.text), Some(text), "{answer:?}");
                let is_importing = answer.retrieval.unwrap().pending_passages > 0;
                assert_eq!(is_importing, tenant.tenant == importing.tenant);
            }
        }
    }

    // Tenants take turns, so a small import does not wait for the large one.
    other.cli(&["import", "--wait"]).arg(folder_of_filler(40, 1).path()).await.ok();
    assert_eq!(context(&other, "silt").await.header("x-pending-passages"), "0");
    assert_ne!(context(&importing, "silt").await.header("x-pending-passages"), "0");
}

#[tokio::test]
async fn a_replaced_or_deleted_note_is_not_found_by_what_it_meant() {
    let tenant = tenant_with_notes(shared().await).await;
    tenant.write(NOTES[0].0, &format!("# Cores\n{}", filler(1))).await.ok();
    tenant.remove(NOTES[1].0).await;
    tenant.write("ops/new.md", &filler(2)).await.ok();
    for (_, _, question) in &NOTES[..2] {
        assert_eq!(ids(&tenant.hybrid_search(question).await.ok()), [""; 0]);
    }
}

#[tokio::test]
async fn the_end_of_a_long_new_document_is_found_at_once() {
    let tenant = shared().await.tenant().await;
    let log: String = (0..100).map(|number| filler(number) + "\n\n").collect();
    tenant.write("a/log.md", &(log + NOTES[4].1)).await.ok();
    let answer = context(&tenant, NOTES[4].2).await;
    assert!(answer.text().contains(NOTES[4].1), "{}", answer.text());
}

#[tokio::test]
async fn documents_that_await_their_vectors_do_not_bury_a_paraphrase_by_one_chance_word() {
    let cluster = Cluster::builder().with_embed().start().await;
    let tenant = cluster.tenant().await;
    let core = |it| create(&format!("cores/{it}.md"), &format!("It needs study. {}", filler(it)));
    for thousand in 0..3 {
        tenant.transact((thousand * 1000..(thousand + 1) * 1000).map(core)).await.ok();
    }
    let (address, text, question) = NOTES[4];
    tenant.write(address, text).await.ok();
    for answer in [context(&tenant, question).await, tenant.hybrid_search(question).await.ok()] {
        assert_ne!(answer.header("x-pending-passages"), "0");
        assert!(!answer.headers.contains_key("x-weak-match"));
        assert!(ids(&answer)[..4].contains(&"pet".into()), "{}", answer.text());
    }
}
