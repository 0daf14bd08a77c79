//! Makes the links in texts from the past follow the documents that have been moved since.

use std::sync::Arc;

use commonplace_catalog::{Change, Document, MovePlan, Moves};
use commonplace_types::Address;
use foldhash::HashMap;

use crate::plan::draft::Draft;

/// How later moves would have rewritten some earlier texts, had those been current.
pub(super) struct Relinking {
    plan: MovePlan,
    /// The address that each moved document had before, by the one that it has now.
    first_address: HashMap<Address, Address>,
}

impl Relinking {
    /// Tries `moves` again on the open revision of `draft`, which must be empty, with `earlier` documents in place.
    /// `None` if there is no move to follow.
    pub(super) fn new(
        draft: &mut Draft<'_>,
        moves: &Moves,
        earlier: impl Iterator<Item = Arc<Document>>,
    ) -> Option<Self> {
        let catalog = draft.catalog();
        let can_go_back = moves.iter().filter(|(first, _)| catalog.slot(first).is_none());
        let moved: Vec<_> =
            can_go_back.filter_map(|(first, now)| Some((first, catalog.document(now)?))).collect();
        if moved.is_empty() {
            return None;
        }
        let moves: Moves =
            moved.iter().map(|&(first, it)| (first.clone(), it.address().clone())).collect();
        let first_address: HashMap<_, _> =
            moves.iter().map(|(first, now)| (now.clone(), first.clone())).collect();
        let put_back = |document: Arc<Document>| match first_address.get(document.address()) {
            Some(first) => Change::Put(Arc::new(document.relocated(first.clone()))),
            None => Change::Put(document),
        };
        let documents = moved.iter().map(|(_, document)| Arc::clone(document)).chain(earlier);
        let changes =
            moves.values().cloned().map(Change::Remove).chain(documents.map(put_back)).collect();
        draft.apply(changes);
        let plan = draft.plan_moves(&moves);
        draft.discard();
        Some(Self { plan: plan?, first_address })
    }

    /// Whether the earlier text of the document that is to be at `address` has a link to rewrite.
    pub(super) fn changes(&self, address: &Address) -> bool {
        self.plan.rewrites(self.first_address.get(address).unwrap_or(address))
    }

    pub(super) fn rewrite(&self, address: &Address, text: &str) -> String {
        self.plan.rewrite(self.first_address.get(address).unwrap_or(address), text)
    }
}
