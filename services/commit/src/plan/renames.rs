//! Finds the renames in an import, which arrive as a removed file and an added one.

use commonplace_catalog::{Catalog, Change, Moves};
use commonplace_types::{Address, DocumentHash};
use foldhash::HashMap;

/// The addresses at which one text was removed and added.
#[derive(Default)]
struct Candidates<'a> {
    removed: Vec<&'a Address>,
    added: Vec<&'a Address>,
}

/// The documents that `changes` remove and put elsewhere with the same text.
///
/// A redaction follows these back, so a wrong pair would erase another document's past. Where several
/// files have one text, only those that kept their file name are paired.
pub(super) fn find_renames(catalog: &Catalog, changes: &[Change]) -> Moves {
    let mut by_text = HashMap::<DocumentHash, Candidates<'_>>::default();
    for removal in changes.iter().filter(|change| change.hash().is_none()) {
        if let Some(old) = catalog.document(removal.address()).filter(|old| old.bytes() > 0) {
            by_text.entry(old.hash()).or_default().removed.push(removal.address());
        }
    }
    for change in changes {
        if let Some(candidates) = change.hash().and_then(|hash| by_text.get_mut(&hash)) {
            candidates.added.push(change.address());
        }
    }
    let groups = by_text.into_values().flat_map(Candidates::split_if_ambiguous);
    let pair = |group: Candidates<'_>| match (&group.removed[..], &group.added[..]) {
        (&[from], &[to]) => Some((from.clone(), to.clone())),
        _ => None,
    };
    groups.filter_map(pair).collect()
}

impl Candidates<'_> {
    /// Splits the candidates by file name if several addresses were removed or several added.
    fn split_if_ambiguous(self) -> Vec<Self> {
        if self.removed.len() <= 1 && self.added.len() <= 1 {
            return vec![self];
        }
        let mut by_name = HashMap::<&str, Self>::default();
        for address in self.removed {
            by_name.entry(address.file_name()).or_default().removed.push(address);
        }
        for address in self.added {
            by_name.entry(address.file_name()).or_default().added.push(address);
        }
        by_name.into_values().collect()
    }
}
