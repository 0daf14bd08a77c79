//! The answers that grow with a tenant, and so are streamed.

use commonplace_api as api;
use commonplace_proto::v1;
use commonplace_types::Result;
use commonplace_upstream::{Effect, StartedStream};
use serde::Serialize;
use utoipa_axum::routes;

use super::{
    convert,
    extract::Query,
    respond::{Answer, push_json, streamed, with_revision},
    route::Route,
};
use crate::{
    caller::Caller,
    http::{JSON, respond},
};

const NDJSON: &str = "application/x-ndjson";

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::from(routes!(list_documents)).gzipped(),
        Route::from(routes!(export)).gzipped(),
        Route::from(routes!(list_imported)).gzipped(),
        routes!(sync).into(),
    ]
}

/// List all documents, by bundle and path
#[utoipa::path(get, path = "/v1/source", security(("token" = ["read"])), params(api::DocumentsQuery),
    responses((status = 200, description = "The documents", body = Vec<api::Document>)))]
async fn list_documents(caller: Caller, Query(query): Query<api::DocumentsQuery>) -> Answer {
    let listing = list(&caller, query, false).await?;
    let (revision, redacted) = (listing.first.revision.clone(), listing.first.redacted);
    let mut array = Array::opened_by(b"[".into());
    let render = move |page: v1::ListDocumentsResponse, text: &mut Vec<u8>| {
        let document = |v1::Document { bundle, path, bytes, hash, id, stamp, .. }| {
            let (updated, author) = convert::stamp(stamp);
            api::Document { bundle, path, bytes, hash, id, updated, author }
        };
        array.extend(text, page.documents.into_iter().map(document));
    };
    Ok(with_revision(&revision, redacted, respond(JSON, streamed(caller, listing, render, "]"))))
}

/// Read all documents with their text
#[utoipa::path(get, path = "/v1/export", security(("token" = ["read"])), params(api::At),
    responses((status = 200, description = "A line `{bundle, path, hash, content}` for each document",
        content_type = "application/x-ndjson",
        headers(("X-Total-Count" = u32, description = "How many lines follow")))))]
async fn export(caller: Caller, Query(at): Query<api::At>) -> Answer {
    let listing = list(&caller, api::DocumentsQuery { at: at.at, bundle: None }, true).await?;
    let v1::ListDocumentsResponse { redacted, total, .. } = listing.first;
    let revision = listing.first.revision.clone();
    let render = |page: v1::ListDocumentsResponse, text: &mut Vec<u8>| {
        for v1::Document { bundle, path, hash, content, .. } in page.documents {
            let content = content.unwrap_or_default();
            push_json(text, &api::ExportedDocument { bundle, path, hash, content });
            text.push(b'\n');
        }
    };
    let mut response = respond(NDJSON, streamed(caller, listing, render, ""));
    response.headers_mut().insert("x-total-count", total.into());
    Ok(with_revision(&revision, redacted, response))
}

async fn list(
    caller: &Caller,
    api::DocumentsQuery { bundle, at }: api::DocumentsQuery,
    include_content: bool,
) -> Result<StartedStream<v1::ListDocumentsResponse>> {
    let (tenant, at) = (caller.tenant(), convert::optional_field("at", at)?);
    let message = v1::ListDocumentsRequest { tenant, at, include_content, bundle };
    let listing = caller.commit(Effect::Read, message, async |client, request| {
        StartedStream::by(client.commit().list_documents(request)).await
    });
    listing.await
}

/// List the hash that each path had when it was last imported
#[utoipa::path(get, path = "/v1/import", security(("token" = ["read"])), params(api::ImportedQuery),
    responses((status = 200, description = "A line `{bundle, path, hash}` for each path",
        content_type = "application/x-ndjson")))]
async fn list_imported(caller: Caller, Query(query): Query<api::ImportedQuery>) -> Answer {
    let source = convert::optional_field("source", query.source)?;
    let message = v1::ListImportedRequest { tenant: caller.tenant(), source };
    let listing = caller.commit(Effect::Read, message, async |client, request| {
        StartedStream::by(client.commit().list_imported(request)).await
    });
    let listing = listing.await?;
    let revision = listing.first.revision.clone();
    let render = |page: v1::ListImportedResponse, text: &mut Vec<u8>| {
        for document in page.documents {
            push_json(text, &convert::version(document));
            text.push(b'\n');
        }
    };
    Ok(with_revision(&revision, 0, respond(NDJSON, streamed(caller, listing, render, ""))))
}

/// Read the current revision with all its diagnostics; commits nothing, but needs the write scope
#[utoipa::path(post, path = "/v1/sync", security(("token" = ["write"])),
    responses((status = 200, description = "The current state", body = api::Receipt)))]
async fn sync(caller: Caller) -> Answer {
    const END: &str = "]}";
    let message = v1::SyncRequest { tenant: caller.tenant() };
    let listing = caller.commit(Effect::Read, message, async |client, request| {
        StartedStream::by(client.commit().sync(request)).await
    });
    let mut listing = listing.await?;
    let receipt = convert::receipt(listing.first.receipt.take());

    // The receipt ends with its empty list of diagnostics, which is left open for the stream to fill.
    let mut opening = Vec::new();
    push_json(&mut opening, &receipt);
    opening.truncate(opening.len() - END.len());
    let mut array = Array::opened_by(opening);
    let render = move |page: v1::SyncResponse, text: &mut Vec<u8>| {
        array.extend(text, page.diagnostics.into_iter().map(convert::diagnostic));
    };
    let response = respond(JSON, streamed(caller, listing, render, END));
    Ok(with_revision(&receipt.revision.unwrap_or_default(), 0, response))
}

/// A JSON array that is written over several chunks.
struct Array {
    /// What goes before the first item. It is empty once it has been written.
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
