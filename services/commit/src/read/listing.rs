//! Lists that may be as long as the tenant is large, as streams.
//!
//! None holds a lock or a connection while it waits for its reader.

use std::sync::Arc;

use commonplace_catalog::{Catalog, Document};
use commonplace_models::{
    Head, View,
    rows::{self, DOCUMENT_OVERHEAD, QUICK},
};
use commonplace_postgres::Query;
use commonplace_proto::v1;
use commonplace_runtime::{Error, Result, offload};
use futures_util::{Stream, StreamExt, stream};
use sqlx::{PgPool, Row};

use crate::{
    texts,
    wire::{self, ITEMS_PER_MESSAGE},
};

const TEXT_PER_MESSAGE: u64 = 1 << 20;

/// Cuts `items` into the contents of messages, of which there is always a first.
fn pages<T>(items: Vec<T>, bytes: impl Fn(&T) -> u64) -> impl Iterator<Item = Vec<T>> {
    let mut items = items.into_iter();
    let mut first = true;
    std::iter::from_fn(move || {
        let (mut page, mut size) = (Vec::new(), 0);
        while page.len() < ITEMS_PER_MESSAGE
            && size < TEXT_PER_MESSAGE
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
    let cost = view.diagnostic_count() * DOCUMENT_OVERHEAD;
    let diagnostics = offload(cost, || view.diagnostics(&[], usize::MAX));
    stream::iter(pages(diagnostics, |it| it.message.len() as u64).map(move |page| {
        let diagnostics = page.into_iter().map(wire::diagnostic).collect();
        Ok(v1::SyncResponse { receipt: receipt.take(), diagnostics })
    }))
}

/// Every document of `view`, sorted.
pub(crate) fn documents(
    pool: PgPool,
    head: Arc<Head>,
    view: View<Catalog>,
    include_content: bool,
) -> impl Stream<Item = Result<v1::ListDocumentsResponse>> {
    let seq = view.revision().seq();
    let header = v1::ListDocumentsResponse {
        revision: view.revision().to_string(),
        redacted: view.redacted(),
        total: view.len() as u32,
        documents: Vec::new(),
    };
    let listed = offload(view.len() * DOCUMENT_OVERHEAD, move || {
        let with_id =
            |it: &Arc<Document>| (Arc::clone(it), view.id(it.address()).map(String::from));
        let mut listed: Vec<_> = view.documents().map(with_id).collect();
        drop(view);
        listed.sort_unstable_by(|a, b| a.0.address().cmp(b.0.address()));
        listed
    });

    let pages = pages(listed, move |(it, _)| if include_content { it.bytes() } else { 0 });
    stream::iter(pages).then(move |page| {
        let (pool, head, mut message) = (pool.clone(), Arc::clone(&head), header.clone());
        async move {
            let mut contents = Vec::new();
            if include_content {
                let hashes: Vec<_> = page.iter().map(|(document, _)| document.hash()).collect();
                contents = texts::fetch(&pool, &head.tenant, hashes, seq).await?;
            }
            if contents.contains(&None) {
                return Err(Error::conflict("a document was erased during the listing: try again"));
            }
            let mut contents = contents.into_iter();
            for (document, id) in page {
                message.documents.push(v1::Document {
                    bundle: document.address().bundle().into(),
                    path: document.address().path().into(),
                    bytes: document.bytes(),
                    hash: document.hash().to_string(),
                    id,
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
    stream::try_unfold(Some(String::new()), move |after| {
        let (pool, head, source) = (pool.clone(), Arc::clone(&head), source.clone());
        async move {
            let Some(after) = after else { return Ok(None) };
            let page = sqlx::query(
                "SELECT address, hash FROM import_bases
                 WHERE tenant = $1 AND source = $2 AND address > $3 AND hash IS NOT NULL
                 ORDER BY address LIMIT $4",
            );
            let page = page.bind(&*head.tenant).bind(source).bind(after);
            let page = page
                .bind(ITEMS_PER_MESSAGE as i64)
                .fetch_all(&pool)
                .within("postgres imported", QUICK)
                .await?;
            let mut documents = Vec::with_capacity(page.len());
            for row in &page {
                documents.push(wire::version(&rows::address(row.get(0))?, rows::hash(row, 1)));
            }
            let next = page.get(ITEMS_PER_MESSAGE - 1).map(|last| last.get(0));
            Ok(Some((
                v1::ListImportedResponse { revision: head.revision.to_string(), documents },
                next,
            )))
        }
    })
}
