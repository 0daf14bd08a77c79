//! The digest of a tenant's concepts.

use commonplace_proto::v1::{GetSnapshotRequest, GetSnapshotResponse};

use super::{Moment, Read};
use crate::effort::{Effort, Halt};

impl Read for GetSnapshotRequest {
    type Answer = GetSnapshotResponse;

    fn target(&self) -> (&str, &str) {
        (&self.tenant, &self.at)
    }

    fn answer(&self, moment: &Moment<'_>, _: &mut Effort) -> Result<Self::Answer, Halt> {
        Ok(GetSnapshotResponse {
            revision: moment.revision.clone(),
            redacted: moment.redacted,
            snapshot: moment.snapshot(),
            concepts: moment.library.catalog.concepts() as u32,
        })
    }
}
