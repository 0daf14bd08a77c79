//! Revisions that are applied to the catalog but not yet stored.

use std::{collections::BTreeMap, sync::Arc};

use commonplace_catalog::{COMPILER_VERSION, Catalog, Change, MovePlan, Moves};
use commonplace_models::Model;
use commonplace_proto::v1;
use commonplace_store::{
    DocumentChange, LogPosition, Size,
    append::{NewRevision, NewRows},
    history::BundleList,
    revision_id,
};
use commonplace_types::{Address, DocumentHash, Error, Principal, Result, Stamp, author_name};
use foldhash::HashMap;
use jiff::Timestamp;

use super::texts::{CompiledText, Texts};
use crate::{limits, wire};

const RECEIPT_DIAGNOSTICS: usize = 100;

/// Why planning gave no result.
#[derive(Debug)]
pub(crate) enum Stop {
    Refused(Error),
    /// Give the draft these texts, and plan again. The open revision must be discarded first.
    NeedsTexts(Vec<DocumentHash>),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

/// What a revision is sealed with, beside its changes.
pub(super) struct SealOptions<'a> {
    pub(super) principal: &'a Principal,
    /// The program that the token is used through. It may be empty.
    pub(super) client: &'a str,
    pub(super) message: Option<&'a str>,
    pub(super) now: Timestamp,
    /// Makes no revision if nothing changed.
    pub(super) skip_if_empty: bool,
    /// Leaves the lists out of the receipt.
    pub(super) brief: bool,
}

/// A tenant's catalog, ahead of the stored head. Changes go into the *open* revision, until that is
/// *sealed*, which adds it to the rows to store, or discarded.
pub(crate) struct Draft<'a> {
    catalog: &'a mut Catalog,
    /// As of the last sealed revision.
    pub(crate) head: LogPosition,
    pub(crate) rows: NewRows,
    /// Undoes each change made so far, when applied last to first.
    undo: Vec<Vec<Change>>,
    pub(crate) texts: Texts,
    open: OpenRevision,
    /// The memory that the catalog may grow to.
    budget: u64,
    /// What it needed as of the last sealed revision.
    memory: u64,
}

/// The revision being planned.
#[derive(Default)]
struct OpenRevision {
    /// Where its part of `undo` starts.
    undo_from: usize,
    /// Each address that it touched, with the hash that it had before.
    touched: HashMap<Address, Option<DocumentHash>>,
    /// Each bundle that it touched, with whether it was listed before.
    bundles: HashMap<String, bool>,
    /// Where each document that it moved came from.
    origins: HashMap<Address, Address>,
    /// It is a redaction, and is listed in the history of all that it touched, changed or not.
    is_redaction: bool,
}

impl<'a> Draft<'a> {
    pub(crate) fn new(catalog: &'a mut Catalog, head: LogPosition, budget: u64) -> Self {
        let (rows, undo, texts, open) = Default::default();
        Self { memory: memory_to_load(catalog), catalog, head, rows, undo, texts, open, budget }
    }

    pub(crate) fn catalog(&self) -> &Catalog {
        self.catalog
    }

    pub(crate) fn hash(&self, address: &Address) -> Option<DocumentHash> {
        self.catalog.document(address).map(|document| document.hash())
    }

    pub(super) fn expect_revision(&self, expected: &str) -> Result<()> {
        if self.head.revision.committed().is_some_and(|head| head.to_string() == expected) {
            return Ok(());
        }
        Err(Error::conflict("database changed: re-read the revision and document hashes"))
    }

    pub(super) fn plan_moves(&mut self, moves: &Moves) -> Option<MovePlan> {
        self.catalog.plan_moves(moves)
    }

    /// The text of a document that exists, if this draft has been given it.
    pub(super) fn text(&self, address: &Address) -> Option<Arc<str>> {
        self.texts.get(self.hash(address)?)
    }

    /// The text of a document that exists, or else the request for it.
    pub(super) fn require_text(&self, address: &Address) -> Result<Arc<str>, Stop> {
        self.text(address).ok_or_else(|| self.needs_texts([address]))
    }

    /// The text with this hash, or else the request for it.
    pub(super) fn text_with(&self, hash: DocumentHash) -> Result<Arc<str>, Stop> {
        self.texts.get(hash).ok_or(Stop::NeedsTexts(vec![hash]))
    }

    /// Asks at once for all of these texts that it lacks.
    pub(super) fn require_texts(
        &self,
        hashes: impl Iterator<Item = DocumentHash>,
    ) -> Result<(), Stop> {
        let lacking: Vec<_> = hashes.filter(|hash| self.texts.lacks(hash)).collect();
        if lacking.is_empty() { Ok(()) } else { Err(Stop::NeedsTexts(lacking)) }
    }

    /// Asks for the texts that it lacks of the documents at `addresses`.
    pub(super) fn needs_texts<'i>(&self, addresses: impl IntoIterator<Item = &'i Address>) -> Stop {
        let hashes = addresses.into_iter().filter_map(|address| self.hash(address));
        Stop::NeedsTexts(hashes.filter(|hash| self.texts.lacks(hash)).collect())
    }

    /// Applies `removals`, and puts `sources`, whose texts are stored with the revision.
    pub(super) fn write(&mut self, sources: Vec<CompiledText>, removals: Vec<Change>) {
        let mut changes = removals;
        for CompiledText { document, text } in sources {
            self.texts.add(document.hash(), text);
            changes.push(Change::Put(document));
        }
        self.apply(changes);
    }

    /// Applies changes whose texts are already stored.
    pub(super) fn apply(&mut self, changes: Vec<Change>) {
        for address in changes.iter().map(Change::address) {
            let before = self.hash(address);
            self.open.touched.entry(address.clone()).or_insert(before);
            if !self.open.bundles.contains_key(address.bundle()) {
                self.open.bundles.insert(address.bundle().into(), self.lists(address.bundle()));
            }
        }
        self.undo.push(self.catalog.apply(changes));
    }

    /// Records that the open revision's removals and creations at these addresses are moves.
    pub(super) fn mark_moves(&mut self, moves: &Moves) {
        self.open.origins.extend(moves.iter().map(|(from, to)| (to.clone(), from.clone())));
    }

    /// Makes the open revision a redaction, which is listed in the history of `addresses`.
    pub(super) fn mark_redaction(&mut self, addresses: impl IntoIterator<Item = Address>) {
        for address in addresses {
            let hash = self.hash(&address);
            self.open.touched.insert(address, hash);
        }
        self.open.is_redaction = true;
    }

    /// The documents that the open revision touched, as they are now, sorted.
    pub(super) fn touched_versions(&self) -> Vec<v1::Version> {
        let touched: BTreeMap<_, _> =
            self.open.touched.keys().map(|it| (it, self.hash(it))).collect();
        touched.into_iter().map(|(address, hash)| wire::version(address, hash)).collect()
    }

    /// Checks what the open revision comes to against the token and the tenant's limits, and adds
    /// it to the rows to store.
    pub(super) fn seal(&mut self, options: &SealOptions<'_>) -> Result<v1::Receipt> {
        let changes = self.changes();
        for change in &changes {
            options.principal.require_bundle(change.address.bundle())?;
        }
        limits::tenant(size_of_documents(self.catalog))?;
        // A tenant that outgrew the budget could not be loaded again, not even to delete from it.
        let memory = memory_to_load(self.catalog);
        limits::memory(memory, self.budget.max(self.memory))?;
        self.memory = memory;

        // A write that waited may have an older clock reading than the one before it.
        let created = options.now.max(self.head.committed);
        if !(changes.is_empty() && options.skip_if_empty) {
            self.add_revision(options, created, changes);
        }

        let mut receipt = wire::receipt(self.catalog, self.head.revision, created);
        let open = std::mem::take(&mut self.open);
        self.open.undo_from = self.undo.len();
        if !options.brief {
            let touched: Vec<_> = open.touched.into_keys().collect();
            let diagnostics = self.catalog.diagnostics(&touched, RECEIPT_DIAGNOSTICS);
            receipt.diagnostics = diagnostics.into_iter().map(wire::diagnostic).collect();
            BundleList { first: receipt.bundles, more: receipt.more_bundles } =
                wire::bundles(self.catalog);
        }
        Ok(receipt)
    }

    fn add_revision(
        &mut self,
        options: &SealOptions<'_>,
        created: Timestamp,
        changes: Vec<DocumentChange>,
    ) {
        let (parent, author) =
            (self.head.revision, author_name(&options.principal.name, options.client));
        let id = revision_id(parent, created, &author, options.message, &changes);
        // A text that the draft does not hold is already stored, by an import or an earlier revision.
        let new_hashes = changes.iter().filter_map(|change| change.after);
        self.rows.texts.extend(new_hashes.filter_map(|it| Some((it, self.texts.get(it)?))));
        let mut touched_bundles = self.open.bundles.iter();
        let bundles_changed =
            touched_bundles.any(|(name, was_listed)| self.lists(name) != *was_listed);
        self.rows.revisions.push(NewRevision {
            id,
            parent,
            created,
            author,
            message: options.message.map(Into::into),
            compiler: COMPILER_VERSION,
            digest: self.catalog.digest(),
            snapshot: self.catalog.snapshot(created),
            concepts: self.catalog.concepts(),
            bundles: bundles_changed.then(|| wire::bundles(self.catalog)),
            changes,
        });
        let redaction = if self.open.is_redaction { Some(id) } else { self.head.redaction };
        let size = size_of_documents(self.catalog);
        self.head = LogPosition { revision: id, committed: created, redaction, size, ..self.head };
    }

    /// Takes back the open revision.
    pub(crate) fn discard(&mut self) {
        let undo_from = self.open.undo_from;
        for changes in self.undo.drain(undo_from..).rev() {
            self.catalog.apply(changes);
        }
        self.open = OpenRevision { undo_from, ..OpenRevision::default() };
    }

    /// Gives the documents their new stamps, once the rows are stored.
    pub(crate) fn keep(self) {
        for revision in &self.rows.revisions {
            let stamp =
                Stamp { updated: revision.created, author: revision.author.as_str().into() };
            for change in revision.real_changes() {
                self.catalog.set_stamp(&change.address, Some(stamp.clone()));
            }
        }
    }

    /// Takes back everything.
    pub(crate) fn abandon(mut self) {
        self.open.undo_from = 0;
        self.discard();
    }

    /// What the open revision changes, in the order that it is hashed and stored.
    pub(super) fn changes(&self) -> Vec<DocumentChange> {
        let mut changes = Vec::with_capacity(self.open.touched.len());
        for (address, &before) in &self.open.touched {
            let after = self.hash(address);
            if before != after || self.open.is_redaction {
                let origin = self.open.origins.get(address).cloned();
                changes.push(DocumentChange { address: address.clone(), before, after, origin });
            }
        }
        changes.sort_unstable_by(|a, b| a.address.as_str().cmp(b.address.as_str()));
        changes
    }

    /// Whether `bundle` is among the tenant's bundles, in exactly this spelling.
    fn lists(&self, bundle: &str) -> bool {
        self.catalog.find_bundle(bundle) == Some(bundle)
    }
}

fn size_of_documents(catalog: &Catalog) -> Size {
    Size { documents: catalog.len() as u64, bytes: catalog.bytes() }
}

/// A load is charged its estimate first, and then what it really holds.
fn memory_to_load(catalog: &Catalog) -> u64 {
    Catalog::estimate(size_of_documents(catalog)).max(catalog.heap_bytes() as u64)
}
