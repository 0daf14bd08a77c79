//! Merges a folder's changes with those made on the server since it was last imported.
//!
//! A file's *base* is the hash that it had when its source, such as one copy of a folder, was last
//! imported. Comparing file and document with the base tells which of the two has changed.

use std::sync::Arc;

use commonplace_catalog::{Address, Catalog, Change, DocumentHash, Moves};
use commonplace_models::rows::{self, BULK, DOCUMENT_OVERHEAD};
use commonplace_postgres::Query;
use commonplace_runtime::{Error, Result, offload, offload_beside};
use foldhash::HashMap;
use sqlx::{PgConnection, Row};

use super::{Outcome, draft::Draft, store::column};
use crate::wire;

/// Release 0.1.0 kept one base for all folders, which is now the source `default`. A file that is
/// exactly what that source imported inherits its base. This only ever keeps a document as it is.
///
/// The second column tells whether a file that has no document, and that the source never imported,
/// is a past version at its address. It then comes from a stale copy, and was deleted or moved since.
const BASES: &str = "
    SELECT CASE WHEN own.is_known THEN own.hash ELSE (
        SELECT hash FROM import_bases
        WHERE EXISTS (SELECT FROM import_bases WHERE tenant = $1 AND source = 'default')
          AND tenant = $1 AND source = 'default' AND address = file.address AND hash = file.hash
    ) END, CASE WHEN own.is_known IS NULL AND file.is_absent THEN (
        SELECT true FROM changes
        WHERE tenant || '/' || address = ($1 || '/' || file.address) COLLATE \"C\"
          AND before = file.hash
        LIMIT 1
    ) END IS TRUE
    FROM unnest($3::text[], $4::bytea[], $5::bool[])
        WITH ORDINALITY AS file (address, hash, is_absent, place)
    LEFT JOIN LATERAL (
        SELECT true AS is_known, hash FROM import_bases
        WHERE tenant = $1 AND source = $2 AND address = file.address LIMIT 1
    ) own ON true
    ORDER BY file.place";

/// Also tells whether a staged text has been lost, which a redaction or a prune can do to a text
/// that was already there.
const REMEMBER: &str = "
    WITH forgotten AS (
        UPDATE import_bases SET hash = NULL
        WHERE tenant = $1 AND source = $2 AND address = ANY ($5::text[])
    ), remembered AS (
        INSERT INTO import_bases (tenant, source, address, hash)
        SELECT $1, $2, * FROM unnest($3::text[], $4::bytea[])
        ON CONFLICT (tenant, source, address) DO UPDATE SET hash = excluded.hash
    )
    SELECT EXISTS (
        SELECT FROM unnest($4::bytea[]) AS file (hash)
        WHERE (SELECT true FROM texts WHERE tenant = $1 AND hash = file.hash) IS NULL
    )";

/// Files whose texts are already stored, each address once.
pub(super) struct Import {
    pub(super) source: String,
    pub(super) files: Vec<Change>,
    pub(super) force: bool,
    pub(super) reset: bool,
}

/// A file of the import, with what it is compared with.
struct Comparison<'a> {
    file: &'a Change,
    /// Its document's address, which may be in another Unicode normal form. `None` for a file that
    /// is gone only in that its name changed to another form.
    document: Option<Address>,
    base: Option<DocumentHash>,
    /// A document with its address and text was deleted or moved away.
    was_removed: bool,
}

/// What an import comes to.
struct Merged<'a> {
    outcome: Outcome,
    changes: Vec<Change>,
    /// The addresses that are left with neither a file nor a document.
    forgotten: Vec<&'a str>,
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

pub(super) fn hash_of(file: &Change) -> Option<DocumentHash> {
    match file {
        Change::Put(document) => Some(document.hash()),
        Change::Remove(_) => None,
    }
}

fn raw_hash_of(file: &Change) -> Option<[u8; 32]> {
    hash_of(file).map(|hash| *hash.as_bytes())
}

impl Import {
    pub(super) async fn plan(
        &self,
        draft: &mut Draft<'_>,
        connection: &mut PgConnection,
    ) -> Result<Outcome> {
        let cost = self.files.len() * DOCUMENT_OVERHEAD;
        let has_past = draft.head.revision.seq() > 0;
        let is_absent = |file: &Change| has_past && draft.hash(file.address()).is_none();
        let bases = sqlx::query(BASES)
            .bind(draft.tenant)
            .bind(&self.source)
            .bind(column(&self.files, |it| it.address().as_str()))
            .bind(column(&self.files, raw_hash_of))
            .bind(offload(cost, || column(&self.files, is_absent)));
        let bases = bases.fetch_all(&mut *connection).within("postgres import bases", BULK).await?;
        let bases = bases.into_iter().map(|row| (rows::hash(&row, 0), row.get(1)));
        let merge = || self.merge(draft, self.compare(draft.catalog(), bases));
        let Merged { outcome, changes, forgotten } = offload(cost, merge)?;

        let remember = self.remember(draft.tenant, forgotten, connection);
        let apply = || {
            draft.mark_moves(&renames(draft.catalog(), &changes));
            draft.apply(changes);
        };
        offload_beside(cost, apply, remember).await?;
        Ok(outcome)
    }

    async fn remember(
        &self,
        tenant: &str,
        forgotten: Vec<&str>,
        connection: &mut PgConnection,
    ) -> Result<()> {
        let present: Vec<_> = self.files.iter().filter(|it| hash_of(it).is_some()).collect();
        let remember = sqlx::query_scalar(REMEMBER)
            .bind(tenant)
            .bind(&self.source)
            .bind(column(&present, |it| it.address().as_str()))
            .bind(column(&present, |it| raw_hash_of(it)))
            .bind(forgotten);
        if remember.fetch_one(connection).within("postgres remember import", BULK).await? {
            return Err(Error::unavailable("a staged text was erased during the import"));
        }
        Ok(())
    }

    /// Pairs each file with its document and its base.
    fn compare(
        &self,
        catalog: &Catalog,
        bases: impl Iterator<Item = (Option<DocumentHash>, bool)>,
    ) -> Vec<Comparison<'_>> {
        let mut files = Vec::with_capacity(self.files.len());
        let mut claims = HashMap::<Address, Vec<usize>>::default();
        for (file, (base, was_removed)) in self.files.iter().zip(bases) {
            let document = catalog.stored_address(file.address());
            if !document.as_str().is_ascii() {
                claims.entry(document.clone()).or_default().push(files.len());
            }
            files.push(Comparison { file, document: Some(document), base, was_removed });
        }
        for claimants in claims.into_values().filter(|claimants| claimants.len() > 1) {
            let (gone, present): (Vec<usize>, Vec<usize>) =
                claimants.iter().partition(|&&index| hash_of(files[index].file).is_none());
            if let (&[old], &[new]) = (gone.as_slice(), present.as_slice())
                && files[new].base.is_none()
            {
                files[new].base = files[old].base;
                files[old].document = None;
                continue;
            }
            // The folder itself holds these look-alikes, so each is a document of its own.
            for index in claimants {
                files[index].document = Some(files[index].file.address().clone());
            }
        }
        files
    }

    fn merge<'a>(&self, draft: &Draft<'_>, files: Vec<Comparison<'a>>) -> Result<Merged<'a>> {
        let (mut outcome, mut forgotten) = (Outcome::default(), Vec::new());
        let (mut changes, mut conflicts) = (Vec::new(), Vec::new());
        for Comparison { file, document, base, was_removed } in files {
            let Some(address) = document else {
                forgotten.push(file.address().as_str());
                continue;
            };
            let current = draft.hash(&address);
            let verdict = self.judge(hash_of(file), current, base, was_removed);
            // A kept document's file may come back, as when a branch is checked out again.
            if hash_of(file).is_none() && !matches!(verdict, Verdict::Keep) {
                forgotten.push(file.address().as_str());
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
        base: Option<DocumentHash>,
        was_removed: bool,
    ) -> Verdict {
        if file == document {
            Verdict::Same
        } else if document == base && !was_removed || self.reset && file.is_some() {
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

/// The documents that `changes` remove and put elsewhere with the same text.
///
/// A redaction follows these back, so a wrong pair would erase a stranger's past. Where several
/// files have one text, only those that kept their file name are paired.
fn renames(catalog: &Catalog, changes: &[Change]) -> Moves {
    let mut by_text = HashMap::<DocumentHash, [Vec<&Address>; 2]>::default();
    for removed in changes.iter().filter(|change| hash_of(change).is_none()) {
        if let Some(old) = catalog.document(removed.address()).filter(|old| old.bytes() > 0) {
            by_text.entry(old.hash()).or_default()[0].push(removed.address());
        }
    }
    for change in changes {
        if let Some([_, added]) = hash_of(change).and_then(|hash| by_text.get_mut(&hash)) {
            added.push(change.address());
        }
    }
    let mut moves = Moves::new();
    for sides in by_text.into_values() {
        let is_ambiguous = sides.iter().any(|side| side.len() > 1);
        let mut by_name = HashMap::<&str, [Vec<&Address>; 2]>::default();
        for (side, addresses) in sides.into_iter().enumerate() {
            for address in addresses {
                let name = if is_ambiguous { address.file_name() } else { "" };
                by_name.entry(name).or_default()[side].push(address);
            }
        }
        for [removed, added] in by_name.into_values() {
            if let (&[from], &[to]) = (removed.as_slice(), added.as_slice()) {
                moves.insert(from.clone(), to.clone());
            }
        }
    }
    moves
}
