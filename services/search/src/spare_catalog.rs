//! A second catalog of a tenant, which can be taken back to an earlier revision while the first is being read.

use std::sync::Arc;

use commonplace_catalog::{Catalog, Change};
use commonplace_runtime::{Cost, offload};
use parking_lot::Mutex;

/// It is made when it is first borrowed, and follows the model's catalog from then on.
#[derive(Default)]
pub(crate) struct SpareCatalog(Arc<Mutex<State>>);

#[derive(Default)]
enum State {
    #[default]
    Absent,
    Idle(Box<Catalog>),
    /// With the changes that it has missed.
    Lent(Vec<Change>),
}

/// The spare catalog, at the revision that it was borrowed at. Unless it is given back, it is lost.
pub(crate) struct Borrowed {
    pub(crate) catalog: Catalog,
    lender: Arc<Mutex<State>>,
}

/// A copy is made to be changed, so it starts with none.
impl Clone for SpareCatalog {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl SpareCatalog {
    pub(crate) fn exists(&self) -> bool {
        !matches!(*self.0.lock(), State::Absent)
    }

    /// Takes the `changes` that the model's catalog takes.
    pub(crate) fn apply(&self, changes: &[Change]) {
        match &mut *self.0.lock() {
            State::Absent => {}
            State::Idle(catalog) => _ = catalog.apply(changes.to_vec()),
            State::Lent(missed) => missed.extend_from_slice(changes),
        }
    }

    /// Borrows it, or else a new copy of the model's `catalog`. It must not be lent already.
    pub(crate) fn borrow(&self, catalog: &Catalog) -> Borrowed {
        let state = std::mem::replace(&mut *self.0.lock(), State::Lent(Vec::new()));
        let catalog = match state {
            State::Idle(spare) => *spare,
            State::Absent | State::Lent(_) => catalog.clone(),
        };
        Borrowed { catalog, lender: Arc::clone(&self.0) }
    }
}

impl Borrowed {
    /// The catalog must be as it was borrowed.
    pub(crate) fn give_back(mut self) {
        let mut state = self.lender.lock();
        if let State::Lent(missed) = std::mem::take(&mut *state) {
            offload(Cost::documents(missed.len()), || self.catalog.apply(missed));
            *state = State::Idle(Box::new(std::mem::take(&mut self.catalog)));
        }
    }
}

impl Drop for Borrowed {
    fn drop(&mut self) {
        let mut state = self.lender.lock();
        if matches!(*state, State::Lent(_)) {
            *state = State::Absent;
        }
    }
}
