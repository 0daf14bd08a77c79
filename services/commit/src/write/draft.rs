//! Revisions that are applied to the catalog but not yet stored.

use std::{collections::BTreeMap, sync::Arc};

use commonplace_catalog::{Address, Catalog, Change, Document, DocumentHash, MovePlan, Moves};
use commonplace_models::{LogPosition, Size};
use commonplace_proto::v1;
use commonplace_runtime::{Error, Result};
use foldhash::HashMap;
use sqlx::PgConnection;

use super::{
    Write,
    request::Intent,
    store::{DocumentChange, NewRevision, Rows},
};
use crate::{chain::RevisionHasher, limits, texts, wire};

const RECEIPT_DIAGNOSTICS: usize = 100;

/// A compiled document with its text.
#[derive(Clone)]
pub(super) struct CompiledText {
    pub(super) document: Arc<Document>,
    pub(super) text: Arc<str>,
}

impl CompiledText {
    pub(super) fn compile(address: Address, text: String) -> Self {
        let document = Document::compile(address, DocumentHash::of(text.as_bytes()), &text);
        Self { document: Arc::new(document), text: text.into() }
    }
}

/// A tenant's catalog, ahead of the stored head by some sealed revisions and one that is open.
pub(super) struct Draft<'a> {
    catalog: &'a mut Catalog,
    pub(super) tenant: &'a str,
    /// As of the last sealed revision.
    pub(super) head: LogPosition,
    pub(super) rows: Rows,
    /// Undoes each change made so far, when applied last to first.
    undo: Vec<Vec<Change>>,
    /// Every text that was fetched or written, so that a run of edits needs one fetch.
    texts: HashMap<DocumentHash, Arc<str>>,
    open: OpenRevision,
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
    redacts: bool,
}

impl<'a> Draft<'a> {
    pub(super) fn new(catalog: &'a mut Catalog, tenant: &'a str, head: LogPosition) -> Self {
        let (rows, undo, texts, open) = Default::default();
        Self { catalog, tenant, head, rows, undo, texts, open }
    }

    pub(super) fn catalog(&self) -> &Catalog {
        self.catalog
    }

    pub(super) fn hash(&self, address: &Address) -> Option<DocumentHash> {
        self.catalog.document(address).map(|document| document.hash())
    }

    pub(super) fn expect_revision(&self, expected: &str) -> Result<()> {
        if self.head.revision.seq() > 0 && self.head.revision.to_string() == expected {
            return Ok(());
        }
        Err(Error::conflict("database changed: re-read the revision and document hashes"))
    }

    pub(super) fn plan_moves(&mut self, moves: &Moves) -> Option<MovePlan> {
        self.catalog.plan_moves(moves)
    }

    /// The texts of documents that exist.
    pub(super) async fn texts(
        &mut self,
        connection: &mut PgConnection,
        addresses: &[&Address],
    ) -> Result<Vec<Arc<str>>> {
        let hashes: Vec<_> = addresses.iter().map(|address| self.hash(address)).collect();
        let missing = hashes.iter().flatten().filter(|hash| !self.texts.contains_key(hash));
        let missing: Vec<_> = missing.copied().collect();
        if !missing.is_empty() {
            let fetched = texts::fetch(connection, self.tenant, missing.clone(), i64::MAX).await?;
            let found = missing.into_iter().zip(fetched);
            self.texts.extend(found.filter_map(|(hash, text)| Some((hash, text?.into()))));
        }
        // A text can be gone only if the draft is behind the head, and then it is planned again.
        let text = |hash: Option<_>| self.texts.get(&hash?).cloned();
        let texts: Option<Vec<_>> = hashes.into_iter().map(text).collect();
        texts.ok_or_else(|| Error::unavailable("a current document's text is missing"))
    }

    /// Applies `removals`, and puts `sources`, whose texts are stored with the revision.
    pub(super) fn write(&mut self, sources: Vec<CompiledText>, removals: Vec<Change>) {
        let mut changes = removals;
        for CompiledText { document, text } in sources {
            self.texts.insert(document.hash(), text);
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
        self.open.redacts = true;
    }

    /// The length of the documents that the open revision puts.
    pub(super) fn written_bytes(&self) -> usize {
        let documents = self.open.touched.keys().filter_map(|it| self.catalog.document(it));
        documents.map(|document| document.bytes() as usize).sum()
    }

    /// The documents that the open revision touched, as they are now, sorted.
    pub(super) fn touched_versions(&self) -> Vec<v1::Version> {
        let touched: BTreeMap<_, _> =
            self.open.touched.keys().map(|it| (it, self.hash(it))).collect();
        touched.into_iter().map(|(address, hash)| wire::version(address, hash)).collect()
    }

    /// Checks what the open revision comes to against the token and the tenant's limits, and adds
    /// it to the rows to store.
    pub(super) fn seal(&mut self, write: &Write) -> Result<v1::Receipt> {
        let principal = &write.head.principal;
        let changes = self.transitions();
        for change in &changes {
            principal.require_bundle(change.address.bundle())?;
        }
        let size = Size { documents: self.catalog.len() as u64, bytes: self.catalog.bytes() };
        limits::tenant(size)?;

        // A write that waited may have an older clock reading than the one before it.
        let created = write.head.now.max(self.head.committed);
        if !changes.is_empty() || !matches!(write.intent, Intent::Import(_)) {
            let mut hasher = RevisionHasher::new(
                self.head.revision,
                created,
                &principal.name,
                write.message.as_deref(),
            );
            for change in &changes {
                hasher.change(change.address.as_str(), change.before, change.after);
                let text =
                    change.after.and_then(|hash| Some((hash, self.texts.get(&hash)?.clone())));
                self.rows.texts.extend(text);
            }
            let relisted = self.open.bundles.iter().any(|(bundle, was)| self.lists(bundle) != *was);
            let (id, parent) = (hasher.id(), self.head.revision);
            self.rows.revisions.push(NewRevision {
                id,
                parent,
                created,
                author: principal.name.clone(),
                message: write.message.clone(),
                digest: self.catalog.digest(),
                snapshot: self.catalog.snapshot(created),
                concepts: self.catalog.concepts(),
                bundles: relisted.then(|| wire::bundles(self.catalog)),
                changes,
            });
            let redaction = if self.open.redacts { Some(id) } else { self.head.redaction };
            self.head =
                LogPosition { revision: id, committed: created, redaction, size, ..self.head };
        }

        let mut receipt = wire::receipt(self.catalog, self.head.revision, created);
        let open = std::mem::take(&mut self.open);
        self.open.undo_from = self.undo.len();
        if !write.brief {
            let touched: Vec<_> = open.touched.into_keys().collect();
            let diagnostics = self.catalog.diagnostics(&touched, RECEIPT_DIAGNOSTICS);
            receipt.diagnostics = diagnostics.into_iter().map(wire::diagnostic).collect();
            receipt.bundles = wire::bundles(self.catalog);
        }
        Ok(receipt)
    }

    /// Takes back the open revision.
    pub(super) fn discard(&mut self) {
        let undo_from = self.open.undo_from;
        for changes in self.undo.drain(undo_from..).rev() {
            self.catalog.apply(changes);
        }
        self.open = OpenRevision { undo_from, ..OpenRevision::default() };
    }

    /// Takes back everything.
    pub(super) fn abandon(mut self) {
        self.open.undo_from = 0;
        self.discard();
    }

    /// What the open revision changes, in the order that it is hashed and stored.
    fn transitions(&self) -> Vec<DocumentChange> {
        let mut changes = Vec::with_capacity(self.open.touched.len());
        for (address, &before) in &self.open.touched {
            let after = self.hash(address);
            if before != after || self.open.redacts {
                let origin = self.open.origins.get(address).cloned();
                changes.push(DocumentChange { address: address.clone(), before, after, origin });
            }
        }
        changes.sort_unstable_by(|a, b| a.address.as_str().cmp(b.address.as_str()));
        changes
    }

    fn lists(&self, bundle: &str) -> bool {
        self.catalog.find_bundle(bundle) == Some(bundle)
    }
}
