//! Lists that may be as long as the tenant is large, as streams.
//!
//! None holds a lock or a connection while it waits for its reader. What it holds in memory meanwhile is
//! reserved before it begins.

use std::{ops::Range, sync::Arc};

use commonplace_catalog::{Catalog, Diagnostic, Document};
use commonplace_models::View;
use commonplace_proto::{convert::revision_field, v1};
use commonplace_runtime::{Cost, PerKey, Reservation, grpc::holding, offload};
use commonplace_store::{Head, imports, texts};
use commonplace_types::{Address, Error, Result, Stamp};
use futures_util::{Stream, StreamExt, stream};
use tokio::sync::OnceCell;

use super::ReadResources;
use crate::wire::{self, ITEMS_PER_MESSAGE};

const TEXT_BYTES_PER_MESSAGE: u64 = 1 << 20;
/// About what an item takes in a list or a message, without a document's text.
const ITEM_BYTES: usize = 200;
/// A stream holds the message that is being sent, and the next.
const MESSAGES_HELD: usize = 2;

/// Makes the streams.
pub(crate) struct Listings {
    resources: Arc<ReadResources>,
    /// The readers of one revision share its list.
    sorted: PerKey<OnceCell<SortedDocuments>>,
}

/// The documents of a tenant or a bundle, by address.
struct SortedDocuments {
    documents: Vec<ListedDocument>,
    _reservation: Option<Arc<Reservation>>,
}

struct ListedDocument {
    document: Arc<Document>,
    id: Option<Box<str>>,
    stamp: Option<Stamp>,
}

/// Cuts `items` into pages that each fit a message. There is always at least one, if only an empty one.
fn pages<T>(items: &[T], bytes: impl Fn(&T) -> u64) -> Vec<Range<usize>> {
    let (mut pages, mut start, mut size) = (Vec::new(), 0, 0);
    for (index, item) in items.iter().enumerate() {
        if index - start == ITEMS_PER_MESSAGE || size >= TEXT_BYTES_PER_MESSAGE {
            pages.push(start..index);
            (start, size) = (index, 0);
        }
        size += bytes(item);
    }
    pages.push(start..items.len());
    pages
}

impl Listings {
    pub(crate) fn new(resources: Arc<ReadResources>) -> Arc<Self> {
        Arc::new(Self { resources, sorted: PerKey::default() })
    }

    /// The current revision and all its diagnostics.
    pub(crate) fn sync(
        &self,
        head: &Head,
        view: &View<Catalog>,
    ) -> Result<impl Stream<Item = Result<v1::SyncResponse>> + use<>> {
        let count = view.diagnostic_count();
        let reservation = self.resources.responses.reserve(&head.tenant, count * ITEM_BYTES)?;
        let receipt = wire::receipt(view, view.revision(), view.time());
        let mut receipt =
            Some(v1::Receipt { bundles: view.bundles().map(Into::into).collect(), ..receipt });
        let diagnostics = offload(Cost::documents(count), || view.diagnostics(&[], usize::MAX));
        let pages = pages(&diagnostics, |it: &Diagnostic| it.message.len() as u64);
        let mut diagnostics = diagnostics.into_iter().map(wire::diagnostic);
        let messages = pages.into_iter().map(move |page| {
            let diagnostics = diagnostics.by_ref().take(page.len()).collect();
            Ok(v1::SyncResponse { receipt: receipt.take(), diagnostics })
        });
        Ok(holding(reservation, stream::iter(messages)))
    }

    /// The documents of `view` that `request` asks for, sorted.
    pub(crate) async fn documents(
        self: &Arc<Self>,
        head: Arc<Head>,
        view: View<Catalog>,
        request: v1::ListDocumentsRequest,
    ) -> Result<impl Stream<Item = Result<v1::ListDocumentsResponse>> + use<>> {
        let v1::ListDocumentsRequest { bundle, include_content, .. } = request;
        let (revision, redacted) = (view.revision(), view.redacted());
        let key = format!("{}/{revision}/{redacted}/{bundle:?}", head.tenant);
        let shared = self.sorted.get_or_make(&key, Arc::default);
        let sort = async || self.sort(&head, view, bundle.as_deref());
        let listed = &shared.get_or_try_init(sort).await?.documents;

        let text_bytes =
            |it: &ListedDocument| if include_content { it.document.bytes() } else { 0 };
        let pages = pages(listed, text_bytes);
        let bytes = |page: &Range<usize>| {
            page.len() * ITEM_BYTES
                + listed[page.clone()].iter().map(text_bytes).sum::<u64>() as usize
        };
        let most_bytes = MESSAGES_HELD * pages.iter().map(bytes).max().unwrap_or(0);
        let reservation = self.resources.responses.reserve(&head.tenant, most_bytes)?;
        let header = v1::ListDocumentsResponse {
            revision: revision_field(revision),
            redacted,
            total: listed.len() as u32,
            documents: Vec::new(),
        };

        let listings = Arc::clone(self);
        let messages = stream::iter(pages).then(move |page| {
            let (listings, head, shared) =
                (Arc::clone(&listings), Arc::clone(&head), Arc::clone(&shared));
            let header = header.clone();
            async move {
                let page = shared.get().map_or(&[][..], |sorted| &sorted.documents[page]);
                let mut documents: Vec<_> = page.iter().map(ListedDocument::message).collect();
                if include_content {
                    let hashes: Vec<_> = page.iter().map(|it| it.document.hash()).collect();
                    let _turn = listings.resources.queries.take(&head.tenant).await?;
                    let found = texts::fetch(
                        &listings.resources.pool,
                        &head.tenant,
                        &hashes,
                        Some(revision),
                    );
                    let erased =
                        || Error::conflict("a document was erased during the listing: try again");
                    for (document, text) in documents.iter_mut().zip(found.await?) {
                        document.content = Some(text.ok_or_else(erased)?);
                    }
                }
                Ok(v1::ListDocumentsResponse { documents, ..header })
            }
        });
        Ok(holding(reservation, messages))
    }

    /// Takes the view, so that it is released before the sorting.
    fn sort(
        &self,
        head: &Head,
        view: View<Catalog>,
        bundle: Option<&str>,
    ) -> Result<SortedDocuments> {
        let bundle = bundle.map(|name| view.stored_bundle(name).unwrap_or(name).to_owned());
        let count = bundle.as_ref().map_or(view.len(), |name| view.documents_in(name).count());
        let _reservation = self
            .resources
            .responses
            .reserve(&head.tenant, count * size_of::<ListedDocument>() * 3 / 2)?;
        offload(Cost::documents(count), move || {
            let describe = |it: &Arc<Document>| ListedDocument {
                document: Arc::clone(it),
                id: view.id(it.address()).map(Into::into),
                stamp: view.slot(it.address()).and_then(|slot| view.stamp(slot)).cloned(),
            };
            let mut documents = Vec::with_capacity(count);
            match &bundle {
                Some(name) => documents.extend(view.documents_in(name).map(describe)),
                None => documents.extend(view.documents().map(describe)),
            }
            drop(view);
            documents.sort_unstable_by(|a, b| a.document.address().cmp(b.document.address()));
            Ok(SortedDocuments { documents, _reservation })
        })
    }

    /// The hash that each path had when it was last imported from `source`.
    pub(crate) fn imported(
        self: &Arc<Self>,
        head: Arc<Head>,
        source: String,
    ) -> Result<impl Stream<Item = Result<v1::ListImportedResponse>> + use<>> {
        let reservation = self
            .resources
            .responses
            .reserve(&head.tenant, MESSAGES_HELD * ITEMS_PER_MESSAGE * ITEM_BYTES)?;
        let listings = Arc::clone(self);
        // The state is the address to go on after, and is `None` once the last page has been given.
        let messages = stream::try_unfold(Some(None), move |state: Option<Option<Address>>| {
            let (listings, head, source) =
                (Arc::clone(&listings), Arc::clone(&head), source.clone());
            async move {
                let Some(after) = state else { return Ok(None) };
                let (pool, tenant) = (&listings.resources.pool, &head.tenant);
                let _turn = listings.resources.queries.take(tenant).await?;
                let page =
                    imports::list_bases(pool, tenant, &source, after.as_ref(), ITEMS_PER_MESSAGE)
                        .await?;
                let next = page.get(ITEMS_PER_MESSAGE - 1).map(|(last, _)| Some(last.clone()));
                let documents =
                    page.iter().map(|(address, hash)| wire::version(address, Some(*hash)));
                let (revision, documents) = (revision_field(head.revision), documents.collect());
                Ok(Some((v1::ListImportedResponse { revision, documents }, next)))
            }
        });
        Ok(holding(reservation, messages))
    }
}

impl ListedDocument {
    fn message(&self) -> v1::Document {
        let Self { document, id, stamp } = self;
        v1::Document {
            bundle: document.address().bundle().into(),
            path: document.address().path().into(),
            bytes: document.bytes(),
            hash: document.hash().to_string(),
            id: id.as_deref().map(Into::into),
            stamp: stamp.as_ref().map(Into::into),
            content: None,
        }
    }
}
