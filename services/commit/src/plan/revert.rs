//! Undoes one revision, and keeps what was changed after it.
//!
//! A document that is still as the revision left it gets its earlier text back. One that was changed since is
//! merged: the revision's text is the base, and the current and the earlier text are the two sides.

use commonplace_catalog::{Change, Moves};
use commonplace_markdown::merge;
use commonplace_proto::v1;
use commonplace_store::{DocumentChange, changes::LoggedChange};
use commonplace_types::{Address, DocumentHash, Error, Result, RevisionId};
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::{
    draft::{CompiledText, Draft, Stop},
    outcome::Outcome,
};
use crate::{limits, wire};

const MAX_DOCUMENTS_LISTED: usize = 1000;

pub(crate) struct Revert {
    pub(crate) revision: RevisionId,
    /// The one document whose change is to be undone, by its present address or one that it had then.
    only: Option<Address>,
    expected_revision: Option<String>,
}

/// What the revision did to one document. A move counts as one change.
struct Undo {
    /// Where the revision found the document, and its hash there.
    earlier: Option<(Address, DocumentHash)>,
    /// Where the revision left it, and its hash there.
    left: Option<(Address, DocumentHash)>,
    /// Where it is now, after any later moves.
    address: Address,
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
}

/// The texts that a [`Reversal`] needs from the past.
pub(crate) struct EarlierTexts {
    pub(crate) restored: Vec<Change>,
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

    /// Decides what happens to each document, given the revision's `changes` and the moves since.
    pub(crate) fn reversal(
        &self,
        draft: &Draft<'_>,
        changes: &[LoggedChange],
        later_moves: &[LoggedChange],
    ) -> Result<Reversal> {
        if let Some(expected) = &self.expected_revision {
            draft.expect_revision(expected)?;
        }
        let mut undos = undos(changes);
        follow(&mut undos, later_moves);
        if let Some(only) = &self.only {
            let spellings: Vec<_> = only.spellings().collect();
            undos.retain(|undo| undo.addresses().any(|address| spellings.contains(address)));
            if undos.is_empty() {
                return Err(
                    Error::invalid(format!("that revision did not change {only}")).in_field("path")
                );
            }
        }
        let mut reversal = Reversal::default();
        let conflicts: Vec<_> =
            undos.iter().filter_map(|undo| reversal.add(draft, undo).err()).collect();
        refuse_conflicts(draft, &conflicts)?;
        limits::changes(reversal.merges.len())?;
        let merged = reversal.merges.iter().filter_map(|it| draft.catalog().document(&it.address));
        limits::transaction_text(merged.map(|document| document.bytes() as usize).sum())?;
        Ok(reversal)
    }
}

impl Undo {
    fn addresses(&self) -> impl Iterator<Item = &Address> {
        self.earlier.iter().chain(&self.left).map(|(address, _)| address).chain([&self.address])
    }
}

/// Pairs the two halves of each move, and leaves out a redaction's entries, which change nothing.
fn undos(changes: &[LoggedChange]) -> Vec<Undo> {
    let changes = changes.iter().map(|logged| &logged.change).filter(|it| it.before != it.after);
    let version = |change: &DocumentChange, hash| Some(change.address.clone()).zip(hash);
    let (deletions, others): (Vec<_>, Vec<_>) = changes.partition(|it| it.after.is_none());
    let mut deletions: HashMap<_, _> = deletions.into_iter().map(|it| (&it.address, it)).collect();
    let undo = |found: &DocumentChange, left: &DocumentChange| Undo {
        earlier: version(found, found.before),
        left: version(left, left.after),
        address: left.address.clone(),
    };
    let mut undos = Vec::with_capacity(others.len());
    for change in others {
        let origin = change.origin.as_ref().filter(|_| change.before.is_none());
        undos.push(undo(origin.and_then(|it| deletions.remove(it)).unwrap_or(change), change));
    }
    undos.extend(deletions.into_values().map(|deletion| undo(deletion, deletion)));
    undos
}

/// Gives each document that the revision left the address to which it has been moved since.
fn follow(undos: &mut [Undo], later_moves: &[LoggedChange]) {
    let present = undos.iter().enumerate().filter(|(_, undo)| undo.left.is_some());
    let mut places: HashMap<_, _> =
        present.map(|(index, undo)| (undo.address.clone(), index)).collect();
    for DocumentChange { address, origin, .. } in later_moves.iter().map(|logged| &logged.change) {
        if let Some(index) = origin.as_ref().and_then(|origin| places.remove(origin)) {
            undos[index].address = address.clone();
            places.insert(address.clone(), index);
        }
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
    fn add(
        &mut self,
        draft: &Draft<'_>,
        Undo { earlier, left, address }: &Undo,
    ) -> Result<(), Address> {
        let current = draft.hash(address);
        let (Some((origin, earlier)), Some((left_at, base))) = (earlier, left) else {
            let [earlier, base] = [earlier, left].map(|version| version.as_ref().map(|it| it.1));
            match earlier {
                _ if current == earlier => {}
                _ if current != base => return Err(address.clone()),
                Some(hash) => self.restored.push((address.clone(), hash)),
                None => self.removed.push(address.clone()),
            }
            return Ok(());
        };
        let Some(current) = current else { return Err(address.clone()) };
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
        // Links that were written to a moved document's new address follow it back.
        let links = draft.plan_moves(&self.moves);
        let links =
            links.ok_or_else(|| Error::internal("a move's preconditions no longer hold"))?;
        let merged = self.merges.iter().map(|merge| &merge.address);
        let planned = self.restored.iter().map(|(address, _)| address).chain(&self.removed);
        let planned: HashSet<_> = planned.chain(merged.clone()).collect();
        let catalog = draft.catalog();
        let stamp = |address| catalog.stamp(catalog.slot(address)?);
        let is_newer = |address| stamp(address).is_some_and(|stamp| stamp.updated >= created);
        let relinked: Vec<_> =
            links.documents().filter(|it| !planned.contains(it) && is_newer(*it)).collect();

        let needed = merged.chain(relinked.iter().copied());
        if needed.clone().any(|address| draft.text(address).is_none()) {
            return Err(draft.needs_texts(needed));
        }
        let (mut written, mut conflicts) = (Vec::new(), Vec::new());
        for (Merge { address, destination, .. }, (base, earlier)) in
            self.merges.iter().zip(&texts.merges)
        {
            match merge(base, &draft.require_text(address)?, earlier) {
                Some(text) if address == destination => {
                    written.push((address, links.rewrite(address, &text)))
                }
                Some(text) => written.push((destination, text)),
                None => conflicts.push(address.clone()),
            }
        }
        refuse_conflicts(draft, &conflicts)?;
        for address in relinked {
            written.push((address, links.rewrite(address, &draft.require_text(address)?)));
        }
        written.iter().try_for_each(|(_, text)| limits::document(text.len()))?;

        let written = written.into_iter().map(|(at, text)| CompiledText::compile(at.clone(), text));
        let removals = self.removed.iter().cloned().map(Change::Remove);
        draft.write(written.collect(), removals.chain(texts.restored.iter().cloned()).collect());
        draft.mark_moves(&self.moves);
        let changes = draft.changes().into_iter().take(MAX_DOCUMENTS_LISTED);
        let documents =
            changes.map(|change| wire::version(&change.address, change.after)).collect();
        Ok(Outcome { documents, ..Outcome::default() })
    }
}
