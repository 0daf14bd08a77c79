//! Undoes one revision, and keeps what was changed after it.
//!
//! A document that is still as the revision left it gets its earlier text back. One that was changed since is
//! merged: the revision's text is the base, and the current and the earlier text are the two sides.

mod links;
mod trail;

use std::sync::Arc;

use commonplace_catalog::{Change, Document, Moves};
use commonplace_markdown::merge;
use commonplace_proto::v1;
use commonplace_store::changes::LoggedChange;
use commonplace_types::{Address, DocumentHash, Error, Result, RevisionId};
use foldhash::HashSet;
use jiff::Timestamp;

use self::{
    links::Relinking,
    trail::{Trail, net_moves, trails},
};
use super::{
    draft::{Draft, Stop},
    outcome::Outcome,
    texts::CompiledText,
};
use crate::{limits, wire};

const MAX_DOCUMENTS_LISTED: usize = 1000;

pub(crate) struct Revert {
    pub(crate) revision: RevisionId,
    /// The one document whose change is to be undone, by its present address or one that it had then.
    only: Option<Address>,
    expected_revision: Option<String>,
}

/// A document whose later changes have to be kept.
pub(crate) struct Merge {
    address: Address,
    destination: Address,
    pub(crate) base: DocumentHash,
    pub(crate) earlier: DocumentHash,
}

/// All that a revert does, apart from the texts that it needs.
#[derive(Default)]
pub(crate) struct Reversal {
    /// The documents that get an earlier text as it is.
    pub(crate) restored: Vec<(Address, DocumentHash)>,
    pub(crate) merges: Vec<Merge>,
    removed: Vec<Address>,
    moves: Moves,
    later_moves: Moves,
}

/// The texts that a [`Reversal`] needs from the past.
pub(crate) struct EarlierTexts {
    pub(crate) restored: Vec<Arc<Document>>,
    /// The base and the earlier text of each merge.
    pub(crate) merges: Vec<(String, String)>,
}

impl Revert {
    pub(super) fn new(request: &v1::RevertRequest) -> Result<Self> {
        let only = match (&request.bundle, &request.path) {
            (None, None) => None,
            (Some(bundle), Some(path)) => Some(Address::new(bundle, path)?),
            _ => return Err(Error::invalid("bundle and path must be given together")),
        };
        let revision = RevisionId::parse("revision", &request.revision)?;
        Ok(Self { revision, only, expected_revision: request.expected_revision.clone() })
    }

    /// Decides what happens to each document, given the revision's `changes` and the `later` moves, deletions and creations.
    pub(crate) fn reversal(
        &self,
        draft: &Draft<'_>,
        changes: &[LoggedChange],
        later: &[LoggedChange],
    ) -> Result<Reversal> {
        if let Some(expected) = &self.expected_revision {
            draft.expect_revision(expected)?;
        }
        let mut trails = trails(changes, later);
        if let Some(only) = &self.only {
            let spellings: Vec<_> = only.spellings().collect();
            trails.retain(|trail| trail.addresses().any(|address| spellings.contains(address)));
            if trails.is_empty() {
                return Err(
                    Error::invalid(format!("that revision did not change {only}")).in_field("path")
                );
            }
        }
        let mut reversal = Reversal { later_moves: net_moves(later), ..Reversal::default() };
        let conflicts: Vec<_> =
            trails.iter().filter_map(|trail| reversal.add(draft, trail).err()).collect();
        refuse_conflicts(draft, &conflicts)?;
        limits::changes(reversal.merges.len())?;
        let merged = reversal.merges.iter().filter_map(|it| draft.catalog().document(&it.address));
        limits::transaction_text(merged.map(|document| document.bytes() as usize).sum())?;
        Ok(reversal)
    }
}

fn refuse_conflicts(draft: &Draft<'_>, addresses: &[Address]) -> Result<()> {
    let mut sorted: Vec<_> = addresses.iter().collect();
    sorted.sort_unstable();
    let Some(first) = sorted.first() else { return Ok(()) };
    let message = format!("a later change to {first} overlaps that revision's: nothing was undone");
    let conflicts = sorted.iter().map(|address| wire::conflict(address, draft.hash(address)));
    Err(Error::conflict(message).with_conflicts(conflicts.collect()))
}

impl Reversal {
    /// Fails with the address at which a later change is in the way.
    fn add(&mut self, draft: &Draft<'_>, trail: &Trail) -> Result<(), Address> {
        let Trail { earlier, left, address, exists } = trail;
        let current = draft.hash(address).filter(|_| *exists);
        let ((origin, earlier), (left_at, base), current) = match (earlier, left, current) {
            (Some(earlier), Some(left), Some(current)) => (earlier, left, current),
            // What it created is gone, or what it deleted is back.
            (None, _, None) | (_, None, Some(_)) => return Ok(()),
            (None, Some((_, created)), Some(current)) if current == *created => {
                self.removed.push(address.clone());
                return Ok(());
            }
            (Some(deleted), None, None) if draft.hash(&deleted.0).is_none() => {
                self.restored.push(deleted.clone());
                return Ok(());
            }
            _ => return Err(address.clone()),
        };
        let destination = if origin == left_at { address } else { origin };
        if destination != address {
            if address != left_at {
                return Err(address.clone());
            }
            if draft.hash(destination).is_some() {
                return Err(destination.clone());
            }
            self.removed.push(address.clone());
            self.moves.insert(address.clone(), destination.clone());
        } else if current == *earlier {
            return Ok(());
        }
        if current == *base {
            self.restored.push((destination.clone(), *earlier));
        } else {
            let (address, destination) = (address.clone(), destination.clone());
            self.merges.push(Merge { address, destination, base: *base, earlier: *earlier });
        }
        Ok(())
    }

    /// Makes the changes in the open revision of `draft`. The reverted revision was made at `created`.
    pub(crate) fn plan(
        &self,
        draft: &mut Draft<'_>,
        texts: &EarlierTexts,
        created: Timestamp,
    ) -> Result<Outcome, Stop> {
        let compile = |(merge, (_, earlier)): (&Merge, &(String, String))| {
            Arc::new(Document::compile(merge.destination.clone(), merge.earlier, earlier))
        };
        let earlier = texts
            .restored
            .iter()
            .cloned()
            .chain(self.merges.iter().zip(&texts.merges).map(compile));
        let forwards = Relinking::new(draft, &self.later_moves, earlier);
        let follow_moves = |at: &Address, text: &str| {
            forwards.as_ref().map_or_else(|| text.into(), |it| it.rewrite(at, text))
        };
        let is_exact = |it: &&Arc<Document>| {
            forwards.as_ref().is_none_or(|links| !links.changes(it.address()))
        };
        let (exact, outdated): (Vec<_>, Vec<_>) = texts.restored.iter().partition(is_exact);

        // Links that were written to a moved document's new address, or from there, follow it back.
        let back = draft.plan_moves(&self.moves);
        let back = back.ok_or_else(|| Error::internal("a move's preconditions no longer hold"))?;
        let relinked = self.linking_since(draft, back.documents(), created);
        let current =
            self.merges.iter().map(|merge| &merge.address).chain(relinked.iter().copied());
        let current = current.filter_map(|address| draft.catalog().document(address));
        let needed = current.chain(outdated.iter().copied());
        limits::transaction_text(needed.clone().map(|document| document.bytes() as usize).sum())?;
        draft.require_texts(needed.map(|document| document.hash()))?;

        let (mut written, mut conflicts) = (Vec::new(), Vec::new());
        for (Merge { address, destination, .. }, (base, earlier)) in
            self.merges.iter().zip(&texts.merges)
        {
            let ours = back.rewrite(address, &draft.require_text(address)?);
            let base = back.rewrite(address, &follow_moves(destination, base));
            match merge(&base, &ours, &follow_moves(destination, earlier)) {
                Some(text) => written.push((destination, text)),
                None => conflicts.push(address.clone()),
            }
        }
        refuse_conflicts(draft, &conflicts)?;
        for address in relinked {
            written.push((address, back.rewrite(address, &draft.require_text(address)?)));
        }
        for document in outdated {
            written.push((
                document.address(),
                follow_moves(document.address(), &draft.text_with(document.hash())?),
            ));
        }
        written.iter().try_for_each(|(_, text)| limits::document_bytes(text.len()))?;

        let written = written.into_iter().map(|(at, text)| CompiledText::compile(at.clone(), text));
        let removals = self.removed.iter().cloned().map(Change::Remove);
        draft.write(
            written.collect(),
            removals.chain(exact.into_iter().cloned().map(Change::Put)).collect(),
        );
        draft.mark_moves(&self.moves);
        let changes = draft.changes().into_iter().take(MAX_DOCUMENTS_LISTED);
        let documents =
            changes.map(|change| wire::version(&change.address, change.after)).collect();
        Ok(Outcome { documents, ..Outcome::default() })
    }

    /// Those of `linking` that nothing else here changes, and that were changed at `time` or later. An older link
    /// dangled before the move, and may do so again.
    fn linking_since<'a>(
        &self,
        draft: &Draft<'_>,
        linking: impl Iterator<Item = &'a Address>,
        time: Timestamp,
    ) -> Vec<&'a Address> {
        let changed = self.restored.iter().map(|(address, _)| address).chain(&self.removed);
        let changed: HashSet<_> =
            changed.chain(self.merges.iter().map(|merge| &merge.address)).collect();
        let stamp = |address| draft.catalog().stamp(draft.catalog().slot(address)?);
        linking
            .filter(|it| !changed.contains(it) && stamp(*it).is_some_and(|it| it.updated >= time))
            .collect()
    }
}
