//! A document that has an id.

use std::sync::Arc;

use commonplace_markdown::Compiled;
use commonplace_types::{Address, Stamp, decode_cell, nfc, strip_extension};

use crate::{catalog::Catalog, document::Document, table::Slot};

/// A view of one concept in its catalog, or of a navigation file, whose id is its address.
#[derive(Clone, Copy)]
pub struct Concept<'a> {
    pub(crate) catalog: &'a Catalog,
    slot: Slot,
    id: &'a str,
}

impl Catalog {
    /// The concept in this slot; `None` if it is vacant or holds a navigation file.
    pub fn concept(&self, slot: Slot) -> Option<Concept<'_>> {
        self.readable(slot).filter(|found| found.document().is_concept())
    }

    /// The concept or navigation file in this slot.
    pub fn readable(&self, slot: Slot) -> Option<Concept<'_>> {
        Some(Concept { catalog: self, slot, id: self.ids.get(slot)? })
    }

    /// The document with exactly this id.
    fn find_by_id(&self, id: &str) -> Option<Concept<'_>> {
        let name = decode_cell(id);
        let slot = self.ids.find(&name).or_else(|| self.slot_at(&name))?;
        self.readable(slot).filter(|found| found.id == id)
    }

    /// The document that a caller means: by id, else by `bundle/path.md`, else by unencoded id, else
    /// by a path without extension, as the Open Knowledge Format writes ids.
    pub fn find(&self, name: &str) -> Option<Concept<'_>> {
        self.find_by_id(name).or_else(|| {
            let by_path = || self.paths.only_at(&self.table, &decode_cell(name));
            self.readable(
                self.slot_at(name).or_else(|| self.ids.find(&nfc(name))).or_else(by_path)?,
            )
        })
    }

    /// Up to `limit` concepts that a name which is no id could mean, because their paths end with it.
    pub fn candidates(&self, name: &str, limit: usize) -> Vec<Concept<'_>> {
        let name = decode_cell(name);
        let ending = strip_extension(&name).unwrap_or(&name);
        let namesakes = |ending| self.paths.ending_with(ending).iter().copied().take(limit);
        let whole = self.sorted_by_id(namesakes(ending));
        // The folder or bundle that it gives may be the mistake.
        let file_name = ending.rsplit('/').next().filter(|_| whole.is_empty());
        file_name.map_or(whole, |name| self.sorted_by_id(namesakes(name)))
    }

    fn slot_at(&self, address: &str) -> Option<Slot> {
        let (bundle, path) = address.split_once('/')?;
        let in_any_form = || self.slot(&self.stored_address(&Address::new(bundle, path).ok()?));
        self.table.find(bundle, path).or_else(in_any_form)
    }

    /// The concepts among `slots`, each once, sorted by id.
    pub(crate) fn sorted_by_id(&self, slots: impl Iterator<Item = Slot>) -> Vec<Concept<'_>> {
        let mut concepts: Vec<_> = slots.filter_map(|slot| self.concept(slot)).collect();
        concepts.sort_unstable_by_key(|concept| concept.id);
        concepts.dedup_by_key(|concept| concept.slot);
        concepts
    }
}

impl<'a> Concept<'a> {
    /// Its slot.
    pub fn slot(self) -> Slot {
        self.slot
    }

    /// Its id, encoded as it stands in a manifest.
    pub fn id(self) -> &'a str {
        self.id
    }

    /// Its document.
    pub fn document(self) -> &'a Arc<Document> {
        &self.catalog.table[self.slot]
    }

    /// Where it lives.
    pub fn address(self) -> &'a Address {
        self.document().address()
    }

    /// When it was last changed and by whom, if that is known.
    pub fn stamp(self) -> Option<&'a Stamp> {
        self.catalog.stamp(self.slot)
    }

    /// Its fields and sections.
    pub fn compiled(self) -> &'a Compiled {
        self.document().compiled()
    }

    /// The other concepts that it links to, sorted by id.
    pub fn links(self) -> Vec<Concept<'a>> {
        let targets = self.catalog.graph.edges(self.slot).iter().filter_map(|edge| edge.target());
        self.catalog.sorted_by_id(targets.filter(|&target| target != self.slot))
    }

    /// The other concepts that link to it, sorted by id.
    pub fn backlinks(self) -> Vec<Concept<'a>> {
        let sources = self.catalog.graph.backlinks(self.slot).map(|link| link.source);
        self.catalog.sorted_by_id(sources.filter(|&source| source != self.slot))
    }
}
