//! A write as it waits for its turn, and what comes of it.

use std::sync::Arc;

use commonplace_catalog::{Address, Change};
use commonplace_models::Head;
use commonplace_proto::v1;
use commonplace_runtime::{Call, Error, Result, offload};
use prost::Message;
use sqlx::PgConnection;

use super::{
    draft::Draft,
    import::Import,
    redact::Redaction,
    replay::{Replay, ReplayKey},
    restore::Restore,
    transaction::Transaction,
};
use crate::limits;

/// What fits, with the rest of a refusal, in the 8 KiB of trailers that gRPC clients allow.
const CONFLICT_BYTES: usize = 3 << 10;
const CONFLICTS: usize = 1000;

/// A checked request, with all the work done that does not depend on the tenant's state.
pub(crate) struct Write {
    pub(super) head: Arc<Head>,
    pub(super) intent: Intent,
    pub(super) message: Option<String>,
    /// What a repeat of it is known by, the caller's own key first.
    pub(super) keys: Vec<ReplayKey>,
    /// Leaves the lists out of the receipt.
    pub(super) brief: bool,
    pub(super) all_conflicts: bool,
    /// The caller's trace, if it is sampled.
    pub(super) call: Option<Call>,
}

pub(super) enum Intent {
    Transact(Transaction),
    DeleteBundle(String),
    Restore(Restore),
    Redact(Redaction),
    Import(Import),
}

/// The answer to any write. Its encoding is stored for replays, so tags are never reused.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Outcome {
    #[prost(message, optional, tag = "1")]
    pub(crate) receipt: Option<v1::Receipt>,
    /// Those that a transaction changed, or that kept a redaction from erasing a version.
    #[prost(message, repeated, tag = "2")]
    pub(crate) documents: Vec<v1::Version>,
    #[prost(string, repeated, tag = "3")]
    pub(crate) erased: Vec<String>,
    #[prost(uint32, tag = "4")]
    pub(crate) written: u32,
    #[prost(uint32, tag = "5")]
    pub(crate) deleted: u32,
    #[prost(uint32, tag = "6")]
    pub(crate) kept: u32,
    /// It is the answer to an earlier request.
    #[prost(bool, tag = "7")]
    pub(crate) replayed: bool,
    /// The revisions whose message holds the text that a redaction looked for.
    #[prost(string, repeated, tag = "8")]
    pub(crate) in_messages: Vec<String>,
}

impl Write {
    pub(super) fn new(
        head: Arc<Head>,
        intent: Intent,
        message: Option<String>,
        keys: impl IntoIterator<Item = ReplayKey>,
    ) -> Result<Self> {
        let message = message.filter(|message| !message.is_empty());
        message.as_deref().map(limits::message).transpose()?;
        let call = Call::current().filter(Call::is_sampled);
        let keys = keys.into_iter().collect();
        Ok(Self { head, intent, message, keys, brief: false, all_conflicts: false, call })
    }

    pub(crate) fn transact(head: Arc<Head>, mut request: v1::TransactRequest) -> Result<Self> {
        let all_conflicts = std::mem::take(&mut request.all_conflicts);
        request.tenant.clear();
        offload(request.encoded_len(), || {
            let key =
                ReplayKey::of(&head.principal, "transact", &request.idempotency_key, &request)?;
            request.idempotency_key.clear();
            let repeatable = request.skip_repeat.then(|| blake3::hash(&request.encode_to_vec()));
            let transaction =
                Transaction::new(&head.principal, request.changes, request.expected_revision)?;
            let document_key = repeatable.map(|request| {
                ReplayKey::of_document(&head.principal, transaction.first_address(), request.into())
            });
            let keys = key.into_iter().chain(document_key);
            let write = Self::new(head, Intent::Transact(transaction), request.message, keys)?;
            Ok(Self { brief: request.brief, all_conflicts, ..write })
        })
    }

    pub(crate) fn delete_bundle(
        head: Arc<Head>,
        mut request: v1::DeleteBundleRequest,
    ) -> Result<Self> {
        Address::check_bundle(&request.bundle).map_err(|it| Error::invalid(it.to_string()))?;
        head.principal.require_bundle(&request.bundle)?;
        request.tenant.clear();
        let key =
            ReplayKey::of(&head.principal, "delete bundle", &request.idempotency_key, &request)?;
        Self::new(head, Intent::DeleteBundle(request.bundle), None, key)
    }

    pub(crate) fn restore(head: Arc<Head>, mut request: v1::RestoreRequest) -> Result<Self> {
        request.tenant.clear();
        let key = ReplayKey::of(&head.principal, "restore", &request.idempotency_key, &request)?;
        let restore = Restore::new(&request.revision, request.expected_revision)?;
        Self::new(head, Intent::Restore(restore), request.message, key)
    }

    pub(crate) fn redact(head: Arc<Head>, mut request: v1::RedactRequest) -> Result<Self> {
        request.tenant.clear();
        let key = ReplayKey::of(&head.principal, "redact", &request.idempotency_key, &request)?;
        let redaction = Redaction::new(&head.principal, request)?;
        let message = redaction.message();
        Self::new(head, Intent::Redact(redaction), Some(message), key)
    }

    /// Whether its work may be as large as the tenant. Such a write runs alone, under the lock.
    pub(super) fn is_bulk(&self) -> bool {
        !matches!(self.intent, Intent::Transact(_))
    }

    /// Its cost, in bytes of text.
    pub(super) fn cost(&self) -> usize {
        match &self.intent {
            Intent::Transact(transaction) => transaction.cost(),
            _ => usize::MAX,
        }
    }

    /// The answer that it got before, if it is a repeat of a write among `stored` or in `draft`.
    pub(super) async fn earlier_answer(
        &self,
        stored: &[Replay],
        draft: &mut Draft<'_>,
        connection: &mut PgConnection,
    ) -> Result<Option<Outcome>> {
        for key in &self.keys {
            let replay = draft.rows.replays.iter().chain(stored).find(|replay| key.names(replay));
            let Some(answer) = replay.map_or(Ok(None), |replay| key.answer(replay))? else {
                continue;
            };
            // Without the caller's word for it, what was undone since may well be meant again.
            if !key.is_callers()
                && let Intent::Transact(transaction) = &self.intent
                && !transaction.still_holds(&answer.documents, draft, connection).await?
            {
                continue;
            }
            return Ok(Some(answer));
        }
        Ok(None)
    }

    /// Makes its changes on `draft`, which the caller then seals or discards.
    pub(super) async fn plan(
        &self,
        draft: &mut Draft<'_>,
        connection: &mut PgConnection,
    ) -> Result<Outcome> {
        match &self.intent {
            Intent::Transact(transaction) => transaction.plan(draft, connection).await,
            Intent::Restore(restore) => restore.plan(draft, connection).await,
            Intent::Redact(redaction) => {
                redaction.plan(&self.head.principal, draft, connection).await
            }
            Intent::Import(import) => import.plan(draft, connection).await,
            Intent::DeleteBundle(bundle) => offload(usize::MAX, || delete_bundle(bundle, draft)),
        }
    }
}

fn delete_bundle(parameter: &str, draft: &mut Draft<'_>) -> Result<Outcome> {
    let catalog = draft.catalog();
    let given = catalog.documents_in(parameter).next().map(|_| parameter);
    let bundle = given.or_else(|| catalog.find_bundle(parameter));
    let bundle = bundle.ok_or_else(|| Error::not_found("no such bundle"))?;
    let documents = catalog.documents_in(bundle);
    draft.apply(documents.map(|document| Change::Remove(document.address().clone())).collect());
    Ok(Outcome::default())
}

/// Cuts a refusal's list of conflicts to what its caller can receive.
pub(super) fn fit_conflicts(error: Error, all: bool) -> Error {
    let mut bytes = 0;
    let conflicts = error.failure().conflicts.iter().take(CONFLICTS).take_while(|conflict| {
        bytes += conflict.encoded_len();
        all || bytes <= CONFLICT_BYTES
    });
    let conflicts = conflicts.cloned().collect();
    error.with_conflicts(conflicts)
}
