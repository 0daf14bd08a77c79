//! Moving a document without changing where any link leads.

use std::collections::BTreeMap;
use std::sync::Arc;

use commonplace_markdown::{Link, LinkKind, rewrite_links};

use crate::address::Address;
use crate::apply::Change;
use crate::catalog::Catalog;
use crate::graph::{LinkId, Relinked};
use crate::resolve::Probes;
use crate::style::{Style, rebase};
use crate::table::Slot;

/// New targets by kind and old target.
type Retargets = BTreeMap<LinkKind, BTreeMap<String, String>>;

/// The links that one move has to rewrite.
#[derive(Debug)]
pub struct MovePlan {
    documents: BTreeMap<Address, Retargets>,
}

impl MovePlan {
    /// The documents whose text is needed, sorted. The moved one is always among them, under its
    /// old address.
    pub fn documents(&self) -> impl ExactSizeIterator<Item = &Address> {
        self.documents.keys()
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
    /// Finds the links that a move would break or lead elsewhere, by trying it and undoing it.
    /// `None` if there is no document at `from`, or there is one at `to`.
    pub fn plan_move(&mut self, from: &Address, to: &Address) -> Option<MovePlan> {
        let moved = self.slot(from).filter(|_| self.slot(to).is_none())?;
        let own_edges = self.graph.edges(moved).to_vec();
        let relocated = Arc::new(self.table[moved].relocated(to.clone()));
        // The document keeps its slot: the one vacated last is the next one given.
        let applied =
            self.apply_reporting(vec![Change::Remove(from.clone()), Change::Put(relocated)]);

        let mut documents = BTreeMap::from([(from.clone(), Retargets::new())]);
        for &Relinked { link: id, previous } in &applied.relinked {
            let (origin, wanted) = if id.source == moved {
                (from, own_edges[id.index as usize].target())
            } else {
                (self.table[id.source].address(), previous)
            };
            let link = self.table[id.source].compiled().link(id.index as usize);
            let new = match wanted {
                Some(wanted) => {
                    let old = if wanted == moved { from } else { self.table[wanted].address() };
                    self.retarget(id, Style::of(link, origin, old), wanted)
                }
                None if id.source == moved => rebase(link, from, to),
                None => None,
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
