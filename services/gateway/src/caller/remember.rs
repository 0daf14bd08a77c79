//! Remembers a fact at the commit service, and asks the search service what is known near it.

use commonplace_api as api;
use commonplace_proto::v1::{GetContextRequest, GetContextResponse, Note, RememberRequest};
use commonplace_runtime::log_cause;
use commonplace_types::Result;
use commonplace_upstream::Effect;
use foldhash::HashSet;

use super::identity::Caller;
use crate::knowledge::convert;

/// An embedding model reads no more than this of a question.
const QUESTION_BYTES: usize = 1200;
const RELATED_CHARACTERS: i64 = 1500;
const MAX_RELATED: usize = 3;
/// Any two short notes about one person are somewhat alike, so this is more than a search asks for.
const MIN_SIMILARITY: f32 = 0.33;

impl Caller {
    pub(crate) async fn remember(
        &self,
        fact: api::Fact,
        idempotency_key: String,
    ) -> Result<api::Remembered> {
        let api::Fact { text, topic, supersedes, bundle, message, .. } = fact;
        // This comes first, since the new note would match so well that nothing else seemed near.
        let near = self.context(GetContextRequest {
            tenant: self.tenant(),
            q: text[..text.floor_char_boundary(QUESTION_BYTES)].into(),
            budget: Some(RELATED_CHARACTERS),
            bundle: bundle.clone(),
            ..GetContextRequest::default()
        });
        // A fact is worth storing even while search is away.
        let near = near.await.inspect_err(log_cause).ok();

        let (effect, supersedes) =
            (Effect::of_write(&idempotency_key), supersedes.map(Vec::from).unwrap_or_default());
        let (tenant, client) = (self.tenant(), self.client());
        let message = RememberRequest {
            tenant,
            text,
            topic,
            supersedes,
            bundle,
            message,
            idempotency_key,
            client,
        };
        let done = self.commit(effect, message, async |client, request| {
            client.commit().remember(request).await
        });
        let done = done.await?;
        let note = done.note.unwrap_or_default();
        let related = near.map(|near| related(near, &note));
        let (Note { id, version, created, superseded }, receipt) =
            (note, done.receipt.unwrap_or_default());
        let api::Version { bundle, path, hash } = convert::version(version.unwrap_or_default());
        let (hash, revision) = (hash.unwrap_or_default(), receipt.revision);
        Ok(api::Remembered { id, bundle, path, hash, revision, created, superseded, related })
    }
}

/// The best passage of each of the nearest concepts that still count, other than `note`.
fn related(near: GetContextResponse, note: &Note) -> Vec<api::Passage> {
    if near.retrieval.is_some_and(|retrieval| retrieval.weak) {
        return Vec::new();
    }
    let mut seen: HashSet<_> = note.superseded.iter().chain([&note.id]).cloned().collect();
    let current = near.passages.into_iter().filter(|it| it.superseded_by.is_empty() && it.end > 0);
    let current = current.filter(|it| it.similarity.is_none_or(|near| near >= MIN_SIMILARITY));
    current
        .filter(|it| seen.insert(it.id.clone()))
        .take(MAX_RELATED)
        .map(convert::passage)
        .collect()
}
