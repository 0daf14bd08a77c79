//! Which documents have diagnostics, kept up to date with each change.

use std::collections::{BTreeMap, BTreeSet};

use commonplace_types::Address;

use crate::{document::Document, groups::tree_bytes};

/// Sorted as diagnostics are listed.
#[derive(Clone, Default)]
pub(crate) struct Tally {
    /// How many warnings each has.
    pub(crate) warned: BTreeMap<Address, u32>,
    pub(crate) warnings: usize,
    /// The concepts without a `type`.
    pub(crate) untyped: BTreeSet<Address>,
}

impl Tally {
    /// Counts what the document has by itself. The graph counts its links.
    pub(crate) fn add(&mut self, document: &Document) {
        if document.compiled().problem().is_some() {
            self.add_warning(document.address());
        }
        if is_untyped(document) {
            self.untyped.insert(document.address().clone());
        }
    }

    pub(crate) fn remove(&mut self, document: &Document) {
        if document.compiled().problem().is_some() {
            self.remove_warning(document.address());
        }
        if is_untyped(document) {
            self.untyped.remove(document.address());
        }
    }

    pub(crate) fn add_warning(&mut self, address: &Address) {
        self.warnings += 1;
        *self.warned.entry(address.clone()).or_default() += 1;
    }

    pub(crate) fn remove_warning(&mut self, address: &Address) {
        self.warnings -= 1;
        match self.warned.get_mut(address) {
            Some(count @ 2..) => *count -= 1,
            _ => drop(self.warned.remove(address)),
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        tree_bytes::<Address>(self.warned.len() + self.untyped.len())
    }
}

pub(crate) fn is_untyped(document: &Document) -> bool {
    document.is_concept() && document.compiled().lacks_type()
}
