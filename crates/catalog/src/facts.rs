//! The remembered notes, by what they say.

use std::collections::BTreeSet;

use commonplace_markdown::FactKey;

use crate::{
    catalog::Catalog, concept::Concept, document::Document, groups::tree_bytes, table::Slot,
};

#[derive(Clone, Default)]
pub(crate) struct Facts(BTreeSet<(FactKey, Slot)>);

impl Facts {
    pub(crate) fn add(&mut self, slot: Slot, document: &Document) {
        self.0.extend(document.compiled().fact().map(|fact| (fact, slot)));
    }

    pub(crate) fn remove(&mut self, slot: Slot, document: &Document) {
        if let Some(fact) = document.compiled().fact() {
            self.0.remove(&(fact, slot));
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        tree_bytes::<(FactKey, Slot)>(self.0.len())
    }
}

impl Catalog {
    /// The remembered notes that say `fact`, sorted by id.
    pub fn notes_saying(&self, fact: FactKey) -> Vec<Concept<'_>> {
        let notes = self.facts.0.range((fact, Slot(0))..=(fact, Slot(u32::MAX)));
        self.sorted_by_id(notes.map(|&(_, slot)| slot))
    }
}
