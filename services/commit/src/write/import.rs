//! Merges a folder's changes with those made through the API since it was last imported.

use commonplace_catalog::{Address, Change, DocumentHash};
use commonplace_database::Query;
use commonplace_ledger::rows::{self, BULK, DOCUMENT_OVERHEAD};
use commonplace_platform::{Error, Result, heavy, heavy_beside};
use sqlx::PgConnection;

use super::{Outcome, draft::Draft, store::column};
use crate::wire;

const LAST_IMPORTED: &str = "
    SELECT (SELECT hash FROM imported WHERE tenant = $1 AND address = file.address)
    FROM unnest($2::text[]) AS file (address)";

/// Also tells whether a staged text has been lost, which a redaction or a prune can do to a text
/// that was already there.
const REMEMBER: &str = "
    WITH forgotten AS (
        DELETE FROM imported WHERE tenant = $1 AND address = ANY ($4::text[])
    ), remembered AS (
        INSERT INTO imported (tenant, address, hash)
        SELECT $1, * FROM unnest($2::text[], $3::bytea[])
        ON CONFLICT (tenant, address) DO UPDATE SET hash = excluded.hash
    )
    SELECT EXISTS (
        SELECT FROM unnest($3::bytea[]) AS file (hash)
        WHERE (SELECT true FROM texts WHERE tenant = $1 AND hash = file.hash) IS NULL
    )";

/// Files whose texts are already stored, each address once.
pub(super) struct Import {
    pub(super) files: Vec<Change>,
    pub(super) force: bool,
    pub(super) reset: bool,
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
    /// The document was changed through the API, and stays so.
    Keep,
    Conflict,
}

pub(super) fn hash_of(file: &Change) -> Option<DocumentHash> {
    match file {
        Change::Put(document) => Some(document.hash()),
        Change::Remove(_) => None,
    }
}

impl Import {
    pub(super) async fn plan(
        &self,
        draft: &mut Draft<'_>,
        connection: &mut PgConnection,
    ) -> Result<Outcome> {
        let last = sqlx::query(LAST_IMPORTED).bind(draft.tenant);
        let last = last.bind(column(&self.files, |it| it.address().as_str()));
        let last = last.fetch_all(&mut *connection).within("postgres last imported", BULK).await?;
        let cost = self.files.len() * DOCUMENT_OVERHEAD;
        let last = last.into_iter().map(|row| rows::hash(&row, 0));
        let Merged { outcome, changes, forgotten } = heavy(cost, || self.merge(draft, last))?;

        let remember = self.remember(draft.tenant, forgotten, connection);
        heavy_beside(cost, || draft.apply(changes), remember).await?;
        Ok(outcome)
    }

    async fn remember(
        &self,
        tenant: &str,
        forgotten: Vec<&str>,
        connection: &mut PgConnection,
    ) -> Result<()> {
        let raw = |file: &Change| hash_of(file).map(|hash| *hash.as_bytes());
        let present: Vec<_> = self.files.iter().filter(|it| raw(it).is_some()).collect();
        let remember = sqlx::query_scalar(REMEMBER)
            .bind(tenant)
            .bind(column(&present, |it| it.address().as_str()))
            .bind(column(&present, |it| raw(it)))
            .bind(forgotten);
        if remember.fetch_one(connection).within("postgres remember import", BULK).await? {
            return Err(Error::unavailable("a staged text was erased during the import"));
        }
        Ok(())
    }

    fn merge(
        &self,
        draft: &Draft<'_>,
        last_imported: impl Iterator<Item = Option<DocumentHash>>,
    ) -> Result<Merged<'_>> {
        let (mut outcome, mut forgotten) = (Outcome::default(), Vec::new());
        let (mut changes, mut conflicts) = (Vec::new(), Vec::<&Address>::new());
        for (file, imported) in self.files.iter().zip(last_imported) {
            let verdict = self.judge(hash_of(file), draft.hash(file.address()), imported);
            // A kept document's file may come back, as when a branch is checked out again.
            if hash_of(file).is_none() && !matches!(verdict, Verdict::Keep) {
                forgotten.push(file.address().as_str());
            }
            match verdict {
                Verdict::Same => {}
                Verdict::Keep => outcome.kept += 1,
                Verdict::Conflict => conflicts.push(file.address()),
                Verdict::Take => {
                    match file {
                        Change::Put(_) => outcome.written += 1,
                        Change::Remove(_) => outcome.deleted += 1,
                    }
                    changes.push(file.clone());
                }
            }
        }
        if !conflicts.is_empty() {
            let message = format!(
                "{} changed both in the folder and through the API: nothing was imported",
                match conflicts.len() {
                    1 => "1 document".to_owned(),
                    count => format!("{count} documents"),
                }
            );
            let conflicts = conflicts.into_iter().map(|it| wire::conflict(it, draft.hash(it)));
            return Err(Error::conflict(message).with_conflicts(conflicts.collect()));
        }
        Ok(Merged { outcome, changes, forgotten })
    }

    fn judge(
        &self,
        file: Option<DocumentHash>,
        document: Option<DocumentHash>,
        imported: Option<DocumentHash>,
    ) -> Verdict {
        if file == document {
            Verdict::Same
        } else if document == imported || self.reset && file.is_some() {
            Verdict::Take
        } else if file == imported || file.is_none() {
            Verdict::Keep
        } else if self.force {
            Verdict::Take
        } else {
            Verdict::Conflict
        }
    }
}
