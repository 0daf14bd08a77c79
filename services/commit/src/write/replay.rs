//! Idempotency keys. An answer is stored by the same statement as its commit.

use commonplace_database::Query;
use commonplace_ledger::rows::{BULK, QUICK};
use commonplace_platform::{Error, Reason, Result};
use commonplace_proto::v1;
use prost::Message;
use sqlx::PgConnection;

use super::Outcome;

const KEY_CHARACTERS: usize = 128;

/// A caller's key, and a hash of the request that came with it.
pub(super) struct ReplayKey {
    pub(super) key: String,
    request: [u8; 32],
}

/// A stored answer.
pub(super) struct Replay {
    pub(super) key: String,
    pub(super) request: [u8; 32],
    pub(super) answer: Vec<u8>,
    pub(super) diagnostics: Option<Vec<u8>>,
}

impl ReplayKey {
    /// The key of a request of this `kind`, unless `key` is empty.
    pub(super) fn of(kind: &str, key: &str, request: &impl Message) -> Result<Option<Self>> {
        if key.is_empty() {
            return Ok(None);
        }
        if key.chars().count() > KEY_CHARACTERS || key.contains(char::is_control) {
            return Err(Error::invalid("Idempotency-Key must be 1 to 128 printable characters"));
        }
        let key = Self { key: key.into(), request: blake3::hash(kind.as_bytes()).into() };
        Ok(Some(key.and(&request.encode_to_vec())))
    }

    /// The key of a request that has more to it.
    pub(super) fn and(self, more: &[u8]) -> Self {
        Self { request: blake3::keyed_hash(&self.request, more).into(), ..self }
    }

    /// What to store, so that a repeat gets `outcome`.
    pub(super) fn record(&self, outcome: &Outcome) -> Replay {
        let mut answer = Outcome { replayed: true, ..outcome.clone() };
        let diagnostics = std::mem::take(&mut answer.receipt.get_or_insert_default().diagnostics);
        let receipt = v1::Receipt { diagnostics, ..v1::Receipt::default() };
        let diagnostics = Outcome { receipt: Some(receipt), ..Outcome::default() };
        Replay {
            key: self.key.clone(),
            request: self.request,
            answer: answer.encode_to_vec(),
            diagnostics: Some(diagnostics.encode_to_vec()),
        }
    }

    /// The first answer to this request, if `replay` is for its key.
    pub(super) fn answer(&self, replay: &Replay) -> Option<Result<Outcome>> {
        if replay.key != self.key {
            return None;
        }
        if replay.request != self.request {
            let message = "this Idempotency-Key was used for another request: choose a new one";
            return Some(Err(Error::new(Reason::KeyReused, message)));
        }
        // Protobuf merges messages that follow each other.
        let whole = [&replay.answer, replay.diagnostics.as_deref().unwrap_or_default()].concat();
        Some(Outcome::decode(whole.as_slice()).map_err(Error::internal))
    }
}

/// The answers of the last 24 hours that were stored under any of `keys`.
pub(super) async fn look_up(
    connection: &mut PgConnection,
    tenant: &str,
    keys: Vec<&str>,
) -> Result<Vec<Replay>> {
    if keys.is_empty() {
        return Ok(Vec::new());
    }
    // The age is not a condition on the column, so that only the primary key can serve.
    let found = sqlx::query_as(
        "SELECT key, request, answer, diagnostics FROM replays
         WHERE tenant = $1 AND key = ANY ($2) AND now() - created < interval '24 hours'",
    );
    let found = found.bind(tenant).bind(keys).fetch_all(connection);
    let found = found.within("postgres replays", QUICK).await?.into_iter();
    Ok(found
        .map(|(key, request, answer, diagnostics)| Replay { key, request, answer, diagnostics })
        .collect())
}

/// Clears the diagnostics, which quote documents, from a tenant's stored answers.
pub(crate) async fn forget_diagnostics(connection: &mut PgConnection, tenant: &str) -> Result<()> {
    let clear = sqlx::query(
        "UPDATE replays SET diagnostics = NULL WHERE tenant = $1 AND diagnostics IS NOT NULL",
    );
    let clear = clear.bind(tenant).execute(connection);
    clear.within("postgres clear replays", BULK).await.map(drop)
}
