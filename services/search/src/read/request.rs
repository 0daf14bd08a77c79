//! What all reads have in common.

use commonplace_catalog::Concept;
use commonplace_models::View;
use commonplace_proto::convert::{non_empty, revision_field};
use commonplace_types::{Error, Result, RevisionId};
use jiff::Timestamp;

use crate::{
    effort::{Effort, Halt},
    meaning::Meaning,
    model::SearchModel,
};

const MAX_SUCCESSORS_NAMED: usize = 20;
const MAX_IDS: usize = 1000;
const MAX_ANSWER_BYTES: usize = 64 << 20;

/// A request that one model can answer.
pub(crate) trait Read: Send + Sync {
    type Answer: Send;

    /// Its fields `tenant` and `at`.
    fn target(&self) -> (&str, &str);

    /// Refuses what no model could answer, before any tenant is loaded for it.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// Its question, if that is to be answered by meaning as well as by words.
    fn hybrid_question(&self) -> Option<&str> {
        None
    }

    /// Answers a request that passed [`Self::check`].
    fn answer(&self, context: &ReadContext<'_>, effort: &mut Effort) -> Result<Self::Answer, Halt>;
}

/// A tenant at one revision and one time.
pub(crate) struct ReadContext<'a> {
    pub(crate) model: &'a SearchModel,
    pub(crate) tenant: &'a str,
    pub(crate) revision: RevisionId,
    pub(crate) redacted: u32,
    /// The time by which staleness is judged.
    pub(crate) now: Timestamp,
    pub(crate) meaning: &'a Meaning,
}

impl<'a> ReadContext<'a> {
    pub(crate) fn of(tenant: &'a str, view: &'a View<SearchModel>, meaning: &'a Meaning) -> Self {
        let revision = view.revision();
        ReadContext {
            model: view,
            tenant,
            revision,
            redacted: view.redacted(),
            now: view.time(),
            meaning,
        }
    }

    /// The answer to `read`; `None` if it is too slow for `effort`.
    pub(crate) fn attempt<R: Read>(
        &self,
        read: &R,
        effort: &mut Effort,
    ) -> Result<Option<R::Answer>> {
        match read.answer(self, effort) {
            Ok(answer) => Ok(Some(answer)),
            Err(Halt::Slow) => Ok(None),
            Err(Halt::Refused(error)) => Err(error.at_revision(self.revision)),
        }
    }

    /// The field `revision` of an answer.
    pub(super) fn revision_field(&self) -> String {
        revision_field(self.revision)
    }

    pub(super) fn snapshot(&self) -> String {
        hex::encode(self.model.catalog.snapshot(self.now))
    }
}

/// An optional parameter. Forms and models send an empty one for "none".
pub(super) fn given(parameter: &Option<String>) -> Option<&str> {
    non_empty(parameter.as_deref()?)
}

/// The field `superseded_by` of whatever shows `concept`.
pub(super) fn superseded_by(concept: Concept<'_>) -> Vec<String> {
    concept
        .current_successors()
        .iter()
        .take(MAX_SUCCESSORS_NAMED)
        .map(|it| it.id().into())
        .collect()
}

pub(super) fn check_ids(ids: &[String]) -> Result<()> {
    if ids.len() > MAX_IDS {
        return Err(Error::too_large("ids may name at most 1,000 concepts").in_field("ids"));
    }
    Ok(())
}

/// `ids` without repeats, since they are the keys of the answer.
pub(super) fn distinct(ids: &[String]) -> impl Iterator<Item = &String> {
    let mut seen = foldhash::HashSet::default();
    ids.iter().filter(move |&id| seen.insert(id))
}

pub(super) fn check_answer_size(bytes: usize) -> Result<()> {
    if bytes > MAX_ANSWER_BYTES {
        return Err(Error::too_large(
            "an answer holds at most 64 MiB of text: ask for less at a time",
        ));
    }
    Ok(())
}
