//! What a service keeps in memory of a tenant.

use std::sync::Arc;

use commonplace_catalog::{Catalog, Change, Document};
use commonplace_runtime::offload;
use commonplace_store::{
    Size,
    load::{Chunk, DocumentRow, LoadedDocument},
};
use commonplace_types::{Address, DocumentHash, Result};
use rayon::prelude::*;

/// State that is a function of a tenant's current documents alone, and is updated in place.
///
/// A clone is rewound to serve the past, so it should share what it can.
pub trait Model: Default + Clone + Send + Sync + 'static {
    /// A document, made ready to apply.
    type Prepared: Send + 'static;

    /// Does the work that needs only the one document. It runs in parallel.
    fn prepare(address: Address, hash: DocumentHash, text: &str) -> Self::Prepared;

    /// Applies updates, of which no two have the same address.
    fn apply(&mut self, updates: Vec<Update<Self::Prepared>>);

    /// The memory that it holds, roughly. It is asked after every update.
    fn heap_bytes(&self) -> u64;

    /// The memory that a tenant of this size is likely to need.
    fn estimate(size: Size) -> u64;
}

/// A change to a [`Model`].
pub enum Update<E> {
    /// Adds a document, or replaces the one at its address.
    Put(E),
    /// Removes the document at this address, if there is one.
    Remove(Address),
}

/// Compiles the documents of `chunk`. One that has no text becomes a removal.
pub(crate) fn prepare_updates<M: Model>(chunk: &Chunk) -> Result<Vec<Update<M::Prepared>>> {
    let update = |row: &DocumentRow| {
        let update = |LoadedDocument { address, version }| match version {
            Some((hash, text)) => Update::Put(M::prepare(address, hash, text)),
            None => Update::Remove(address),
        };
        row.document().map(|document| document.map(update)).transpose()
    };
    if !chunk.cost.is_large() {
        return chunk.rows.iter().filter_map(update).collect();
    }
    offload(chunk.cost, || chunk.rows.par_iter().filter_map(update).collect())
}

/// The commit service's model: ids, links, diagnostics and the snapshot, but no text.
impl Model for Catalog {
    type Prepared = Arc<Document>;

    fn prepare(address: Address, hash: DocumentHash, text: &str) -> Arc<Document> {
        Arc::new(Document::compile(address, hash, text))
    }

    fn apply(&mut self, updates: Vec<Update<Arc<Document>>>) {
        Catalog::apply(self, updates.into_iter().map(Change::from).collect());
    }

    fn heap_bytes(&self) -> u64 {
        Catalog::heap_bytes(self) as u64
    }

    fn estimate(size: Size) -> u64 {
        size.documents.saturating_mul(700).saturating_add(size.bytes / 8)
    }
}

impl From<Update<Arc<Document>>> for Change {
    fn from(update: Update<Arc<Document>>) -> Self {
        match update {
            Update::Put(document) => Self::Put(document),
            Update::Remove(address) => Self::Remove(address),
        }
    }
}
