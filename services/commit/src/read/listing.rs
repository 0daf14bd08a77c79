//! Lists that may be as long as the tenant is large, as streams.
//!
//! None holds a lock or a connection while it waits for its reader.

use std::sync::Arc;

use commonplace_catalog::{Catalog, Document};
use commonplace_models::View;
use commonplace_proto::{convert::revision_field, v1};
use commonplace_runtime::{Cost, offload};
use commonplace_store::{Head, PgPool, imports, texts};
use commonplace_types::{Address, Error, Result};
use futures_util::{Stream, StreamExt, stream};

use crate::wire::{self, ITEMS_PER_MESSAGE};

const TEXT_BYTES_PER_MESSAGE: u64 = 1 << 20;

/// Cuts `items` into pages that each fit a message. There is always at least one, if only an empty one.
fn pages<T>(items: Vec<T>, bytes: impl Fn(&T) -> u64) -> impl Iterator<Item = Vec<T>> {
    let mut items = items.into_iter();
    let mut first = true;
    std::iter::from_fn(move || {
        let (mut page, mut size) = (Vec::new(), 0);
        while page.len() < ITEMS_PER_MESSAGE
            && size < TEXT_BYTES_PER_MESSAGE
            && let Some(item) = items.next()
        {
            size += bytes(&item);
            page.push(item);
        }
        (std::mem::take(&mut first) || !page.is_empty()).then_some(page)
    })
}

/// The current revision and all its diagnostics.
pub(crate) fn sync(view: &View<Catalog>) -> impl Stream<Item = Result<v1::SyncResponse>> + use<> {
    let receipt = wire::receipt(view, view.revision(), view.time());
    let mut receipt = Some(v1::Receipt { bundles: wire::bundles(view), ..receipt });
    let cost = Cost::documents(view.diagnostic_count());
    let diagnostics = offload(cost, || view.diagnostics(&[], usize::MAX));
    stream::iter(pages(diagnostics, |it| it.message.len() as u64).map(move |page| {
        let diagnostics = page.into_iter().map(wire::diagnostic).collect();
        Ok(v1::SyncResponse { receipt: receipt.take(), diagnostics })
    }))
}

/// The documents of `view` that `request` asks for, sorted.
pub(crate) fn documents(
    pool: PgPool,
    head: Arc<Head>,
    view: View<Catalog>,
    request: v1::ListDocumentsRequest,
) -> impl Stream<Item = Result<v1::ListDocumentsResponse>> {
    let (revision, redacted, include_content) =
        (view.revision(), view.redacted(), request.include_content);
    let listed = offload(Cost::documents(view.len()), move || {
        let describe = |it: &Arc<Document>| {
            let slot = view.slot(it.address());
            let id =
                slot.and_then(|slot| view.concept(slot)).map(|concept| concept.id().to_owned());
            (Arc::clone(it), id, slot.and_then(|slot| view.stamp(slot)).cloned())
        };
        let mut listed: Vec<_> = match &request.bundle {
            Some(name) => {
                view.documents_in(view.stored_bundle(name).unwrap_or(name)).map(describe).collect()
            }
            None => view.documents().map(describe).collect(),
        };
        drop(view);
        listed.sort_unstable_by(|a, b| a.0.address().cmp(b.0.address()));
        listed
    });
    let header = v1::ListDocumentsResponse {
        revision: revision_field(revision),
        redacted,
        total: listed.len() as u32,
        documents: Vec::new(),
    };

    let pages = pages(listed, move |(it, ..)| if include_content { it.bytes() } else { 0 });
    stream::iter(pages).then(move |page| {
        let (pool, head, mut message) = (pool.clone(), Arc::clone(&head), header.clone());
        async move {
            let mut contents = Vec::new();
            if include_content {
                let hashes: Vec<_> = page.iter().map(|(document, ..)| document.hash()).collect();
                contents = texts::fetch(&pool, &head.tenant, &hashes, Some(revision)).await?;
            }
            if contents.contains(&None) {
                return Err(Error::conflict("a document was erased during the listing: try again"));
            }
            let mut contents = contents.into_iter();
            for (document, id, stamp) in page {
                message.documents.push(v1::Document {
                    bundle: document.address().bundle().into(),
                    path: document.address().path().into(),
                    bytes: document.bytes(),
                    hash: document.hash().to_string(),
                    id,
                    stamp: stamp.as_ref().map(Into::into),
                    content: contents.next().flatten(),
                });
            }
            Ok(message)
        }
    })
}

/// The hash that each path had when it was last imported from `source`.
pub(crate) fn imported(
    pool: PgPool,
    head: Arc<Head>,
    source: String,
) -> impl Stream<Item = Result<v1::ListImportedResponse>> {
    // The state is the address to go on after, and is `None` once the last page has been given.
    stream::try_unfold(Some(None), move |state: Option<Option<Address>>| {
        let (pool, head, source) = (pool.clone(), Arc::clone(&head), source.clone());
        async move {
            let Some(after) = state else { return Ok(None) };
            let page = imports::list_bases(
                &pool,
                &head.tenant,
                &source,
                after.as_ref(),
                ITEMS_PER_MESSAGE,
            );
            let page = page.await?;
            let next = page.get(ITEMS_PER_MESSAGE - 1).map(|(last, _)| Some(last.clone()));
            let documents = page.iter().map(|(address, hash)| wire::version(address, Some(*hash)));
            let (revision, documents) = (revision_field(head.revision), documents.collect());
            Ok(Some((v1::ListImportedResponse { revision, documents }, next)))
        }
    })
}
