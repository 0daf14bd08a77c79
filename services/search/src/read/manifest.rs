//! The manifest, and how it differs from an earlier one.

use bytes::Bytes;
use commonplace_catalog::Catalog;
use commonplace_models::Rewind;
use commonplace_proto::{
    convert::revision_field,
    v1::{GetManifestRequest, GetManifestResponse},
};
use commonplace_types::{
    Error, Result, encode_etag,
    table::{COLUMNS, write_header},
};
use jiff::Timestamp;

use super::request::{Read, ReadContext, given};
use crate::{
    effort::{Effort, Halt, PER_BYTE_SENT, PER_CONCEPT},
    model::{SearchModel, catalog_change},
};

/// The answer has the whole text as its chunk. `since` is for [`delta`].
impl Read for GetManifestRequest {
    type Answer = GetManifestResponse;

    fn target(&self) -> (&str, &str) {
        (&self.tenant, &self.at)
    }

    fn answer(&self, context: &ReadContext<'_>, effort: &mut Effort) -> Result<Self::Answer, Halt> {
        let SearchModel { catalog, manifests, .. } = context.model;
        let bundle = find_bundle(catalog, self)?;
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
            effort.spend(catalog.concepts(), PER_CONCEPT)?;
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

/// The rows that differ from those of the revision that `rewind` leads to.
pub(crate) fn delta(
    request: &GetManifestRequest,
    tenant: &str,
    model: &mut SearchModel,
    now: Timestamp,
    rewind: Rewind<SearchModel>,
) -> Result<GetManifestResponse> {
    let catalog = &mut model.catalog;
    let bundle = find_bundle(catalog, request)
        .map_err(|error| error.at_revision(rewind.later))?
        .map(str::to_owned);
    let back = rewind.updates.iter().map(catalog_change).collect();
    let delta = catalog.delta(back, rewind.earlier_time, now, bundle.as_deref());

    let mut text = String::new();
    write_header(&mut text, tenant, catalog.bundles_by_cell());
    text.extend(["# since: ", &request.since, "\n# removed: ", &delta.removed.join(" "), "\n"]);
    if rewind.redacted > 0 {
        // Without their text there is no telling which rows those documents had.
        text += &format!(
            "# redacted: {} (this delta may be incomplete: read the whole manifest)\n",
            rewind.redacted
        );
    }
    text.extend([COLUMNS, "\n", &delta.rows]);
    Ok(GetManifestResponse {
        revision: revision_field(rewind.later),
        redacted: rewind.redacted as u32,
        total_bytes: text.len() as u64,
        chunk: text.into(),
        ..GetManifestResponse::default()
    })
}

fn find_bundle<'a>(catalog: &'a Catalog, request: &GetManifestRequest) -> Result<Option<&'a str>> {
    let Some(name) = given(&request.bundle) else { return Ok(None) };
    catalog
        .find_bundle(name)
        .map(Some)
        .ok_or_else(|| Error::not_found(format!("no such bundle: {name:?}")).in_field("bundle"))
}
