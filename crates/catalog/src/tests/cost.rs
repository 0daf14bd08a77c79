//! Cost is pinned by counting the work that a change causes, never by timing it.

use super::{put, remove};
use crate::{Catalog, Change};

/// Many folders with an `index.md`, each linking to a hub and to `[[index]]`, as does a note.
fn crowded() -> Catalog {
    let mut changes = vec![put("b/hub.md", "")];
    for folder in 0..300 {
        changes.push(put(&format!("b/f{folder}/index.md"), "[[index]] [hub](../hub.md) [[hub]]"));
        changes.push(put(&format!("b/notes/{folder}.md"), "[[index]] [[missing]]"));
    }
    let mut catalog = Catalog::default();
    catalog.apply(changes);
    catalog
}

/// How many links are resolved and how many ids are given.
fn work(change: Change) -> (usize, usize) {
    let applied = crowded().apply_reporting(vec![change]);
    (applied.relinked.len(), applied.renamed.len())
}

#[test]
fn one_more_namesake_disturbs_no_other_document() {
    assert_eq!(work(put("b/new/index.md", "[[hub]]")), (1, 1));
    assert_eq!(work(put("other/index.md", "")), (0, 1));
    assert_eq!(work(remove("b/f77/index.md")), (0, 0));
}

#[test]
fn editing_a_hub_or_adding_its_namesake_leaves_its_backlinks_alone() {
    assert_eq!(work(put("b/hub.md", "New text.")), (0, 0));
    assert_eq!(work(put("b/hub/README.md", "")), (0, 1));
    assert_eq!(work(put("b/x/hub.md", "")), (0, 1));
}

#[test]
fn only_links_that_really_change_are_resolved_again() {
    assert_eq!(work(put("b/missing.md", "")), (300, 1));
    assert_eq!(work(put("b/notes/0.md", "Now with prose. [[index]] [[missing]]")), (0, 0));
}
