//! Merges a folder's changes with those made on the server since it was last imported.
//!
//! A file's *base* is the hash that it had when its source, such as one copy of a folder, was last
//! imported. Comparing file and document with the base tells which of the two has changed.

use std::sync::Arc;

use commonplace_catalog::{Catalog, Change};
use commonplace_store::{
    imports::{FileHistory, ImportedFile},
    texts::Replacement,
};
use commonplace_types::{Address, DocumentHash, Error, Result};
use foldhash::HashMap;

use super::{draft::Draft, outcome::Outcome, renames::find_renames};
use crate::wire;

/// Files whose texts are already stored, each address once.
pub(crate) struct Import {
    pub(crate) source: String,
    pub(crate) files: Vec<Change>,
    /// Takes a file even if its document changed too.
    pub(crate) force: bool,
    /// Takes every file that exists, even if only its document changed.
    pub(crate) reset: bool,
}

/// A file of the import, with what it is compared with.
struct Comparison<'a> {
    file: &'a Change,
    /// Its document's address, which may be in another Unicode normal form. `None` for a file that
    /// is gone only in that its name changed to another form.
    document: Option<Address>,
    history: FileHistory,
}

/// What an import comes to.
pub(crate) struct Merged<'a> {
    pub(crate) outcome: Outcome,
    /// For [`apply_import`].
    pub(crate) changes: Vec<Change>,
    /// The addresses that are left with neither a file nor a document.
    pub(crate) forgotten: Vec<&'a Address>,
}

/// What to do about one file.
enum Verdict {
    /// The document already is as the file.
    Same,
    /// Only the folder changed.
    Take,
    /// The document was changed on the server, and stays so.
    Keep,
    Conflict,
}

impl Import {
    /// The files, as the store is asked about them.
    pub(crate) fn listed_files(&self, draft: &Draft<'_>) -> Vec<ImportedFile<'_>> {
        let has_history = draft.head.revision.committed().is_some();
        let listed = self.files.iter().map(|file| ImportedFile {
            address: file.address(),
            hash: file.hash(),
            may_have_been_removed: has_history && draft.hash(file.address()).is_none(),
        });
        listed.collect()
    }

    /// Pairs each file with its document and its base.
    fn compare(&self, catalog: &Catalog, histories: Vec<FileHistory>) -> Vec<Comparison<'_>> {
        let mut files = Vec::with_capacity(self.files.len());
        // Only a name outside ASCII has several Unicode normal forms, and so can share a document.
        let mut by_document = HashMap::<Address, Vec<usize>>::default();
        for (file, history) in self.files.iter().zip(histories) {
            let document = catalog.stored_address(file.address());
            if !document.as_str().is_ascii() {
                by_document.entry(document.clone()).or_default().push(files.len());
            }
            files.push(Comparison { file, document: Some(document), history });
        }
        for sharing in by_document.into_values().filter(|sharing| sharing.len() > 1) {
            let (gone, present): (Vec<usize>, Vec<usize>) =
                sharing.iter().partition(|&&index| files[index].file.hash().is_none());
            // One file has only changed the form of its name, and keeps its base.
            if let (&[old], &[new]) = (gone.as_slice(), present.as_slice())
                && files[new].history.base.is_none()
            {
                files[new].history.base = files[old].history.base;
                files[old].document = None;
                continue;
            }
            // The folder itself holds these look-alikes, so each is a document of its own.
            for index in sharing {
                files[index].document = Some(files[index].file.address().clone());
            }
        }
        files
    }

    /// Decides about each file, given the history of each in order.
    pub(crate) fn merge(
        &self,
        draft: &Draft<'_>,
        histories: Vec<FileHistory>,
    ) -> Result<Merged<'_>> {
        let (mut outcome, mut forgotten) = (Outcome::default(), Vec::new());
        let (mut changes, mut conflicts) = (Vec::new(), Vec::new());
        for Comparison { file, document, history } in self.compare(draft.catalog(), histories) {
            let Some(address) = document else {
                forgotten.push(file.address());
                continue;
            };
            let current = draft.hash(&address);
            let verdict = self.judge(file.hash(), current, history);
            // A kept document's file may come back, as when a branch is checked out again.
            if file.hash().is_none() && !matches!(verdict, Verdict::Keep) {
                forgotten.push(file.address());
            }
            match (verdict, file) {
                (Verdict::Same, _) => {}
                (Verdict::Keep, _) => outcome.kept += 1,
                (Verdict::Conflict, _) => conflicts.push(wire::conflict(file.address(), current)),
                (Verdict::Take, Change::Remove(_)) => {
                    outcome.deleted += 1;
                    changes.push(Change::Remove(address));
                }
                (Verdict::Take, Change::Put(document)) => {
                    outcome.written += 1;
                    changes.push(Change::Put(if *document.address() == address {
                        Arc::clone(document)
                    } else {
                        Arc::new(document.relocated(address))
                    }));
                }
            }
        }
        if !conflicts.is_empty() {
            let documents = match conflicts.len() {
                1 => "1 document".to_owned(),
                count => format!("{count} documents"),
            };
            let message = format!(
                "the import would overwrite {documents} that it did not write: nothing was imported"
            );
            return Err(Error::conflict(message).with_conflicts(conflicts));
        }
        Ok(Merged { outcome, changes, forgotten })
    }

    fn judge(
        &self,
        file: Option<DocumentHash>,
        document: Option<DocumentHash>,
        FileHistory { base, was_removed }: FileHistory,
    ) -> Verdict {
        if file == document {
            Verdict::Same
        } else if (document == base && !was_removed) || (self.reset && file.is_some()) {
            Verdict::Take
        } else if file == base || file.is_none() {
            Verdict::Keep
        } else if self.force {
            Verdict::Take
        } else {
            Verdict::Conflict
        }
    }
}

/// Makes the `changes` of a merge on `draft`, and records the renames among them.
pub(crate) fn apply_import(draft: &mut Draft<'_>, changes: Vec<Change>) {
    draft.mark_moves(&find_renames(draft.catalog(), &changes));
    draft.apply(changes);
}

/// Those of the `changes` of a merge whose texts may be stored as deltas. They must not be made yet.
pub(crate) fn replacements(draft: &Draft<'_>, changes: &[Change]) -> Vec<Replacement> {
    let replacement = |change: &Change| {
        let Change::Put(new) = change else { return None };
        Replacement::new(draft.hash(new.address())?, new.hash(), new.bytes() as usize)
    };
    changes.iter().filter_map(replacement).collect()
}
