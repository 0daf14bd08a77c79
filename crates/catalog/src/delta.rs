//! How the manifest differs from an earlier one.

use std::collections::{BTreeMap, BTreeSet};

use commonplace_types::{Address, encode_cell};
use jiff::Timestamp;

use crate::{
    apply::{Applied, Change},
    catalog::Catalog,
};

/// What turns an earlier manifest into the present one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Delta {
    /// The rows that are new or differ, in the manifest's order, each with its line break.
    pub rows: String,
    /// The ids that have no row any more, sorted.
    pub removed: Vec<String>,
}

/// Rows by bundle cell and id.
type Rows = BTreeMap<(String, String), String>;

impl Catalog {
    /// Compares the manifest at `now` with that of the state which `back` leads to, at `then`;
    /// with `bundle`, only that bundle's. Leaves the catalog as it was, slots included.
    pub fn delta(
        &mut self,
        back: Vec<Change>,
        then: Timestamp,
        now: Timestamp,
        bundle: Option<&str>,
    ) -> Delta {
        let superseded_now = self.superseded_by_any(back.iter().map(Change::address));
        let applied = self.apply_reporting(back);
        let mut touched = self.touched(&applied, then, now);
        touched.extend([superseded_now, self.superseded_by_any(touched.iter())].concat());
        touched.retain(|address| bundle.is_none_or(|bundle| address.bundle() == bundle));
        let old = self.rows(&touched, then);
        self.apply(applied.undo);
        let new = self.rows(&touched, now);

        let kept: BTreeSet<&String> = new.keys().map(|(_, id)| id).collect();
        let gone = old.keys().map(|(_, id)| id).filter(|id| !kept.contains(id));
        let mut removed: Vec<String> = gone.cloned().collect();
        removed.sort_unstable();
        let differing = new.iter().filter(|&(key, row)| old.get(key) != Some(row));
        Delta { rows: differing.map(|(_, row)| row.as_str()).collect(), removed }
    }

    /// Every address whose row may differ on the two sides of `applied`.
    fn touched(&self, applied: &Applied, then: Timestamp, now: Timestamp) -> BTreeSet<Address> {
        let renamed = applied.renamed.iter().copied();
        let naming = renamed.clone().flat_map(|slot| self.graph.backlinks(slot));
        let relinked = applied.relinked.iter().map(|relinked| relinked.link);
        let sources = naming.chain(relinked).map(|link| link.source);
        // A link that now leads elsewhere may have superseded the document that it led to.
        let left = applied.relinked.iter().filter_map(|relinked| relinked.previous);
        let left = left.filter(|&slot| self.table.get(slot).is_some());
        let slots = renamed.chain(sources).chain(left).chain(self.digest.stale_between(then, now));
        let changed = applied.undo.iter().map(Change::address);
        slots.map(|slot| self.table[slot].address()).chain(changed).cloned().collect()
    }

    /// The documents that those at `addresses` supersede.
    fn superseded_by_any<'a>(&self, addresses: impl Iterator<Item = &'a Address>) -> Vec<Address> {
        let superseded =
            addresses.filter_map(|it| self.slot(it)).flat_map(|it| self.superseded_from(it));
        superseded.map(|slot| self.table[slot].address().clone()).collect()
    }

    fn rows(&self, addresses: &BTreeSet<Address>, time: Timestamp) -> Rows {
        let mut rows = Rows::new();
        for concept in addresses.iter().filter_map(|address| self.concept(self.slot(address)?)) {
            let mut row = String::new();
            concept.row(time).write(&mut row);
            let bundle = encode_cell(concept.address().bundle()).into_owned();
            rows.insert((bundle, concept.id().to_owned()), row);
        }
        rows
    }
}
