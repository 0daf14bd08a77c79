//! A write, from its request to its sealed revision.

use std::sync::Arc;

use commonplace_proto::v1;
use commonplace_runtime::{Cost, offload};
use commonplace_store::{Head, idempotency::StoredAnswer};
use commonplace_types::{Address, Result};
use prost::Message;

use super::{
    draft::{Draft, SealOptions},
    idempotency::IdempotencyKey,
    import::Import,
    outcome::Outcome,
    redact::Redaction,
    remember::Remember,
    revert::Revert,
    transaction::Transaction,
    whole::Restore,
};
use crate::limits;

/// A checked request, with all the work done that does not depend on the tenant's state.
pub(crate) struct Write {
    pub(crate) head: Arc<Head>,
    pub(crate) intent: Intent,
    /// What a repeat of it is known by, the caller's own key first.
    pub(crate) keys: Vec<IdempotencyKey>,
    message: Option<String>,
    /// The program that the token is used through, if it gave its name.
    client: String,
    /// Leaves the lists out of the receipt.
    brief: bool,
}

/// What a write is to do.
pub(crate) enum Intent {
    Transact(Transaction),
    DeleteBundle(String),
    Restore(Restore),
    Revert(Revert),
    Remember(Remember),
    Redact(Redaction),
    Import(Import),
}

/// The answer that the same request got before.
pub(crate) enum Repeat<'w> {
    /// The caller's key says that this is a repeat.
    Certain(Outcome),
    /// Without such a key, it is a repeat only if the transaction's changes are still there. If they
    /// were undone since, they may well be meant again.
    IfStillApplied(&'w Transaction, Outcome),
}

// Each constructor clears the fields that may differ in a repeat, before its key hashes the request.
impl Write {
    fn new(
        head: Arc<Head>,
        intent: Intent,
        message: Option<String>,
        keys: impl IntoIterator<Item = IdempotencyKey>,
    ) -> Result<Self> {
        let message = message.filter(|message| !message.is_empty());
        message.as_deref().map(limits::message).transpose()?;
        let keys = keys.into_iter().collect();
        Ok(Self { head, intent, message, keys, client: String::new(), brief: false })
    }

    pub(crate) fn transact(head: Arc<Head>, mut request: v1::TransactRequest) -> Result<Self> {
        (request.tenant, request.all_conflicts) = Default::default();
        offload(Cost::text(request.encoded_len()), || {
            let principal = &head.principal;
            let key =
                IdempotencyKey::of(principal, "transact", &request.idempotency_key, &request)?;
            request.idempotency_key.clear();
            let hash = request.skip_repeat.then(|| blake3::hash(&request.encode_to_vec()).into());
            let transaction =
                Transaction::new(principal, request.changes, request.expected_revision)?;
            let document_key = hash.map(|hash| {
                IdempotencyKey::of_document(principal, transaction.first_address(), hash)
            });
            let keys = key.into_iter().chain(document_key);
            let write = Self::new(head, Intent::Transact(transaction), request.message, keys)?;
            Ok(Self { brief: request.brief, client: request.client, ..write })
        })
    }

    pub(crate) fn delete_bundle(
        head: Arc<Head>,
        mut request: v1::DeleteBundleRequest,
    ) -> Result<Self> {
        Address::check_bundle(&request.bundle)?;
        head.principal.require_bundle(&request.bundle)?;
        request.tenant.clear();
        let key = IdempotencyKey::of(
            &head.principal,
            "delete bundle",
            &request.idempotency_key,
            &request,
        )?;
        Self::new(head, Intent::DeleteBundle(request.bundle), None, key)
    }

    pub(crate) fn restore(head: Arc<Head>, mut request: v1::RestoreRequest) -> Result<Self> {
        request.tenant.clear();
        let key =
            IdempotencyKey::of(&head.principal, "restore", &request.idempotency_key, &request)?;
        let restore = Restore::new(&request.revision, request.expected_revision)?;
        let write = Self::new(head, Intent::Restore(restore), request.message, key)?;
        Ok(Self { client: request.client, ..write })
    }

    pub(crate) fn revert(head: Arc<Head>, mut request: v1::RevertRequest) -> Result<Self> {
        (request.tenant, request.all_conflicts) = Default::default();
        let key =
            IdempotencyKey::of(&head.principal, "revert", &request.idempotency_key, &request)?;
        let revert = Revert::new(&request)?;
        let message = request.message.or_else(|| Some(format!("Revert {:.12}", request.revision)));
        let write = Self::new(head, Intent::Revert(revert), message, key)?;
        Ok(Self { client: request.client, ..write })
    }

    pub(crate) fn remember(head: Arc<Head>, mut request: v1::RememberRequest) -> Result<Self> {
        request.tenant.clear();
        let key =
            IdempotencyKey::of(&head.principal, "remember", &request.idempotency_key, &request)?;
        let remember = Remember::new(&head.principal, &request, head.now)?;
        let write = Self::new(head, Intent::Remember(remember), request.message, key)?;
        Ok(Self { client: request.client, brief: true, ..write })
    }

    pub(crate) fn redact(head: Arc<Head>, mut request: v1::RedactRequest) -> Result<Self> {
        request.tenant.clear();
        let key =
            IdempotencyKey::of(&head.principal, "redact", &request.idempotency_key, &request)?;
        let redaction = Redaction::new(&head.principal, request)?;
        let message = redaction.message();
        Self::new(head, Intent::Redact(redaction), Some(message), key)
    }

    pub(crate) fn import(
        head: Arc<Head>,
        import: Import,
        message: Option<String>,
        key: Option<IdempotencyKey>,
    ) -> Result<Self> {
        Self::new(head, Intent::Import(import), message, key)
    }

    /// Whether its work may be as large as the tenant. Such a write runs alone, under the lock.
    pub(crate) fn is_bulk(&self) -> bool {
        !matches!(self.intent, Intent::Transact(_) | Intent::Remember(_))
    }

    /// What it costs, as far as that is known without the tenant's state.
    pub(crate) fn cost(&self) -> Cost {
        match &self.intent {
            Intent::Transact(transaction) => transaction.cost(),
            Intent::Remember(remember) => remember.cost(),
            _ => Cost::UNBOUNDED,
        }
    }

    /// The memory of the documents that it has compiled ahead of its turn.
    pub(crate) fn compiled_bytes(&self) -> usize {
        if let Intent::Transact(transaction) = &self.intent {
            transaction.compiled_bytes()
        } else {
            0
        }
    }

    /// Looks for an earlier answer to this request, among `stored` and in `draft`.
    pub(crate) fn find_repeat(
        &self,
        stored: &[StoredAnswer],
        draft: &Draft<'_>,
    ) -> Result<Option<Repeat<'_>>> {
        for key in &self.keys {
            let earlier = draft.rows.answers.iter().chain(stored).find(|it| key.matches(it));
            let Some(answer) = earlier.map_or(Ok(None), |it| key.first_answer(it))? else {
                continue;
            };
            return Ok(Some(match &self.intent {
                Intent::Transact(transaction) if !key.is_callers() => {
                    Repeat::IfStillApplied(transaction, answer)
                }
                _ => Repeat::Certain(answer),
            }));
        }
        Ok(None)
    }

    /// Seals what was `planned` as a revision, and records the answer under this write's keys. A
    /// write that is refused leaves no trace on `draft`.
    pub(crate) fn finish(
        &self,
        draft: &mut Draft<'_>,
        planned: Result<Outcome>,
    ) -> Result<Outcome> {
        let options = SealOptions {
            principal: &self.head.principal,
            client: &self.client,
            message: self.message.as_deref(),
            now: self.head.now,
            skip_if_empty: matches!(
                self.intent,
                Intent::Import(_) | Intent::Revert(_) | Intent::Remember(_)
            ),
            brief: self.brief,
        };
        let sealed =
            planned.and_then(|it| Ok(Outcome { receipt: Some(draft.seal(&options)?), ..it }));
        let outcome = sealed.map_err(|error| {
            draft.discard();
            error.at_revision(draft.head.revision)
        })?;
        for key in &self.keys {
            draft.rows.answers.retain(|stored| !key.matches(stored));
            draft.rows.answers.push(key.record(&outcome));
        }
        Ok(outcome)
    }
}
