//! What a service keeps in memory of a tenant.

use std::sync::Arc;

use commonplace_catalog::{Catalog, Change, Document};
use commonplace_runtime::offload;
use commonplace_store::{
    Size,
    load::{Chunk, DocumentRow, LoadedDocument},
};
use commonplace_types::{Address, DocumentHash, Result, Stamp};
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
    Put(E, Option<Stamp>),
    /// Removes the document at this address, if there is one.
    Remove(Address),
}

/// Compiles the documents of `chunk`. One that has no text becomes a removal.
pub fn prepare_updates<M: Model>(chunk: &Chunk) -> Result<Vec<Update<M::Prepared>>> {
    let update = |last_author: &mut Arc<str>, row: &DocumentRow| {
        let stamp_of = |(updated, author): (_, &str)| {
            // Neighbours mostly have one author, and then share its name.
            if **last_author != *author {
                *last_author = author.into();
            }
            Stamp { updated, author: Arc::clone(last_author) }
        };
        let update = |LoadedDocument { address, version, stamp }| match version {
            Some((hash, text)) => {
                Update::Put(M::prepare(address, hash, &text), stamp.map(stamp_of))
            }
            None => Update::Remove(address),
        };
        row.document().map(|document| document.map(update)).transpose()
    };
    if !chunk.cost.is_large() {
        let mut last_author = Arc::default();
        return chunk.rows.iter().filter_map(|row| update(&mut last_author, row)).collect();
    }
    offload(chunk.cost, || chunk.rows.par_iter().map_init(Arc::default, update).flatten().collect())
}

/// The commit service's model: ids, links, diagnostics and the snapshot, but no text.
impl Model for Catalog {
    type Prepared = Arc<Document>;

    fn prepare(address: Address, hash: DocumentHash, text: &str) -> Arc<Document> {
        Arc::new(Document::compile(address, hash, text))
    }

    fn apply(&mut self, updates: Vec<Update<Arc<Document>>>) {
        Catalog::apply(self, updates.iter().map(Change::from).collect());
        for update in updates {
            if let Update::Put(document, stamp) = update {
                self.set_stamp(document.address(), stamp);
            }
        }
    }

    fn heap_bytes(&self) -> u64 {
        Catalog::heap_bytes(self) as u64
    }

    fn estimate(size: Size) -> u64 {
        size.documents.saturating_mul(730).saturating_add(size.bytes / 8)
    }
}

impl From<&Update<Arc<Document>>> for Change {
    fn from(update: &Update<Arc<Document>>) -> Self {
        match update {
            Update::Put(document, _) => Self::Put(Arc::clone(document)),
            Update::Remove(address) => Self::Remove(address.clone()),
        }
    }
}
