//! The read model: a tenant's catalog, with its documents' texts, their index and their vectors.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
    hash::BuildHasher,
    sync::Arc,
};

use commonplace_catalog::{Catalog, Change, Concept, Document, Slot};
use commonplace_index::{DocumentTerms, Fields, Index};
use commonplace_markdown::fold;
use commonplace_models::{Model, Update};
use commonplace_runtime::{Cost, offload};
use commonplace_store::Size;
use commonplace_types::{Address, DocumentHash, strip_extension};
use foldhash::fast::RandomState;
use jiff::Timestamp;
use rayon::prelude::*;

use crate::{
    criteria::VerdictCache, manifests::Manifests, meaning::VectorsByModel,
    spare_catalog::SpareCatalog, stored_text::StoredText,
};

/// What a concept takes beside its catalog entry, text and postings, its manifest rows included.
const CONCEPT_BYTES: usize = 350;
/// Concepts leave the index this many at a time, which bounds the memory for their terms.
const UNINDEXED_AT_ONCE: usize = 1024;
/// The bytes of index that are compacted in the time that a byte of text takes to index.
const COMPACTED_PER_BYTE_OF_TEXT: usize = 32;

/// One tenant at one revision. A clone shares the documents and their text.
#[derive(Clone, Default)]
pub(crate) struct SearchModel {
    pub(crate) catalog: Catalog,
    pub(crate) spare: SpareCatalog,
    pub(crate) index: Index,
    pub(crate) manifests: Manifests,
    pub(crate) vectors: VectorsByModel,
    pub(crate) verdicts: VerdictCache,
    /// Every document, in the order of addresses.
    pub(crate) by_address: BTreeMap<Address, Slot>,
    /// By slot. Exactly the documents that are in `index` have one.
    texts: Vec<Option<StoredText>>,
    text_bytes: usize,
    /// Concepts by the hash of their folded title.
    titles: BTreeSet<(u32, Slot)>,
    hasher: RandomState,
}

/// A document that is compiled and analysed.
pub(crate) struct PreparedDocument {
    document: Arc<Document>,
    text: StoredText,
    terms: DocumentTerms,
}

impl Model for SearchModel {
    type Prepared = PreparedDocument;

    fn prepare(address: Address, hash: DocumentHash, text: &str) -> PreparedDocument {
        let document = Arc::new(Document::compile(address, hash, text));
        let body = &text[document.compiled().body_start()..];
        PreparedDocument {
            text: StoredText::new(text),
            terms: document_terms(&document, body),
            document,
        }
    }

    fn apply(&mut self, updates: Vec<Update<PreparedDocument>>) {
        self.manifests = Manifests::default();
        updates.chunks(UNINDEXED_AT_ONCE).for_each(|updates| self.unindex(updates));
        if self.index.needs_compaction() {
            let cost = Cost::text(self.index.heap_bytes() / COMPACTED_PER_BYTE_OF_TEXT);
            offload(cost, || self.index.compact());
        }
        let changes: Vec<_> = updates.iter().map(catalog_change).collect();
        self.spare.apply(&changes);
        self.catalog.apply(changes);
        self.texts.resize(self.catalog.slot_count(), None);
        self.verdicts.prepare_change(self.catalog.slot_count());
        for update in updates {
            if let Update::Put(PreparedDocument { document, text, terms }, stamp) = update
                && let Some(slot) = self.catalog.slot(document.address())
            {
                if document.is_concept() {
                    self.titles.insert((self.title_key(document.compiled().title()), slot));
                }
                self.catalog.set_stamp(document.address(), stamp);
                self.by_address.insert(document.address().clone(), slot);
                self.verdicts.forget(slot);
                self.text_bytes += text.heap_bytes();
                self.texts[slot.index()] = Some(text);
                self.index.insert(slot.0, &terms);
                self.vectors.mark_stale(slot);
            }
        }
    }

    fn heap_bytes(&self) -> u64 {
        let concepts = self.text_bytes + self.catalog.len() * CONCEPT_BYTES;
        let indexes =
            self.index.heap_bytes() + self.vectors.heap_bytes() + self.verdicts.heap_bytes();
        let spare = if self.spare.exists() { self.catalog.index_bytes() } else { 0 };
        (concepts + self.catalog.heap_bytes() + spare + indexes) as u64
    }

    fn estimate(size: Size) -> u64 {
        size.bytes * 3 / 2 + size.documents * 1200
    }
}

impl SearchModel {
    /// The text after a concept's frontmatter.
    pub(crate) fn body<'m>(&'m self, concept: Concept<'_>) -> Cow<'m, str> {
        let body = |text: &'m StoredText| text.text_from(concept.compiled().body_start());
        self.texts[concept.slot().index()].as_ref().map(body).unwrap_or_default()
    }

    /// The whole source of the document in `slot`, for which `buffer` may be needed.
    pub(crate) fn source<'a>(&'a self, slot: Slot, buffer: &'a mut Vec<u8>) -> &'a [u8] {
        self.texts[slot.index()].as_ref().map_or(&[], |text| text.bytes(buffer))
    }

    /// The concepts with this title, in any letter case, in no particular order.
    pub(crate) fn titled<'a>(&'a self, title: &str) -> impl Iterator<Item = Concept<'a>> {
        let key = self.title_key(title);
        let candidates = self.titles.range((key, Slot(0))..=(key, Slot(u32::MAX)));
        let concepts = candidates.filter_map(|&(_, slot)| self.catalog.concept(slot));
        concepts.filter(move |concept| fold(concept.compiled().title()) == fold(title))
    }

    fn title_key(&self, title: &str) -> u32 {
        self.hasher.hash_one(fold(title)) as u32
    }

    /// Takes the documents that `updates` replace or remove out of everything but the catalog.
    fn unindex(&mut self, updates: &[Update<PreparedDocument>]) {
        let mut leaving = Vec::new();
        for update in updates {
            let address = match update {
                Update::Put(entry, _) => entry.document.address(),
                Update::Remove(address) => address,
            };
            let Some(slot) = self.catalog.slot(address) else { continue };
            if let Some((document, text)) =
                self.catalog.document_at(slot).zip(self.texts[slot.index()].take())
            {
                self.titles.remove(&(self.title_key(document.compiled().title()), slot));
                self.by_address.remove(address);
                self.text_bytes -= text.heap_bytes();
                self.vectors.mark_stale(slot);
                leaving.push((slot, &**document, text));
            }
        }
        let cost: Cost =
            leaving.iter().map(|(_, it, _)| Cost::text(it.compiled().body_bytes())).sum();
        // The caller cannot know that this is slow: deleting a large document is a small update.
        offload(cost, || {
            let analyse = |(slot, document, text): (Slot, &Document, StoredText)| {
                (slot, document_terms(document, &text.text_from(document.compiled().body_start())))
            };
            let terms: Vec<_> = if cost.is_large() {
                leaving.into_par_iter().map(analyse).collect()
            } else {
                leaving.into_iter().map(analyse).collect()
            };
            for (slot, terms) in terms {
                self.index.remove(slot.0, &terms);
            }
        });
    }
}

/// What `update` does to the catalog.
fn catalog_change(update: &Update<PreparedDocument>) -> Change {
    match update {
        Update::Put(entry, _) => Change::Put(Arc::clone(&entry.document)),
        Update::Remove(address) => Change::Remove(address.clone()),
    }
}

/// The index gets the parts of the address that ids are made of, not the id. That way a namesake's
/// coming and going, which changes the id, costs no reindexing.
fn document_terms(document: &Document, body: &str) -> DocumentTerms {
    let fields = document.compiled();
    // The pages that it lists are found by themselves.
    if fields.is_bare_listing() {
        return DocumentTerms::of(Fields::default());
    }
    let address = document.address().as_str();
    let (folder, file) =
        strip_extension(address).and_then(|path| path.rsplit_once('/')).unwrap_or_default();
    let stands_for_folder = document.address().stands_for_folder();
    let folder_name = folder.rsplit('/').next().filter(|_| stands_for_folder).unwrap_or_default();
    let names = [file, folder_name, fields.title()];
    // A table of contents is named for the pages in it, and must not come before them.
    let is_listing = stands_for_folder && !document.is_concept();

    let written_status = fields.status(Timestamp::MIN);
    let mut labels =
        vec![folder, fields.kind(), written_status, fields.grain(), fields.description()];
    labels.extend(fields.tags().chain(fields.aliases()));
    let details: Vec<_> = fields.other_fields().map(|(_, value)| value).collect();
    DocumentTerms::of(Fields {
        names: if is_listing { &[] } else { &names },
        labels: &labels,
        details: &details,
        body: &fields.blanked(body),
    })
}
