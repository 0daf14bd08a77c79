//! The digest of a tenant's concepts.

use commonplace_proto::v1::{GetSnapshotRequest, GetSnapshotResponse};

use super::request::{Read, ReadContext};
use crate::effort::{Effort, Halt};

impl Read for GetSnapshotRequest {
    type Answer = GetSnapshotResponse;

    fn target(&self) -> (&str, &str) {
        (&self.tenant, &self.at)
    }

    fn answer(&self, context: &ReadContext<'_>, _: &mut Effort) -> Result<Self::Answer, Halt> {
        Ok(GetSnapshotResponse {
            revision: context.revision_field(),
            redacted: context.redacted,
            snapshot: context.snapshot(),
            concepts: context.model.catalog.concepts() as u32,
        })
    }
}
