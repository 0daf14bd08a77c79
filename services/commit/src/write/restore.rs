//! Publishes an older revision's documents as a new revision.

use commonplace_catalog::{Catalog, Change};
use commonplace_models::{RevisionId, Rewind};
use commonplace_runtime::{Error, Result, offload};
use sqlx::PgConnection;

use super::{Outcome, draft::Draft};

pub(super) struct Restore {
    revision: RevisionId,
    expected_revision: String,
}

impl Restore {
    pub(super) fn new(revision: &str, expected_revision: String) -> Result<Self> {
        let revision = RevisionId::parse("revision", revision)?;
        if expected_revision.is_empty() {
            return Err(Error::invalid("expectedRevision is required: the current revision"));
        }
        Ok(Self { revision, expected_revision })
    }

    pub(super) async fn plan(
        &self,
        draft: &mut Draft<'_>,
        connection: &mut PgConnection,
    ) -> Result<Outcome> {
        draft.expect_revision(&self.expected_revision)?;
        let head = draft.head.revision;
        let rewind =
            Rewind::fetch::<Catalog>(connection, draft.tenant, head, self.revision).await?;
        if rewind.redacted > 0 {
            let count = rewind.redacted;
            let message =
                format!("that revision needs redacted text, for {count} of its documents");
            return Err(Error::conflict(message));
        }
        offload(rewind.cost, || {
            draft.apply(rewind.updates.into_iter().map(Change::from).collect())
        });
        Ok(Outcome::default())
    }
}
