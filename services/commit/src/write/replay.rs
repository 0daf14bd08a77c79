//! Idempotency keys. An answer is stored by the same statement as its commit.

use commonplace_catalog::Address;
use commonplace_models::{
    Principal,
    rows::{BULK, QUICK},
};
use commonplace_postgres::Query;
use commonplace_proto::v1;
use commonplace_runtime::{Error, Reason, Result};
use prost::Message;
use sqlx::PgConnection;

use super::{Outcome, store::column};

const KEY_CHARACTERS: usize = 128;
/// Starts the keys that stand for a document. No caller's key can hold it.
const DOCUMENT_KEY: char = '\n';

/// The age is not a condition on the column, so that only the primary key can serve.
const LOOK_UP: &str = "
    SELECT stored.* FROM unnest($2::text[], $3::bytea[]) AS asked (key, token), LATERAL (
        SELECT key, token, request, answer, diagnostics FROM idempotency_keys
        WHERE tenant = $1 AND key = asked.key AND token IN (asked.token, '')
          AND now() - created < CASE
              WHEN starts_with(key, E'\\n') THEN interval '1 minute' ELSE interval '24 hours'
          END
        OFFSET 0
    ) stored";

/// A token's key, and a hash of the request that came with it.
pub(super) struct ReplayKey {
    key: String,
    token: [u8; 32],
    request: [u8; 32],
}

/// A stored answer.
pub(super) struct Replay {
    pub(super) key: String,
    /// Empty if release 0.1.0 stored it, which did not record whose key it was.
    pub(super) token: Vec<u8>,
    pub(super) request: [u8; 32],
    pub(super) answer: Vec<u8>,
    pub(super) diagnostics: Option<Vec<u8>>,
}

impl ReplayKey {
    /// The key of a request of this `kind`, unless `key` is empty.
    pub(super) fn of(
        principal: &Principal,
        kind: &str,
        key: &str,
        request: &impl Message,
    ) -> Result<Option<Self>> {
        if key.is_empty() {
            return Ok(None);
        }
        if key.chars().count() > KEY_CHARACTERS || key.contains(char::is_control) {
            return Err(Error::invalid("Idempotency-Key must be 1 to 128 printable characters"));
        }
        let key = Self {
            key: key.into(),
            token: principal.hash,
            request: blake3::hash(kind.as_bytes()).into(),
        };
        Ok(Some(key.and(&request.encode_to_vec())))
    }

    /// Stands in for a key that the caller did not send. It remembers, for a minute, the token's
    /// last such request to the document at `address`.
    pub(super) fn of_document(principal: &Principal, address: &Address, request: [u8; 32]) -> Self {
        Self { key: format!("{DOCUMENT_KEY}{address}"), token: principal.hash, request }
    }

    /// Whether the caller chose it, and so has said that the same request is a repeat.
    pub(super) fn is_callers(&self) -> bool {
        !self.key.starts_with(DOCUMENT_KEY)
    }

    /// The key of a request that has more to it.
    pub(super) fn and(self, more: &[u8]) -> Self {
        Self { request: blake3::keyed_hash(&self.request, more).into(), ..self }
    }

    /// Whether `replay` was stored under this key.
    pub(super) fn names(&self, replay: &Replay) -> bool {
        let is_own = replay.token == self.token;
        replay.key == self.key
            && (is_own || replay.token.is_empty() && replay.request == self.request)
    }

    /// What to store, so that a repeat gets `outcome`.
    pub(super) fn record(&self, outcome: &Outcome) -> Replay {
        let mut answer = Outcome { replayed: true, ..outcome.clone() };
        let diagnostics = std::mem::take(&mut answer.receipt.get_or_insert_default().diagnostics);
        let receipt = v1::Receipt { diagnostics, ..v1::Receipt::default() };
        let diagnostics = Outcome { receipt: Some(receipt), ..Outcome::default() };
        Replay {
            key: self.key.clone(),
            token: self.token.into(),
            request: self.request,
            answer: answer.encode_to_vec(),
            diagnostics: Some(diagnostics.encode_to_vec()),
        }
    }

    /// The first answer to this request, given the `replay` that the key [names](Self::names).
    pub(super) fn answer(&self, replay: &Replay) -> Result<Option<Outcome>> {
        if replay.request == self.request {
            // Protobuf merges messages that follow each other.
            let whole =
                [&replay.answer, replay.diagnostics.as_deref().unwrap_or_default()].concat();
            return Outcome::decode(whole.as_slice()).map(Some).map_err(Error::internal);
        }
        if self.is_callers() {
            let message = "this Idempotency-Key was used for another request: choose a new one";
            return Err(Error::new(Reason::KeyReused, message));
        }
        Ok(None)
    }
}

/// The answers that are stored under any of `keys`, and have not expired.
pub(super) async fn look_up(
    connection: &mut PgConnection,
    tenant: &str,
    keys: Vec<&ReplayKey>,
) -> Result<Vec<Replay>> {
    if keys.is_empty() {
        return Ok(Vec::new());
    }
    let found = sqlx::query_as(LOOK_UP).bind(tenant);
    let found = found.bind(column(&keys, |it| it.key.as_str())).bind(column(&keys, |it| it.token));
    let found = found.fetch_all(connection).within("postgres replays", QUICK).await?;
    let replay = |(key, token, request, answer, diagnostics)| Replay {
        key,
        token,
        request,
        answer,
        diagnostics,
    };
    Ok(found.into_iter().map(replay).collect())
}

/// Clears the diagnostics, which quote documents, from a tenant's stored answers.
pub(crate) async fn forget_diagnostics(connection: &mut PgConnection, tenant: &str) -> Result<()> {
    let clear = sqlx::query(
        "UPDATE idempotency_keys SET diagnostics = NULL WHERE tenant = $1 AND diagnostics IS NOT NULL",
    );
    let clear = clear.bind(tenant).execute(connection);
    clear.within("postgres clear replays", BULK).await.map(drop)
}
