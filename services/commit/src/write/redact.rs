//! Erases the text of past versions.
//!
//! A text is stored once for all the documents that ever held it, so erasing it reaches them all.

use std::collections::BTreeSet;

use commonplace_catalog::{Address, DocumentHash};
use commonplace_models::{
    Principal,
    rows::{self, BULK},
};
use commonplace_postgres::Query;
use commonplace_proto::v1;
use commonplace_runtime::{Error, Reason, Result, offload};
use sqlx::PgConnection;

use super::{Outcome, draft::Draft, forget_diagnostics, secret::Secret};
use crate::{read::logged_spelling, texts, wire};

const NAMED_IN_MESSAGE: usize = 10;
const NAMED_IN_ANSWER: usize = 1000;

type Hashes = BTreeSet<DocumentHash>;
/// Documents, each with the hash of a version that it has or had.
type Versions = BTreeSet<(Address, DocumentHash)>;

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

/// The addresses whose history still shows one of the texts `$2`.
const PAST_HOLDERS: &str = "
    SELECT DISTINCT address, before FROM changes
    WHERE tenant = $1 AND before IN (SELECT unnest($2::bytea[]))
      AND seq > coalesce((SELECT seq FROM erasures WHERE tenant = $1 AND hash = before), 0)";

/// Which versions to erase.
pub(super) enum Redaction {
    /// One past version of a document or, without a hash, all of them.
    Document { address: Address, hash: Option<DocumentHash> },
    /// Every version that holds this text, which must reach no message and no log.
    Containing(String),
}

impl Redaction {
    pub(super) fn new(principal: &Principal, request: v1::RedactRequest) -> Result<Self> {
        let v1::RedactRequest { bundle, path, hash, containing, .. } = request;
        let Some(text) = containing else {
            let address = wire::address("", &bundle, &path)?;
            principal.require_bundle(address.bundle())?;
            let hash = hash.as_deref().map(str::parse).transpose();
            let hash = hash.map_err(|_| Error::invalid("hash must be 64 hex digits"))?;
            return Ok(Self::Document { address, hash });
        };
        if !bundle.is_empty() || !path.is_empty() || hash.is_some() {
            let message = "containing looks in every document: leave out bundle, path and hash";
            return Err(Error::invalid(message));
        }
        if text.trim().is_empty() {
            return Err(Error::invalid("containing must not be blank"));
        }
        Ok(Self::Containing(text))
    }

    /// The message of its revision.
    pub(super) fn message(&self) -> String {
        match self {
            Self::Document { address, .. } => format!("Redact past text of {address}"),
            Self::Containing(_) => "Redact the past versions that held some text".to_owned(),
        }
    }

    pub(super) async fn plan(
        &self,
        principal: &Principal,
        draft: &mut Draft<'_>,
        connection: &mut PgConnection,
    ) -> Result<Outcome> {
        let mut in_messages = Vec::new();
        let (named, mut hashes) = match self {
            Self::Document { address, hash } => {
                let address = logged_spelling(&mut *connection, draft.tenant, address).await?;
                let hashes = versions_of(&address, *hash, draft, connection).await?;
                (Some(address), hashes)
            }
            Self::Containing(text) => {
                let secret = Secret::new(text);
                in_messages = secret.revisions(draft.tenant, connection).await?;
                let versions = secret.versions(draft.tenant, connection).await?;
                if versions.is_empty() {
                    return Err(in_no_version(&in_messages));
                }
                (None, versions)
            }
        };
        let current = offload(usize::MAX, || current_holders(draft, &hashes));
        if named.is_none() && !current.is_empty() {
            return Err(still_current(&current));
        }
        let mut past = Versions::new();
        if named.is_none() || !principal.bundles.is_empty() {
            past = past_holders(&hashes, draft.tenant, connection).await?;
        }
        let foreign: Versions =
            past.extract_if(.., |it| !principal.writes_to(it.0.bundle())).collect();
        for (_, hash) in current.iter().chain(&foreign) {
            hashes.remove(hash);
        }
        if hashes.is_empty() {
            return Err(if foreign.is_empty() {
                still_current(&current)
            } else {
                out_of_scope(&foreign)
            });
        }

        let erase = sqlx::query(ERASE).bind(draft.tenant).bind(texts::raw(hashes.iter().copied()));
        let erase = erase.bind(draft.head.revision.seq() + 1).execute(&mut *connection);
        erase.within("postgres erase", BULK).await?;
        forget_diagnostics(connection, draft.tenant).await?;
        let reached = past.into_iter().filter(|(_, hash)| hashes.contains(hash));
        draft.mark_redaction(named.into_iter().chain(reached.map(|(address, _)| address)));
        let kept = current.union(&foreign).take(NAMED_IN_ANSWER);
        Ok(Outcome {
            erased: hashes.iter().map(ToString::to_string).collect(),
            documents: kept.map(|(address, hash)| wire::version(address, Some(*hash))).collect(),
            in_messages,
            ..Outcome::default()
        })
    }
}

/// The past versions of a document, or just the one that is `wanted`.
async fn versions_of(
    address: &Address,
    wanted: Option<DocumentHash>,
    draft: &Draft<'_>,
    connection: &mut PgConnection,
) -> Result<Hashes> {
    let current = draft.hash(address);
    let past = sqlx::query_scalar(PAST_VERSIONS).bind(draft.tenant).bind(address.as_str());
    let past = past.bind(draft.head.revision.seq()).bind(current.map(|hash| *hash.as_bytes()));
    let past: Vec<[u8; 32]> =
        past.fetch_all(connection).within("postgres past versions", BULK).await?;
    let past: Hashes = past.into_iter().map(DocumentHash::from).collect();
    match (wanted, current) {
        (Some(hash), _) if past.contains(&hash) || current == wanted => Ok([hash].into()),
        (Some(_), _) => Err(Error::not_found("the document never had that hash")),
        (None, _) if !past.is_empty() => Ok(past),
        // Its only version is the current one. Erasing nothing would pass for having erased it.
        (None, Some(current)) => Ok([current].into()),
        (None, None) => Err(Error::not_found("no such document, now or in history")),
    }
}

fn current_holders(draft: &Draft<'_>, hashes: &Hashes) -> Versions {
    let holders = draft.catalog().documents().filter(|document| hashes.contains(&document.hash()));
    holders.map(|document| (document.address().clone(), document.hash())).collect()
}

async fn past_holders(
    hashes: &Hashes,
    tenant: &str,
    connection: &mut PgConnection,
) -> Result<Versions> {
    let holders =
        sqlx::query_as(PAST_HOLDERS).bind(tenant).bind(texts::raw(hashes.iter().copied()));
    let holders: Vec<(String, [u8; 32])> =
        holders.fetch_all(connection).within("postgres past holders", BULK).await?;
    holders.into_iter().map(|(address, hash)| Ok((rows::address(&address)?, hash.into()))).collect()
}

fn still_current(holders: &Versions) -> Error {
    let message = format!(
        "current documents hold that text; change or delete them first: {}",
        names(holders)
    );
    let conflicts = holders.iter().map(|(address, hash)| wire::conflict(address, Some(*hash)));
    Error::conflict(message).with_conflicts(conflicts.collect())
}

fn in_no_version(in_messages: &[String]) -> Error {
    if in_messages.is_empty() {
        return Error::not_found("no stored version holds that text");
    }
    Error::not_found(format!(
        "no stored version holds that text, but the messages of these revisions do, and only \
         pruning removes a message: {}",
        in_messages[..in_messages.len().min(NAMED_IN_MESSAGE)].join(", ")
    ))
}

fn out_of_scope(holders: &Versions) -> Error {
    let message = format!(
        "that text is also in the past of documents that this token may not change: {}",
        names(holders)
    );
    Error::new(Reason::Forbidden, message)
}

fn names(holders: &Versions) -> String {
    let names: Vec<_> = holders.iter().take(NAMED_IN_MESSAGE).map(|it| it.0.as_str()).collect();
    names.join(", ")
}
