//! The answers that grow with a tenant, and so are streamed.

use axum::body::Body;
use commonplace_proto::v1::{
    self, ListDocumentsRequest, ListDocumentsResponse, ListImportedRequest, ListImportedResponse,
    SyncRequest, SyncResponse,
};
use commonplace_runtime::Result;
use http::request::Parts;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    input::{self, At},
    output::{Answer, made_from, push_json, streamed},
    receipt::{Diagnostic, Receipt, Version},
};
use crate::{
    caller::Caller,
    edge::{JSON, answer},
    upstream::{Effect, StartedStream},
};

const NDJSON: &str = "application/x-ndjson";

/// A stored Markdown file.
#[derive(Serialize, ToSchema)]
struct Document {
    bundle: String,
    path: String,
    bytes: u64,
    hash: String,
    /// Absent for a navigation file, which is no concept.
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<String>,
}

/// List all documents, by bundle and path
#[utoipa::path(get, path = "/v1/source", operation_id = "list_documents", params(At),
    responses((status = 200, description = "The documents", body = Vec<Document>)))]
pub(super) async fn documents(caller: Caller, request: Parts, _: Body) -> Answer {
    let listing = list(&caller, &request, false).await?;
    let (revision, redacted) = (listing.first.revision.clone(), listing.first.redacted);
    let mut array = Array::opened_by(b"[".into());
    let render = move |page: ListDocumentsResponse, text: &mut Vec<u8>| {
        let documents = page.documents.into_iter().map(|document| {
            let v1::Document { bundle, path, bytes, hash, id, .. } = document;
            Document { bundle, path, bytes, hash, id }
        });
        array.extend(text, documents);
    };
    Ok(made_from(&revision, redacted, answer(JSON, streamed(caller, listing, render, "]"))))
}

#[derive(Serialize)]
struct Exported {
    bundle: String,
    path: String,
    hash: String,
    content: String,
}

/// Read all documents with their text
#[utoipa::path(get, path = "/v1/export", params(At),
    responses((status = 200, description = "A line `{bundle, path, hash, content}` for each document",
        content_type = "application/x-ndjson",
        headers(("X-Total-Count" = u32, description = "How many lines follow")))))]
pub(super) async fn export(caller: Caller, request: Parts, _: Body) -> Answer {
    let listing = list(&caller, &request, true).await?;
    let ListDocumentsResponse { redacted, total, .. } = listing.first;
    let revision = listing.first.revision.clone();
    let render = |page: ListDocumentsResponse, text: &mut Vec<u8>| {
        for v1::Document { bundle, path, hash, content, .. } in page.documents {
            push_json(text, &Exported { bundle, path, hash, content: content.unwrap_or_default() });
            text.push(b'\n');
        }
    };
    let mut response = answer(NDJSON, streamed(caller, listing, render, ""));
    response.headers_mut().insert("x-total-count", total.into());
    Ok(made_from(&revision, redacted, response))
}

async fn list(
    caller: &Caller,
    request: &Parts,
    include_content: bool,
) -> Result<StartedStream<ListDocumentsResponse>> {
    let at = input::at(request)?;
    let message = ListDocumentsRequest { tenant: caller.tenant(), at, include_content };
    let listing = caller.commit(Effect::Read, message, async |client, request| {
        StartedStream::by(client.commit().list_documents(request)).await
    });
    listing.await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ImportedQuery {
    /// Whose imports, such as those of one copy of a folder.
    #[param(default = "default")]
    source: Option<String>,
}

/// List the hash that each path had when it was last imported
#[utoipa::path(get, path = "/v1/import", operation_id = "list_imported", params(ImportedQuery),
    responses((status = 200, description = "A line `{bundle, path, hash}` for each path",
        content_type = "application/x-ndjson")))]
pub(super) async fn imported(caller: Caller, request: Parts, _: Body) -> Answer {
    let source = input::filled("source", input::query::<ImportedQuery>(&request)?.source)?;
    let message = ListImportedRequest { tenant: caller.tenant(), source };
    let listing = caller.commit(Effect::Read, message, async |client, request| {
        StartedStream::by(client.commit().list_imported(request)).await
    });
    let listing = listing.await?;
    let revision = listing.first.revision.clone();
    let render = |page: ListImportedResponse, text: &mut Vec<u8>| {
        for document in page.documents {
            push_json(text, &Version::from(document));
            text.push(b'\n');
        }
    };
    Ok(made_from(&revision, 0, answer(NDJSON, streamed(caller, listing, render, ""))))
}

/// Read the current revision with all its diagnostics; commits nothing, but needs the write scope
#[utoipa::path(post, path = "/v1/sync",
    responses((status = 200, description = "The current state", body = Receipt)))]
pub(super) async fn sync(caller: Caller, _: Parts, _: Body) -> Answer {
    const END: &str = "]}";
    let message = SyncRequest { tenant: caller.tenant() };
    let listing = caller.commit(Effect::Read, message, async |client, request| {
        StartedStream::by(client.commit().sync(request)).await
    });
    let mut listing = listing.await?;
    let receipt = Receipt::from(listing.first.receipt.take().unwrap_or_default());

    // The receipt ends with its empty list of diagnostics, which is left open.
    let mut opening = Vec::new();
    push_json(&mut opening, &receipt);
    opening.truncate(opening.len() - END.len());
    let mut array = Array::opened_by(opening);
    let render = move |page: SyncResponse, text: &mut Vec<u8>| {
        array.extend(text, page.diagnostics.into_iter().map(Diagnostic::from));
    };
    Ok(made_from(receipt.revision(), 0, answer(JSON, streamed(caller, listing, render, END))))
}

/// A JSON array that is written over several chunks.
struct Array {
    opening: Vec<u8>,
    has_items: bool,
}

impl Array {
    fn opened_by(opening: Vec<u8>) -> Self {
        Self { opening, has_items: false }
    }

    fn extend(&mut self, text: &mut Vec<u8>, items: impl Iterator<Item: Serialize>) {
        text.append(&mut self.opening);
        for item in items {
            if std::mem::replace(&mut self.has_items, true) {
                text.push(b',');
            }
            push_json(text, &item);
        }
    }
}
