//! The manifest.

use bytes::Bytes;
use commonplace_catalog::Catalog;
use commonplace_proto::v1::{GetManifestRequest, GetManifestResponse};
use commonplace_types::{Error, Result, encode_etag};

use super::request::{Read, ReadContext, given};
use crate::{
    effort::{Effort, Halt, PER_BYTE_SENT, PER_CONCEPT},
    model::SearchModel,
};

/// The answer has the whole text as its chunk. `since` is for [`deltas`](crate::deltas).
impl Read for GetManifestRequest {
    type Answer = GetManifestResponse;

    fn target(&self) -> (&str, &str) {
        (&self.tenant, &self.at)
    }

    fn answer(&self, context: &ReadContext<'_>, effort: &mut Effort) -> Result<Self::Answer, Halt> {
        let SearchModel { catalog, manifests, .. } = context.model;
        let bundle = find_bundle(catalog, &self.bundle)?;
        let mut etag = context.snapshot();
        if let Some(bundle) = bundle {
            etag.extend([":", &encode_etag(bundle)]);
        }
        let not_modified = self.if_none_match.iter().any(|held| *held == etag || held == "*");
        let text = if not_modified {
            Bytes::new()
        } else if let Some(text) = manifests.get(bundle, &etag) {
            text
        } else {
            let rows = bundle.map_or(catalog.concepts(), |it| catalog.documents_in(it).count());
            effort.spend(rows, PER_CONCEPT)?;
            manifests.keep(bundle, &etag, catalog.manifest(context.tenant, bundle, context.now))
        };
        effort.spend(text.len(), PER_BYTE_SENT)?;
        Ok(GetManifestResponse {
            revision: context.revision_field(),
            redacted: context.redacted,
            etag,
            not_modified,
            total_bytes: text.len() as u64,
            chunk: text,
            bundle: bundle.map(Into::into),
        })
    }
}

/// The bundle that a request's field `bundle` names, if it names one.
pub(crate) fn find_bundle<'a>(
    catalog: &'a Catalog,
    bundle: &Option<String>,
) -> Result<Option<&'a str>> {
    let Some(name) = given(bundle) else { return Ok(None) };
    catalog
        .find_bundle(name)
        .map(Some)
        .ok_or_else(|| Error::not_found(format!("no such bundle: {name:?}")).in_field("bundle"))
}
