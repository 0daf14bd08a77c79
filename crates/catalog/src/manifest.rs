//! The manifest: one line of tab-separated values for each concept.

use commonplace_types::{
    encode_cell,
    table::{COLUMNS, Row, write_header},
};
use jiff::Timestamp;

use crate::{catalog::Catalog, concept::Concept};

impl Catalog {
    /// The manifest at `now`: whole, or with only the rows of one of [`Self::bundles`].
    pub fn manifest(&self, tenant: &str, bundle: Option<&str>, now: Timestamp) -> String {
        let (listed, more) = match bundle {
            Some(_) => self.first_bundles_by_cell(),
            None => (by_cell(self.bundles().collect()), 0),
        };
        let mut manifest = String::new();
        write_header(&mut manifest, tenant, listed.iter().copied(), more);
        manifest.extend([COLUMNS, "\n"]);
        for bundle in bundle.map_or(listed, |bundle| vec![bundle]) {
            for concept in self.sorted_by_id(self.table.slots_in(bundle)) {
                concept.row(now).write(&mut manifest);
            }
        }
        manifest
    }

    /// [`Self::first_bundles`], in the order of a manifest.
    pub fn first_bundles_by_cell(&self) -> (Vec<&str>, usize) {
        let (first, more) = self.first_bundles();
        (by_cell(first), more)
    }
}

/// A manifest has its bundles in the order of their encoded names.
fn by_cell(mut bundles: Vec<&str>) -> Vec<&str> {
    bundles.sort_by_key(|bundle| encode_cell(bundle));
    bundles
}

impl<'a> Concept<'a> {
    /// Its row as of `now`.
    pub fn row(self, now: Timestamp) -> Row<'a, impl Iterator<Item = &'a str>> {
        let fields = self.compiled();
        Row {
            id: self.id(),
            bundle: self.address().bundle(),
            kind: fields.kind(),
            status: self.status(now),
            grain: fields.grain(),
            summary: fields.summary(),
            links: self.links().into_iter().map(Concept::id),
        }
    }
}
