//! The writes that act on a whole bundle or tenant: deleting a bundle, and restoring a revision.

use commonplace_catalog::{Catalog, Change};
use commonplace_models::Rewind;
use commonplace_types::{Error, Result, RevisionId};

use super::{draft::Draft, outcome::Outcome};

/// Removes every document of the bundle `name`, which may also be spelled as a manifest has it.
pub(crate) fn delete_bundle(draft: &mut Draft<'_>, name: &str) -> Result<Outcome> {
    let catalog = draft.catalog();
    let bundle = catalog.stored_bundle(name).ok_or_else(|| Error::not_found("no such bundle"))?;
    let documents = catalog.documents_in(bundle);
    draft.apply(documents.map(|document| Change::Remove(document.address().clone())).collect());
    Ok(Outcome::default())
}

/// Publishes an older revision's documents as a new revision.
pub(crate) struct Restore {
    revision: RevisionId,
    expected_revision: String,
}

impl Restore {
    pub(super) fn new(revision: &str, expected_revision: String) -> Result<Self> {
        let revision = RevisionId::parse("revision", revision)?;
        if expected_revision.is_empty() {
            let message = "expectedRevision is required: the current revision";
            return Err(Error::invalid(message).in_field("expected_revision"));
        }
        Ok(Self { revision, expected_revision })
    }

    /// The revision to go back to, if the head is the one that the caller expects.
    pub(crate) fn target(&self, draft: &Draft<'_>) -> Result<RevisionId> {
        draft.expect_revision(&self.expected_revision).map(|()| self.revision)
    }

    /// `rewind` leads from the head to the [target](Self::target).
    pub(crate) fn plan(&self, draft: &mut Draft<'_>, rewind: Rewind<Catalog>) -> Result<Outcome> {
        if let count @ 1.. = rewind.redacted {
            let message =
                format!("that revision needs redacted text, for {count} of its documents");
            return Err(Error::conflict(message));
        }
        draft.apply(rewind.updates.iter().map(Change::from).collect());
        Ok(Outcome::default())
    }
}
