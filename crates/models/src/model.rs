//! What a service keeps in memory of a tenant.

use std::sync::Arc;

use commonplace_catalog::{Address, Catalog, Change, Document, DocumentHash};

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

/// How much a tenant's current documents come to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Size {
    pub documents: u64,
    pub bytes: u64,
}

impl Size {
    /// From the columns of a tenant's row.
    pub fn stored(documents: i64, bytes: i64) -> Self {
        Self { documents: documents.unsigned_abs(), bytes: bytes.unsigned_abs() }
    }
}

/// The model of those who need ids, diagnostics and the snapshot, but no text.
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
