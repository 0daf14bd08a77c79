//! Stores a document and finds it again, over gRPC. Its settings are those in the `connection.env`
//! that `commonplace up` writes.

use std::{env, error::Error};

use commonplace_proto::v1::{
    Change, SearchRequest, TransactRequest, Write, change::Operation,
    commit_service_client::CommitServiceClient, search_service_client::SearchServiceClient,
};
use tonic::{Code, Request};

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let mut commit = CommitServiceClient::connect(env::var("COMMONPLACE_COMMIT_URL")?).await?;
    let mut search = SearchServiceClient::connect(env::var("COMMONPLACE_SEARCH_URL")?).await?;

    let change = Change {
        bundle: "ops".into(),
        path: "winter_tyres.md".into(),
        replaces: None,
        operation: Some(Operation::Write(Write {
            content: "Fit studded tyres in November.".into(),
        })),
    };
    let transaction = TransactRequest { changes: vec![change], ..Default::default() };
    match commit.transact(authorized(transaction)?).await {
        Ok(_) => println!("committed"),
        // Without `replaces`, a write asserts that the document is new.
        Err(status) if status.code() == Code::Aborted => println!("{}", status.message()),
        Err(status) => return Err(status.into()),
    }

    let query = SearchRequest { q: "studded tyres".into(), ..Default::default() };
    for hit in search.search(authorized(query)?).await?.into_inner().hits {
        println!("{}\t{}\t{}\t{:.2}", hit.id, hit.bundle, hit.path, hit.score);
    }
    Ok(())
}

fn authorized<T>(message: T) -> Result<Request<T>, Box<dyn Error>> {
    let mut request = Request::new(message);
    let bearer = format!("Bearer {}", env::var("COMMONPLACE_TOKEN")?);
    request.metadata_mut().insert("authorization", bearer.parse()?);
    Ok(request)
}
