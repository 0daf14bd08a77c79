//! Moving documents without changing where any link leads.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use commonplace_markdown::{Link, LinkKind, rewrite_links};
use commonplace_types::Address;

use crate::{
    apply::Change,
    catalog::Catalog,
    graph::{Edge, LinkId, Relinked},
    resolve::Probes,
    style::{Style, rebase},
    table::Slot,
};

/// New targets by kind and old target.
type Retargets = BTreeMap<LinkKind, BTreeMap<String, String>>;

/// Where each document that moves goes.
pub type Moves = BTreeMap<Address, Address>;

/// The links that some moves have to rewrite.
#[derive(Debug)]
pub struct MovePlan {
    documents: BTreeMap<Address, Retargets>,
}

impl MovePlan {
    /// The documents whose text is needed, sorted. Those that move are always among them, under
    /// their old addresses.
    pub fn documents(&self) -> impl ExactSizeIterator<Item = &Address> {
        self.documents.keys()
    }

    /// Whether any link of the document at `address` changes.
    pub fn rewrites(&self, address: &Address) -> bool {
        self.documents.get(address).is_some_and(|retargets| !retargets.is_empty())
    }

    /// The new text of one of [`Self::documents`].
    pub fn rewrite(&self, address: &Address, text: &str) -> String {
        match self.documents.get(address).filter(|retargets| !retargets.is_empty()) {
            Some(new) => rewrite_links(text, |kind, old| Some(new.get(&kind)?.get(old)?.as_str())),
            None => text.to_owned(),
        }
    }
}

impl Catalog {
    /// Finds the links that `moves` would break or lead elsewhere, by trying and undoing them.
    /// `None` unless each goes from a document to a free address of its own.
    pub fn plan_moves(&mut self, moves: &Moves) -> Option<MovePlan> {
        let (mut moved, mut changes, mut taken) = (HashMap::new(), Vec::new(), HashSet::new());
        for (from, to) in moves {
            let slot = self.slot(from).filter(|_| self.slot(to).is_none() && taken.insert(to))?;
            moved.insert(slot, (from, self.graph.edges(slot).to_vec()));
            // The document keeps its slot: the one vacated last is the next one given.
            let relocated = Arc::new(self.table[slot].relocated(to.clone()));
            changes.extend([Change::Remove(from.clone()), Change::Put(relocated)]);
        }
        let applied = self.apply_reporting(changes);
        let old_address = |slot| moved.get(&slot).map_or(self.table[slot].address(), |it| it.0);

        let mut documents: BTreeMap<_, _> =
            moves.keys().map(|from| (from.clone(), Retargets::new())).collect();
        for &Relinked { link: id, previous } in &applied.relinked {
            let (source, origin) = (&self.table[id.source], old_address(id.source));
            let link = source.compiled().link(id.index as usize);
            let own_edge = moved.get(&id.source).map(|(_, edges)| edges[id.index as usize]);
            let new = match own_edge.map_or(previous, Edge::target) {
                Some(wanted) => {
                    self.retarget(id, Style::of(link, origin, old_address(wanted)), wanted)
                }
                None => own_edge.and_then(|_| rebase(link, origin, source.address())),
            };
            if let Some(new) = new.filter(|new| new != link.target) {
                let retargets = documents.entry(origin.clone()).or_default();
                retargets.entry(link.kind).or_default().insert(link.target.to_owned(), new);
            }
        }
        self.apply(applied.undo);
        Some(MovePlan { documents })
    }

    /// The spelling nearest to `style` that leads to `wanted`; `None` if the link needs no change.
    fn retarget(&self, id: LinkId, style: Style, wanted: Slot) -> Option<String> {
        if self.graph.edges(id.source)[id.index as usize].target() == Some(wanted) {
            return None;
        }
        let source = &self.table[id.source];
        let link = source.compiled().link(id.index as usize);
        let spellings = style.spellings(source.address(), self.table[wanted].address());
        let mut targets: Vec<_> = spellings.iter().map(|path| link.kind.encode(path)).collect();
        let fitting = targets.iter().position(|target| {
            let probes = Probes::of(source.address(), Link { target, ..link });
            probes.resolve(&self.table, &self.paths).target == Some(wanted)
        });
        targets.truncate(fitting.map_or(usize::MAX, |position| position + 1));
        targets.pop()
    }
}
