//! Which concepts have taken the place of others, by `supersedes` and `superseded_by`.

use commonplace_markdown::Relation;
use foldhash::HashSet;
use jiff::Timestamp;

use crate::{catalog::Catalog, concept::Concept, table::Slot};

/// The status of a concept that has a successor.
const SUPERSEDED: &str = "superseded";

impl<'a> Concept<'a> {
    /// Whether another concept has taken its place.
    pub fn is_superseded(self) -> bool {
        self.catalog.graph.successors(self.slot()).next().is_some()
    }

    /// `superseded`, or else the status that its own text gives it.
    pub fn status(self, now: Timestamp) -> &'a str {
        if self.is_superseded() { SUPERSEDED } else { self.compiled().status(now) }
    }

    /// The concepts that count in its place now, sorted by id: the ends of all chains of successors. If those
    /// only run in a circle, they are its direct successors.
    pub fn current_successors(self) -> Vec<Concept<'a>> {
        if !self.is_superseded() {
            return Vec::new();
        }
        let graph = &self.catalog.graph;
        let (mut seen, mut unvisited) = (HashSet::default(), vec![self.slot()]);
        while let Some(slot) = unvisited.pop() {
            unvisited.extend(graph.successors(slot).filter(|&next| seen.insert(next)));
        }
        seen.retain(|&slot| graph.successors(slot).next().is_none());
        if seen.is_empty() {
            seen.extend(graph.successors(self.slot()));
        }
        self.catalog.sorted_by_id(seen.into_iter())
    }

    /// The concepts that its own `supersedes` names, sorted by id.
    pub fn supersedes(self) -> Vec<Concept<'a>> {
        self.catalog.sorted_by_id(self.catalog.superseded_from(self.slot()))
    }
}

impl Catalog {
    /// The targets of the links under `supersedes` in the document at `source`.
    pub(crate) fn superseded_from(&self, source: Slot) -> impl Iterator<Item = Slot> {
        let links = self.table[source].compiled().links().zip(self.graph.edges(source));
        links
            .filter(|(link, _)| link.relation == Relation::Supersedes)
            .filter_map(|(_, edge)| edge.target())
    }
}
