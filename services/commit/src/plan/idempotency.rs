//! Idempotency keys, by which a repeated request gets its first answer.

use commonplace_proto::{convert::non_empty, v1};
use commonplace_store::idempotency::{SHORT_LIVED, StoredAnswer};
use commonplace_types::{Address, Error, Principal, Reason, Result, TokenHash};
use prost::Message;

use super::outcome::Outcome;

const KEY_CHARACTERS: usize = 128;

/// A token's key, and a hash of the request that came with it.
pub(crate) struct IdempotencyKey {
    pub(crate) key: String,
    pub(crate) token: TokenHash,
    request: [u8; 32],
}

impl IdempotencyKey {
    /// The key in the field `idempotency_key` of a `request` of this `kind`, if it has one.
    pub(crate) fn of(
        principal: &Principal,
        kind: &str,
        field: &str,
        request: &impl Message,
    ) -> Result<Option<Self>> {
        let Some(key) = non_empty(field) else { return Ok(None) };
        if key.chars().count() > KEY_CHARACTERS || key.contains(char::is_control) {
            let message = "Idempotency-Key must be 1 to 128 printable characters";
            return Err(Error::invalid(message).in_field("idempotency_key"));
        }
        let kind = blake3::hash(kind.as_bytes()).into();
        let key = Self { key: key.into(), token: principal.token, request: kind };
        Ok(Some(key.also_covering(&request.encode_to_vec())))
    }

    /// Stands in for a key that the caller did not send. It remembers, for a minute, the token's
    /// last such request to the document at `address`.
    pub(super) fn of_document(principal: &Principal, address: &Address, request: [u8; 32]) -> Self {
        Self { key: format!("{SHORT_LIVED}{address}"), token: principal.token, request }
    }

    /// Whether the caller chose it, and so has said that the same request is a repeat.
    pub(super) fn is_callers(&self) -> bool {
        !self.key.starts_with(SHORT_LIVED)
    }

    /// The same key, for a request that also consists of `more`.
    pub(crate) fn also_covering(self, more: &[u8]) -> Self {
        Self { request: blake3::keyed_hash(&self.request, more).into(), ..self }
    }

    /// Whether `stored` is under this key. One without a token counts only for the same request.
    pub(super) fn matches(&self, stored: &StoredAnswer) -> bool {
        let is_own = stored.token.map_or(stored.request == self.request, |it| it == self.token);
        stored.key == self.key && is_own
    }

    /// What to store, so that a repeat gets `outcome`.
    pub(super) fn record(&self, outcome: &Outcome) -> StoredAnswer {
        let mut answer = Outcome { replayed: true, ..outcome.clone() };
        let diagnostics = std::mem::take(&mut answer.receipt.get_or_insert_default().diagnostics);
        let receipt = v1::Receipt { diagnostics, ..v1::Receipt::default() };
        let diagnostics = Outcome { receipt: Some(receipt), ..Outcome::default() };
        StoredAnswer {
            key: self.key.clone(),
            token: Some(self.token),
            request: self.request,
            answer: answer.encode_to_vec(),
            diagnostics: Some(diagnostics.encode_to_vec()),
        }
    }

    /// The first answer to this request, given what is stored under a key that [`Self::matches`].
    pub(super) fn first_answer(&self, stored: &StoredAnswer) -> Result<Option<Outcome>> {
        if stored.request == self.request {
            // The answer is stored in two parts. Protobuf decodes their concatenation as one.
            let whole =
                [&stored.answer, stored.diagnostics.as_deref().unwrap_or_default()].concat();
            return Outcome::decode(whole.as_slice()).map(Some).map_err(Error::internal);
        }
        if self.is_callers() {
            let message = "this Idempotency-Key was used for another request: choose a new one";
            return Err(Error::new(Reason::KeyReused, message).in_field("idempotency_key"));
        }
        Ok(None)
    }
}
