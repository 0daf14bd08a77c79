//! Plans a batch of writes, and reads from the database whatever each plan needs.

use commonplace_catalog::Catalog;
use commonplace_models::{Rewind, Update, prepare_updates};
use commonplace_runtime::{Cost, offload, offload_beside};
use commonplace_store::{
    PgConnection,
    changes::{self, Subject},
    documents, history,
    idempotency::{self, StoredAnswer},
    imports, load, redaction, texts,
};
use commonplace_types::{Error, Principal, Result, TenantName};

use super::memory::BatchMemory;
use crate::plan::{
    Draft, EarlierTexts, Import, Intent, Merged, Outcome, Redaction, Repeat, Revert, Stop, Targets,
    Write, apply_import, choose_versions, delete_bundle, replacements,
};

/// The most revisions that a redaction names for holding its text in their message.
const MAX_MESSAGES: usize = 1000;
/// Each small edit of a long document leaves a whole text in the draft.
const MAX_BATCH_TEXT_BYTES: usize = 64 << 20;

/// The answers that are stored under the keys of `writes`.
pub(super) async fn stored_answers(
    connection: &mut PgConnection,
    tenant: &TenantName,
    writes: &[Write],
) -> Result<Vec<StoredAnswer>> {
    let keys = writes.iter().flat_map(|write| &write.keys).map(|it| (it.key.as_str(), it.token));
    idempotency::look_up(connection, tenant, &keys.collect::<Vec<_>>()).await
}

/// Plans writes on `draft`. For a [bulk](Write::is_bulk) write it also changes the database, so then
/// `connection` must be in a transaction that has the head's lock.
pub(super) struct Planner<'a, 'c> {
    pub(super) tenant: &'a TenantName,
    pub(super) draft: &'a mut Draft<'c>,
    pub(super) connection: &'a mut PgConnection,
    pub(super) memory: &'a mut BatchMemory,
}

impl Planner<'_, '_> {
    /// Plans each write after the one before, and gives what each is to be told. It stops early,
    /// after one at least, once the draft holds as much text as it may.
    pub(super) async fn plan_all(
        mut self,
        writes: &[Write],
        stored: &[StoredAnswer],
    ) -> Vec<Result<Outcome>> {
        let mut answers = Vec::with_capacity(writes.len());
        for write in writes {
            answers.push(self.answer(write, stored).await);
            let bytes = self.draft.texts.bytes();
            if bytes > MAX_BATCH_TEXT_BYTES || self.memory.cover(bytes).is_err() {
                break;
            }
        }
        answers
    }

    async fn answer(&mut self, write: &Write, stored: &[StoredAnswer]) -> Result<Outcome> {
        write.head.require_incarnation(self.draft.head.incarnation)?;
        match write.find_repeat(stored, self.draft)? {
            Some(Repeat::Certain(answer)) => return Ok(answer),
            Some(Repeat::IfStillApplied(transaction, answer)) => {
                let cost = transaction.cost_in(self.draft.catalog());
                let check =
                    |draft: &mut Draft<'_>| transaction.is_still_applied(draft, &answer.documents);
                if self.with_texts(cost, check).await? {
                    return Ok(answer);
                }
            }
            None => {}
        }
        let planned = self.plan(write).await;
        offload(write.cost(), || write.finish(self.draft, planned))
    }

    async fn plan(&mut self, write: &Write) -> Result<Outcome> {
        match &write.intent {
            Intent::Transact(transaction) => {
                let cost = transaction.cost_in(self.draft.catalog());
                self.with_texts(cost, |draft| transaction.plan(draft)).await
            }
            Intent::DeleteBundle(name) => offload(write.cost(), || delete_bundle(self.draft, name)),
            Intent::Restore(restore) => {
                let (head, target) = (self.draft.head.revision, restore.target(self.draft)?);
                let rewind = Rewind::fetch(self.connection, self.tenant, head, target).await?;
                offload(rewind.cost, || restore.plan(self.draft, rewind))
            }
            Intent::Revert(revert) => self.revert(revert).await,
            Intent::Remember(remember) => {
                self.with_texts(write.cost(), |draft| remember.plan(draft)).await
            }
            Intent::Redact(asked) => {
                let (head, principal) = (self.draft.head.revision, &write.head.principal);
                let targets = self.find_targets(asked, principal).await?;
                let (hashes, outcome) =
                    offload(write.cost(), || targets.plan(self.draft, principal))?;
                redaction::erase(self.connection, self.tenant, &hashes, head).await?;
                Ok(outcome)
            }
            Intent::Import(import) => self.import(import).await,
        }
    }

    /// Runs `plan` again and again, each time with the texts that it stopped for.
    async fn with_texts<T>(
        &mut self,
        cost: Cost,
        plan: impl Fn(&mut Draft<'_>) -> Result<T, Stop>,
    ) -> Result<T> {
        loop {
            let attempt = || plan(self.draft).inspect_err(|_| self.draft.discard());
            let hashes = match offload(cost, attempt) {
                Ok(planned) => return Ok(planned),
                Err(Stop::Refused(error)) => return Err(error),
                Err(Stop::NeedsTexts(hashes)) if hashes.is_empty() => {
                    return Err(Error::internal("a plan needs the text of no document"));
                }
                Err(Stop::NeedsTexts(hashes)) => hashes,
            };
            let mut wanted = hashes.iter();
            let receive = |text: Option<String>| {
                // A text can be gone only if the draft is behind the head, and then it is planned again.
                let gone = || Error::unavailable("a current document's text is missing");
                let (hash, text) = wanted.next().zip(text).ok_or_else(gone)?;
                self.draft.texts.add(*hash, text.into());
                self.memory.cover(self.draft.texts.bytes())
            };
            texts::fetch_each(&mut *self.connection, self.tenant, &hashes, None, receive).await?;
        }
    }

    async fn revert(&mut self, revert: &Revert) -> Result<Outcome> {
        let (connection, tenant, revision) = (&mut *self.connection, self.tenant, revert.revision);
        let created = history::require_revision(&mut *connection, tenant, revision).await?;
        let numbers = [revision.seq()];
        let changes =
            changes::made_by(&mut *connection, tenant, &numbers, Subject::All, u32::MAX).await?;
        let later = changes::comings_and_goings_after(connection, tenant, revision).await?;
        let reversal = offload(Cost::UNBOUNDED, || revert.reversal(self.draft, &changes, &later))?;

        // Whatever was erased after the revision is hidden from it, and so from its parent too.
        let gone =
            || Error::conflict("undoing that revision needs text that was redacted or pruned");
        let mut restored = Vec::with_capacity(reversal.restored.len());
        let mut documents = load::with_texts(connection, tenant, &reversal.restored, revision);
        while let Some(chunk) = documents.next_chunk().await? {
            if chunk.without_text > 0 {
                return Err(gone());
            }
            let updates = prepare_updates::<Catalog>(&chunk)?.into_iter();
            restored.extend(updates.filter_map(|it| {
                if let Update::Put(document, _) = it { Some(document) } else { None }
            }));
        }
        drop(documents);
        let hashes: Vec<_> = reversal.merges.iter().flat_map(|it| [it.base, it.earlier]).collect();
        let mut found =
            texts::fetch(connection, tenant, &hashes, Some(revision)).await?.into_iter();
        let merges = reversal.merges.iter().map(|_| found.next()?.zip(found.next()?));
        let texts =
            EarlierTexts { restored, merges: merges.collect::<Option<_>>().ok_or_else(gone)? };
        self.with_texts(Cost::UNBOUNDED, |draft| reversal.plan(draft, &texts, created)).await
    }

    async fn find_targets(&mut self, asked: &Redaction, principal: &Principal) -> Result<Targets> {
        let (connection, tenant) = (&mut *self.connection, self.tenant);
        let mut targets = Targets::default();
        match asked {
            Redaction::Document { address, hash } => {
                let address = documents::logged_spelling(&mut *connection, tenant, address).await?;
                let (current, head) = (self.draft.hash(&address), self.draft.head.revision);
                let past =
                    redaction::past_versions(connection, tenant, &address, current, head).await?;
                targets.hashes = choose_versions(past, current, *hash)?;
                targets.document = Some(address);
            }
            Redaction::Containing(secret) => {
                let holds = |message: &str| secret.is_in(message);
                targets.in_messages =
                    history::find_messages(connection, tenant, holds, MAX_MESSAGES).await?;
                // A damaged text is erased too, since what is left of it may hold the secret.
                let holds = texts::find(connection, tenant, |_, text, base| {
                    let end = secret.first_end(text, base);
                    (end.is_some(), end)
                });
                targets.hashes = holds.await?;
            }
        }
        offload(Cost::UNBOUNDED, || targets.find_current(self.draft.catalog()));
        if targets.needs_history(principal) {
            targets.in_history =
                redaction::shown_in_history(connection, tenant, &targets.hashes).await?;
        }
        Ok(targets)
    }

    async fn import(&mut self, import: &Import) -> Result<Outcome> {
        let (cost, source) = (Cost::documents(import.files.len()), &import.source);
        let files = offload(cost, || import.listed_files(self.draft));
        let histories =
            imports::file_histories(self.connection, self.tenant, source, &files).await?;
        let Merged { outcome, changes, forgotten } =
            offload(cost, || import.merge(self.draft, histories))?;
        let replacements = offload(cost, || replacements(self.draft, &changes));
        let save = imports::save_bases(self.connection, self.tenant, source, &files, &forgotten);
        offload_beside(cost, || apply_import(self.draft, changes), save).await?;
        texts::store_as_deltas(self.connection, self.tenant, replacements).await?;
        Ok(outcome)
    }
}
