//! Erases the text of a document's past versions.

use std::collections::BTreeSet;

use commonplace_catalog::{Address, DocumentHash};
use commonplace_database::Query;
use commonplace_ledger::rows::BULK;
use commonplace_platform::{Error, Result, heavy};
use commonplace_proto::v1;
use sqlx::PgConnection;

use super::{Outcome, draft::Draft, forget_diagnostics};
use crate::{texts, wire};

const NAMED_IN_MESSAGE: usize = 10;

/// The versions that ended at the address and, up to each move, at those that were moved to it.
///
/// None ends in an earlier redaction. Nor has the current text, `$4`, ended by leaving an address.
const PAST_VERSIONS: &str = "
    WITH RECURSIVE stay (key, last) AS (
        SELECT ($1 || '/' || $2) COLLATE \"C\", $3
        UNION
        SELECT $1 || '/' || origin, seq FROM stay, LATERAL (
            SELECT origin, max(seq) AS seq FROM changes
            WHERE tenant || '/' || address = stay.key AND seq <= stay.last AND origin IS NOT NULL
            GROUP BY origin
        ) arrival
    )
    SELECT DISTINCT before FROM (SELECT key, max(last) AS last FROM stay GROUP BY key) stay, LATERAL (
        SELECT before FROM changes
        WHERE tenant || '/' || address = stay.key AND seq <= stay.last
          AND before IS NOT NULL AND before IS DISTINCT FROM after
          AND (after IS NOT NULL OR before IS DISTINCT FROM $4)
        OFFSET 0
    ) version";

const ERASE: &str = "
    WITH erased AS (DELETE FROM texts WHERE tenant = $1 AND hash = ANY ($2))
    INSERT INTO erasures (tenant, hash, seq) SELECT $1, unnest($2), $3
    ON CONFLICT (tenant, hash) DO UPDATE SET seq = excluded.seq";

pub(super) struct Redaction {
    address: Address,
    /// All past versions if `None`.
    hash: Option<DocumentHash>,
}

impl Redaction {
    pub(super) fn new(request: &v1::RedactRequest) -> Result<Self> {
        let address = wire::address("", &request.bundle, &request.path)?;
        let hash = request.hash.as_deref().map(str::parse).transpose();
        Ok(Self { address, hash: hash.map_err(|_| Error::invalid("hash must be 64 hex digits"))? })
    }

    pub(super) async fn plan(
        &self,
        draft: &mut Draft<'_>,
        connection: &mut PgConnection,
    ) -> Result<Outcome> {
        let current = draft.hash(&self.address);
        let past = sqlx::query_scalar(PAST_VERSIONS).bind(draft.tenant).bind(self.address.as_str());
        let past = past.bind(draft.head.revision.seq()).bind(current.map(|hash| *hash.as_bytes()));
        let past: Vec<[u8; 32]> =
            past.fetch_all(&mut *connection).within("postgres past versions", BULK).await?;
        let mut hashes: BTreeSet<_> = past.into_iter().map(DocumentHash::from).collect();
        match self.hash {
            Some(hash) if hashes.contains(&hash) || current == Some(hash) => hashes = [hash].into(),
            Some(_) => return Err(Error::not_found("the document never had that hash")),
            // Its only version is the current one. Erasing nothing would pass for having erased it.
            None if hashes.is_empty() => {
                let absent = || Error::not_found("no such document, now or in history");
                hashes.insert(current.ok_or_else(absent)?);
            }
            None => {}
        }
        heavy(usize::MAX, || refuse_if_held(draft, &hashes))?;

        let erase = sqlx::query(ERASE).bind(draft.tenant).bind(texts::raw(hashes.iter().copied()));
        let erase = erase.bind(draft.head.revision.seq() + 1).execute(&mut *connection);
        erase.within("postgres erase", BULK).await?;
        forget_diagnostics(connection, draft.tenant).await?;
        draft.mark_redaction(&self.address);
        Ok(Outcome {
            erased: hashes.iter().map(ToString::to_string).collect(),
            ..Outcome::default()
        })
    }
}

fn refuse_if_held(draft: &Draft<'_>, hashes: &BTreeSet<DocumentHash>) -> Result<()> {
    let holders = draft.catalog().documents().filter(|document| hashes.contains(&document.hash()));
    let mut holders: Vec<_> =
        holders.map(|document| (document.address(), document.hash())).collect();
    if holders.is_empty() {
        return Ok(());
    }
    holders.sort_unstable();
    let names: Vec<_> = holders.iter().take(NAMED_IN_MESSAGE).map(|it| it.0.as_str()).collect();
    let message = format!(
        "current documents hold that text; change or delete them first, or pass the `hash` of \
         the one version to erase: {}",
        names.join(", ")
    );
    let conflicts = holders.iter().map(|&(address, hash)| wire::conflict(address, Some(hash)));
    Err(Error::conflict(message).with_conflicts(conflicts.collect()))
}
