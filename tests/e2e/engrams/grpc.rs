//! The engram service without a gateway in front.

use commonplace_harness::{Grpc, Port};
use commonplace_proto::v1::{
    BatchCreateEngramsRequest, BatchGetEngramsRequest, CreateEngramRequest, GetEngramRequest,
    ListRecentRequest, Paging, Reason, SearchEngramsRequest, engram_answer::Outcome,
    engram_service_client::EngramServiceClient,
};
use tonic::Code;

use super::*;

async fn service(key: Option<&str>) -> EngramServiceClient<Grpc> {
    let cluster = Cluster::shared().await;
    let key = key.unwrap_or(cluster.engram_key());
    EngramServiceClient::new(cluster.replica(Service::Engram, 0).grpc(key))
}

fn draft(content: &str, references: &[&str]) -> CreateEngramRequest {
    let references = references.iter().map(|id| id.to_string()).collect();
    CreateEngramRequest { content: content.into(), references, ..Default::default() }
}

#[tokio::test]
async fn callers_need_the_key() {
    for key in ["", "wrong"] {
        let mut service = service(Some(key)).await;
        let write = service.create_engram(draft("x", &[])).await.unwrap_err();
        let read = service.list_recent(ListRecentRequest::default()).await.unwrap_err();
        assert_eq!([write.code(), read.code()], [Code::Unauthenticated; 2]);
    }
    let mut service = service(None).await;
    let engram = service.create_engram(draft("x", &[])).await.unwrap().into_inner().engram;
    let id = engram.clone().unwrap().id;
    assert_eq!(
        service.get_engram(GetEngramRequest { id }).await.unwrap().into_inner().engram,
        engram
    );
}

#[tokio::test]
async fn without_a_key_the_service_will_not_listen_beyond_loopback() {
    let port = Port::claim().unwrap();
    let listen = format!("0.0.0.0:{}", port.address().port());
    let serve = Cluster::shared().await.cli(&["serve", "engram", "--listen", &listen]);
    assert!(serve.env("COMMONPLACE_ENGRAM_KEY", "").await.failed().contains("--engram-key"));
}

#[tokio::test]
async fn a_gateway_with_the_wrong_key_answers_503() {
    let gateway = Cluster::shared().await.extra(Service::Gateway);
    gateway.set_env("COMMONPLACE_ENGRAM_KEY", "wrong");
    gateway.start().await;
    sees(&gateway, "engram", true).await;
    refused(Client::new(gateway.url()).get("/v1/recent").await, 503);
}

#[tokio::test]
async fn the_service_enforces_the_limits_itself() {
    let mut service = service(None).await;
    let long = service.create_engram(draft(&"x".repeat((16 << 10) + 1), &[])).await;
    assert_eq!(long.unwrap_err().code(), Code::OutOfRange);
    let paging = Some(Paging { limit: Some(101), ..Default::default() });
    let many = service.list_recent(ListRecentRequest { paging }).await;
    assert_eq!(many.unwrap_err().code(), Code::InvalidArgument);
    let search = service.search_engrams(SearchEngramsRequest { q: "x".repeat(1025), paging: None });
    assert_eq!(search.await.unwrap_err().code(), Code::InvalidArgument);
    let batch = BatchGetEngramsRequest { ids: vec![UNKNOWN_ID.into(); 257] };
    assert_eq!(service.batch_get_engrams(batch).await.unwrap_err().code(), Code::OutOfRange);
}

#[tokio::test]
async fn one_bad_item_fails_alone_in_its_batch() {
    let mut service = service(None).await;
    let target = leave(&visitor().await, "target").await;
    let requests = vec![
        draft("first", &[&target]),
        draft("bad reference", &[&target, UNKNOWN_ID]),
        draft("bad \0", &[]),
        draft("last", &[&target]),
    ];
    let written = service.batch_create_engrams(BatchCreateEngramsRequest { requests }).await;
    let open = |answer: commonplace_proto::v1::EngramAnswer| match answer.outcome.unwrap() {
        Outcome::Engram(engram) => Ok(engram),
        Outcome::Failure(failure) => Err(failure.reason()),
    };
    let written: Vec<_> = written.unwrap().into_inner().answers.into_iter().map(open).collect();
    let [Ok(first), Err(Reason::Invalid), Err(Reason::Invalid), Ok(last)] = &written[..] else {
        panic!("{written:?}");
    };

    let ids = [&last.id, UNKNOWN_ID, "bad", &first.id].map(String::from).into();
    let read = service.batch_get_engrams(BatchGetEngramsRequest { ids }).await.unwrap();
    let read: Vec<_> = read.into_inner().answers.into_iter().map(open).collect();
    assert_eq!(
        read,
        [Ok(last.clone()), Err(Reason::NotFound), Err(Reason::Invalid), Ok(first.clone())]
    );
    let backlinks = listed(&visitor().await, &format!("/v1/engrams/{target}/backlinks")).await;
    assert_eq!(backlinks, [last.id.as_str(), &first.id]);
}
