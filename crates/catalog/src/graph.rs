//! Every link's target, kept up to date.
//!
//! Removing a document can only change the links that led to it: its backlinks. Adding one can only
//! change links that asked a probe it answers: they are registered as watchers. Such links are
//! detached as a batch is applied, and resolved again once at its end.

use std::collections::BTreeSet;

use commonplace_markdown::Relation;

use crate::{
    groups::tree_bytes,
    paths::{Paths, Watch},
    resolve::Probes,
    table::{Slot, Table},
    tally::Tally,
};

/// One link of one document.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LinkId {
    pub(crate) source: Slot,
    pub(crate) index: u32,
}

const FIRST: LinkId = LinkId { source: Slot(0), index: 0 };
const LAST: LinkId = LinkId { source: Slot(u32::MAX), index: u32::MAX };

/// The state of one link. `watched` is how many of its probes it is registered under.
#[derive(Clone, Copy)]
pub(crate) enum Edge {
    /// Only while a batch is being applied.
    Detached,
    Dangling {
        watched: u8,
        warns: bool,
    },
    Resolved {
        watched: u8,
        target: Slot,
    },
}

impl Edge {
    pub(crate) fn target(self) -> Option<Slot> {
        if let Self::Resolved { target, .. } = self { Some(target) } else { None }
    }
}

/// A link that a batch resolved anew, with where it led before.
pub(crate) struct Relinked {
    pub(crate) link: LinkId,
    pub(crate) previous: Option<Slot>,
}

/// A concept, the one that takes its place, and the link that says so.
type Succession = (Slot, Slot, LinkId);

#[derive(Clone, Default)]
pub(crate) struct Graph {
    /// By slot, in the order of the document's links.
    edges: Vec<Box<[Edge]>>,
    edge_count: usize,
    backlinks: BTreeSet<(Slot, LinkId)>,
    watchers: BTreeSet<(Watch, LinkId)>,
    successions: BTreeSet<Succession>,
}

impl Graph {
    pub(crate) fn edges(&self, source: Slot) -> &[Edge] {
        &self.edges[source.index()]
    }

    /// The links that lead to `target`, those of one source together.
    pub(crate) fn backlinks(&self, target: Slot) -> impl Iterator<Item = LinkId> {
        self.backlinks.range((target, FIRST)..=(target, LAST)).map(|&(_, link)| link)
    }

    /// The concepts that directly take the place of the one in `slot`. They may repeat.
    pub(crate) fn successors(&self, slot: Slot) -> impl Iterator<Item = Slot> {
        let range = (slot, FIRST.source, FIRST)..=(slot, LAST.source, LAST);
        self.successions.range(range).map(|&(_, successor, _)| successor)
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.edges.capacity() * size_of::<Box<[Edge]>>()
            + self.edge_count * size_of::<Edge>()
            + tree_bytes::<(Slot, LinkId)>(self.backlinks.len() + self.watchers.len())
            + tree_bytes::<Succession>(self.successions.len())
    }
}

/// Changes the graph, given the parts of the catalog that it depends on.
pub(crate) struct Linker<'a> {
    pub(crate) graph: &'a mut Graph,
    pub(crate) table: &'a Table,
    pub(crate) paths: &'a Paths,
    pub(crate) tally: &'a mut Tally,
    pub(crate) detached: &'a mut Vec<Relinked>,
}

impl Linker<'_> {
    /// Queues the links of the document now in `source`.
    pub(crate) fn add_links(&mut self, source: Slot) {
        let count = self.table[source].compiled().links().len();
        self.graph.edges.resize(self.table.slot_count(), Box::default());
        self.graph.edges[source.index()] = vec![Edge::Detached; count].into();
        self.graph.edge_count += count;
        let links = (0..count as u32).map(|index| LinkId { source, index });
        self.detached.extend(links.map(|link| Relinked { link, previous: None }));
    }

    /// Forgets the links of the document still in `source`.
    pub(crate) fn remove_links(&mut self, source: Slot) {
        for index in 0..self.graph.edges(source).len() as u32 {
            self.unregister(LinkId { source, index });
        }
        self.graph.edge_count -= std::mem::take(&mut self.graph.edges[source.index()]).len();
    }

    pub(crate) fn detach_backlinks(&mut self, target: Slot) {
        self.detach(self.graph.backlinks(target).collect());
    }

    pub(crate) fn detach_watchers(&mut self, watch: Watch) {
        let watchers = self.graph.watchers.range((watch, FIRST)..=(watch, LAST));
        self.detach(watchers.map(|&(_, link)| link).collect());
    }

    /// Resolves every detached link. Those whose document has gone since leave the queue.
    pub(crate) fn settle(&mut self) {
        let mut detached = std::mem::take(self.detached);
        detached.retain(|&Relinked { link, .. }| {
            let edge = self.graph.edges(link.source).get(link.index as usize);
            let is_waiting = matches!(edge, Some(Edge::Detached));
            if is_waiting {
                self.register(link);
            }
            is_waiting
        });
        *self.detached = detached;
    }

    fn detach(&mut self, links: Vec<LinkId>) {
        for link in links {
            let previous = self.unregister(link).target();
            self.detached.push(Relinked { link, previous });
        }
    }

    /// What the link `id`, which leads to `target`, says about which concept counts.
    fn succession(&self, id: LinkId, target: Slot) -> Option<Succession> {
        let succession = match self.table[id.source].compiled().link(id.index as usize).relation {
            Relation::Mentions => return None,
            Relation::Supersedes => (target, id.source, id),
            Relation::SupersededBy => (id.source, target, id),
        };
        let are_concepts = [id.source, target].iter().all(|&slot| self.table[slot].is_concept());
        (are_concepts && id.source != target).then_some(succession)
    }

    fn register(&mut self, id: LinkId) {
        let document = &self.table[id.source];
        let (address, link) = (document.address(), document.compiled().link(id.index as usize));
        let probes = Probes::of(address, link);
        let resolution = probes.resolve(self.table, self.paths);
        let watched = resolution.watched;
        for probe in probes.iter().take(watched.into()) {
            self.graph.watchers.insert((self.paths.watch(probe, address.bundle()), id));
        }
        let edge = match resolution.target {
            Some(target) => {
                self.graph.backlinks.insert((target, id));
                self.graph.successions.extend(self.succession(id, target));
                Edge::Resolved { watched, target }
            }
            None => {
                let warns = link.expects_document();
                if warns {
                    self.tally.add_warning(address);
                }
                Edge::Dangling { watched, warns }
            }
        };
        self.graph.edges[id.source.index()][id.index as usize] = edge;
    }

    fn unregister(&mut self, id: LinkId) -> Edge {
        let document = &self.table[id.source];
        let address = document.address();
        let edge = &mut self.graph.edges[id.source.index()][id.index as usize];
        let edge = std::mem::replace(edge, Edge::Detached);
        let watched = match edge {
            Edge::Detached => 0,
            Edge::Dangling { watched, warns } => {
                if warns {
                    self.tally.remove_warning(address);
                }
                watched
            }
            Edge::Resolved { watched, target } => {
                self.graph.backlinks.remove(&(target, id));
                if let Some(succession) = self.succession(id, target) {
                    self.graph.successions.remove(&succession);
                }
                watched
            }
        };
        if watched > 0 {
            let probes = Probes::of(address, document.compiled().link(id.index as usize));
            for probe in probes.iter().take(watched.into()) {
                self.graph.watchers.remove(&(self.paths.watch(probe, address.bundle()), id));
            }
        }
        edge
    }
}
