//! When each document was last changed, and by whom.
//!
//! A stamp comes from the log and not from the text, so applying a change leaves it alone. It is set once the
//! change is known to be committed, and so a change that is tried and undone keeps every stamp.

use commonplace_types::{Address, Stamp};

use crate::{catalog::Catalog, table::Slot};

impl Catalog {
    /// Sets the stamp of the document at `address`, if there is one.
    pub fn set_stamp(&mut self, address: &Address, stamp: Option<Stamp>) {
        let Some(slot) = self.slot(address) else { return };
        self.stamps.resize(self.slot_count(), None);
        self.stamps[slot.index()] = stamp;
    }

    /// The stamp of the document in `slot`. It is unknown if the revision was pruned before it was recorded.
    pub fn stamp(&self, slot: Slot) -> Option<&Stamp> {
        self.stamps.get(slot.index())?.as_ref()
    }
}
