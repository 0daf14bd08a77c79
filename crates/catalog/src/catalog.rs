//! The catalog, and what it says of documents and bundles.

use std::{fmt, sync::Arc};

use commonplace_types::{Address, Stamp, decode_cell, nfc, nfd, table::LISTED_BUNDLES};
use jiff::Timestamp;

use crate::{
    digest::Digest,
    document::Document,
    facts::Facts,
    graph::Graph,
    ids::Ids,
    paths::Paths,
    table::{Slot, Table},
    tally::Tally,
};

/// One tenant at one revision, without text. A clone shares the documents and copies the indexes.
#[derive(Clone, Default)]
pub struct Catalog {
    pub(crate) table: Table,
    pub(crate) ids: Ids,
    pub(crate) paths: Paths,
    pub(crate) graph: Graph,
    pub(crate) tally: Tally,
    pub(crate) digest: Digest,
    pub(crate) facts: Facts,
    /// By slot. A vacant slot keeps the stamp of its last document.
    pub(crate) stamps: Vec<Option<Stamp>>,
}

impl Catalog {
    /// The document at this address, concept or not.
    pub fn document(&self, address: &Address) -> Option<&Arc<Document>> {
        self.table.get(self.slot(address)?)
    }

    /// The document in this slot, concept or not.
    pub fn document_at(&self, slot: Slot) -> Option<&Arc<Document>> {
        self.table.get(slot)
    }

    /// Every document, in no particular order.
    pub fn documents(&self) -> impl Iterator<Item = &Arc<Document>> {
        self.table.documents()
    }

    /// The documents of one bundle, in no particular order.
    pub fn documents_in(&self, bundle: &str) -> impl Iterator<Item = &Arc<Document>> + use<'_> {
        self.table.slots_in(bundle).map(|slot| &self.table[slot])
    }

    /// The slot of the document at this address.
    pub fn slot(&self, address: &Address) -> Option<Slot> {
        self.table.slot(address)
    }

    /// The address that a caller means: that of the document which has it in any Unicode normal
    /// form or, for a new document, one in the bundle and folders as those are spelt.
    pub fn stored_address(&self, address: &Address) -> Address {
        if address.as_str().is_ascii() {
            return address.clone();
        }
        let stored = address.spellings().find(|other| self.slot(other).is_some());
        stored.or_else(|| self.table.in_stored_folders(address)).unwrap_or(address.clone())
    }

    /// How long a vector must be to have a place for every slot.
    pub fn slot_count(&self) -> usize {
        self.table.slot_count()
    }

    /// The id of the concept at this address; `None` for a navigation file too.
    pub fn id(&self, address: &Address) -> Option<&str> {
        Some(self.concept(self.slot(address)?)?.id())
    }

    /// The number of documents, navigation files included.
    pub fn len(&self) -> usize {
        self.table.len()
    }

    /// Whether it has no document.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The length of all sources together.
    pub fn bytes(&self) -> u64 {
        self.table.source_bytes
    }

    /// The number of concepts.
    pub fn concepts(&self) -> usize {
        self.table.concepts
    }

    /// The bundles that hold a concept, sorted. Navigation files alone do not show in a manifest.
    pub fn bundles(&self) -> impl Iterator<Item = &str> {
        self.table.bundles()
    }

    /// The first few of [`Self::bundles`], and how many more there are.
    pub fn first_bundles(&self) -> (Vec<&str>, usize) {
        let first: Vec<_> = self.bundles().take(LISTED_BUNDLES).collect();
        let more = self.table.bundle_count - first.len();
        (first, more)
    }

    /// The one of [`Self::bundles`] that a parameter names: as given or, failing that, encoded or
    /// in another Unicode normal form.
    pub fn find_bundle(&self, parameter: &str) -> Option<&str> {
        let in_any_form = |name: &str| {
            let composed = || self.table.bundle(&nfc(name));
            self.table.bundle(name).or_else(composed).or_else(|| self.table.bundle(&nfd(name)))
        };
        in_any_form(parameter).or_else(|| in_any_form(&decode_cell(parameter)))
    }

    /// Like [`Self::find_bundle`], but a bundle of only navigation files is found too, by its exact name.
    pub fn stored_bundle<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        self.documents_in(name).next().map(|_| name).or_else(|| self.find_bundle(name))
    }

    /// A hash of the documents' addresses, bodies and fields, and of the compiler's version.
    pub fn digest(&self) -> [u8; 32] {
        self.digest.content()
    }

    /// A hash of the digest and of which concepts are stale at `now`.
    pub fn snapshot(&self, now: Timestamp) -> [u8; 32] {
        self.digest.snapshot(now)
    }

    /// The part of [`Self::heap_bytes`] that a clone copies.
    pub fn index_bytes(&self) -> usize {
        self.heap_bytes() - self.table.document_heap_bytes
    }

    /// An estimate of the memory that it takes, documents included, made in constant time.
    pub fn heap_bytes(&self) -> usize {
        self.table.heap_bytes()
            + self.ids.heap_bytes()
            + self.paths.heap_bytes()
            + self.graph.heap_bytes()
            + self.tally.heap_bytes()
            + self.digest.heap_bytes()
            + self.facts.heap_bytes()
            + size_of_val(self.stamps.as_slice())
    }
}

impl fmt::Debug for Catalog {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Catalog").field("documents", &self.len()).finish_non_exhaustive()
    }
}
