//! Changing a catalog in place.

use std::sync::Arc;

use commonplace_markdown::Link;
use commonplace_types::{Address, DocumentHash};

use crate::{
    catalog::Catalog,
    document::Document,
    graph::{Linker, Relinked},
    table::Slot,
};

/// What happens to one address.
#[derive(Clone, Debug)]
pub enum Change {
    /// Creates the document, or replaces it in the slot it has.
    Put(Arc<Document>),
    /// Does nothing if there is no such document.
    Remove(Address),
}

impl Change {
    /// The hash that the document has afterwards, unless it is removed.
    pub fn hash(&self) -> Option<DocumentHash> {
        match self {
            Self::Put(document) => Some(document.hash()),
            Self::Remove(_) => None,
        }
    }

    /// The address that it changes.
    pub fn address(&self) -> &Address {
        match self {
            Self::Put(document) => document.address(),
            Self::Remove(address) => address,
        }
    }
}

/// What a batch of changes did.
pub(crate) struct Applied {
    /// The changes that lead back, and give every document its old slot.
    pub(crate) undo: Vec<Change>,
    /// The concepts whose id may have changed, new ones included, in order of slot. A concept can
    /// be here without being in the batch, when a namesake came or went.
    pub(crate) renamed: Vec<Slot>,
    pub(crate) relinked: Vec<Relinked>,
}

impl Catalog {
    /// Applies `changes` in order, and returns the changes that undo them, slots included.
    pub fn apply(&mut self, changes: Vec<Change>) -> Vec<Change> {
        self.apply_reporting(changes).undo
    }

    /// Like [`Self::apply`], and tells which ids and links were affected.
    pub(crate) fn apply_reporting(&mut self, changes: Vec<Change>) -> Applied {
        let mut batch = Batch { catalog: self, detached: Vec::new() };
        let mut undo: Vec<_> = changes.into_iter().filter_map(|c| batch.apply(c)).collect();
        undo.reverse();
        batch.linker().settle();
        let relinked = batch.detached;
        self.digest.settle();
        Applied { undo, renamed: self.ids.settle(&self.table), relinked }
    }
}

/// A catalog whose links, ids and digest are not yet settled.
struct Batch<'a> {
    catalog: &'a mut Catalog,
    detached: Vec<Relinked>,
}

impl Batch<'_> {
    /// Returns the change that undoes this one.
    fn apply(&mut self, change: Change) -> Option<Change> {
        let Some(slot) = self.catalog.table.slot(change.address()) else {
            let Change::Put(document) = change else { return None };
            let undo = Change::Remove(document.address().clone());
            self.add(document);
            return Some(undo);
        };
        let old = Arc::clone(&self.catalog.table[slot]);
        match change {
            Change::Remove(_) => self.remove(slot, &old),
            Change::Put(new) if answers_same_links(&old, &new) => self.replace(slot, &old, new),
            Change::Put(new) => {
                self.remove(slot, &old);
                self.add(new);
            }
        }
        Some(Change::Put(old))
    }

    fn add(&mut self, document: Arc<Document>) {
        let slot = self.catalog.table.insert(Arc::clone(&document));
        self.catalog.ids.add(slot);
        self.catalog.digest.add(slot, &document);
        self.catalog.tally.add(&document);
        self.catalog.facts.add(slot, &document);
        for watch in self.catalog.paths.insert(&self.catalog.table, slot) {
            self.linker().detach_watchers(watch);
        }
        self.linker().add_links(slot);
    }

    fn remove(&mut self, slot: Slot, document: &Document) {
        self.linker().remove_links(slot);
        self.linker().detach_backlinks(slot);
        self.catalog.paths.remove(&self.catalog.table, slot);
        self.catalog.tally.remove(document);
        self.catalog.facts.remove(slot, document);
        self.catalog.digest.remove(slot, document);
        self.catalog.ids.remove(slot, document.address());
        self.catalog.table.remove(slot);
    }

    /// With address, role and aliases the same, no id and no other document's link can change.
    fn replace(&mut self, slot: Slot, old: &Document, new: Arc<Document>) {
        self.catalog.digest.remove(slot, old);
        self.catalog.digest.add(slot, &new);
        self.catalog.tally.remove(old);
        self.catalog.tally.add(&new);
        self.catalog.facts.remove(slot, old);
        self.catalog.facts.add(slot, &new);
        let without_line = |link| Link { line: 0, ..link };
        if old.compiled().links().map(without_line).eq(new.compiled().links().map(without_line)) {
            return self.catalog.table.replace(slot, new);
        }
        self.linker().remove_links(slot);
        self.catalog.table.replace(slot, new);
        self.linker().add_links(slot);
    }

    fn linker(&mut self) -> Linker<'_> {
        let Catalog { graph, table, paths, tally, .. } = self.catalog;
        Linker { graph, table, paths, tally, detached: &mut self.detached }
    }
}

/// Whether other documents' links resolve in the same way to both versions of a document.
fn answers_same_links(old: &Document, new: &Document) -> bool {
    old.role() == new.role() && old.compiled().aliases().eq(new.compiled().aliases())
}
