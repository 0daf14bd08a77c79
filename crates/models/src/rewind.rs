//! The way from one revision back to an earlier one.

use commonplace_runtime::Cost;
use commonplace_store::{PgConnection, history::require_revision, load};
use commonplace_types::{Error, Result, RevisionId, TenantName};
use jiff::Timestamp;

use crate::model::{Model, Update, prepare_updates};

/// The updates that lead from a later revision back to an earlier one.
pub struct Rewind<M: Model> {
    pub updates: Vec<Update<M::Prepared>>,
    /// The revision that they start from.
    pub later: RevisionId,
    /// When the earlier revision was committed.
    pub earlier_time: Timestamp,
    /// Documents that are removed, not put back, because their earlier text was erased.
    pub redacted: usize,
    /// The cost of applying the updates.
    pub cost: Cost,
}

impl<M: Model> Rewind<M> {
    /// Fetches the updates that lead from `later` back to `earlier`.
    pub async fn fetch(
        connection: &mut PgConnection,
        tenant: &TenantName,
        later: RevisionId,
        earlier: RevisionId,
    ) -> Result<Self> {
        require_revision(&mut *connection, tenant, earlier).await?;
        if earlier.seq() > later.seq() {
            return Err(Error::invalid_field("since", "must not be a later revision than at"));
        }
        let (mut updates, mut redacted, mut cost) = (Vec::new(), 0, Cost::default());
        let mut documents = load::earlier_versions(connection, tenant, earlier, later);
        while let Some(chunk) = documents.next_chunk().await? {
            updates.extend(prepare_updates::<M>(&chunk)?);
            redacted += chunk.without_text;
            cost = cost + chunk.cost;
        }
        drop(documents);
        // If both ends are still there, no prune or restore took away what lay between.
        require_revision(&mut *connection, tenant, later).await?;
        let earlier_time = require_revision(connection, tenant, earlier).await?;
        Ok(Self { updates, later, earlier_time, redacted, cost })
    }
}
