//! Bodies, whole or in slices.

use std::borrow::Cow;

use commonplace_markdown::SliceRequest;
use commonplace_proto::v1::{GetConceptsRequest, GetConceptsResponse, Slice};
use commonplace_types::{Error, Result};

use super::request::{
    Read, ReadContext, check_answer_size, check_ids, distinct, given, superseded_by,
};
use crate::effort::{Effort, Halt, PER_BYTE_SCANNED, PER_BYTE_SENT, PER_CONCEPT};

/// A phrase or a section name is processed once for each id, so its length is limited.
const MAX_PHRASE_BYTES: usize = 64 << 10;

impl Read for GetConceptsRequest {
    type Answer = GetConceptsResponse;

    fn target(&self) -> (&str, &str) {
        (&self.tenant, &self.at)
    }

    fn check(&self) -> Result<()> {
        for (field, phrase) in [("section", &self.section), ("find", &self.find)] {
            if phrase.as_ref().is_some_and(|phrase| phrase.len() > MAX_PHRASE_BYTES) {
                return Err(
                    Error::too_large(format!("{field} may be at most 64 KiB")).in_field(field)
                );
            }
        }
        check_ids(&self.ids)
    }

    fn answer(&self, context: &ReadContext<'_>, effort: &mut Effort) -> Result<Self::Answer, Halt> {
        let clamp = |number: i64| usize::try_from(number).unwrap_or(0);
        let request = SliceRequest {
            section: given(&self.section),
            offset: self.offset.map_or(0, clamp),
            limit: self.limit.map(clamp),
            find: given(&self.find),
        };
        let phrase_bytes: usize =
            [request.section, request.find].iter().flatten().map(|text| text.len()).sum();
        let (mut slices, mut bytes) = (Vec::new(), 0);
        for id in distinct(&self.ids) {
            effort.spend(1, PER_CONCEPT + (id.len() + phrase_bytes) * PER_BYTE_SCANNED)?;
            let Some(concept) = context.model.catalog.find(id) else { continue };
            let body = context.model.body(concept);
            // Counting characters up to an offset is many times quicker than searching.
            effort.spend(
                if request.find.is_some() { body.len() } else { body.len() / 16 },
                PER_BYTE_SCANNED,
            )?;
            let elided =
                self.mark_payloads.then(|| concept.compiled().elided(Cow::Borrowed(&body)));
            let slice = match &elided {
                Some(elided) => elided.slice(&request),
                None => concept.compiled().slice(&body, &request),
            };
            let Some(slice) = slice else { continue };
            bytes += slice.text.len();
            check_answer_size(bytes)?;
            effort.spend(slice.text.len(), PER_BYTE_SENT)?;
            let offsets = slice.matches.iter().flat_map(|matches| &matches.offsets);
            slices.push(Slice {
                id: id.clone(),
                text: slice.text.to_owned(),
                start: slice.start as u32,
                end: slice.end as u32,
                total: slice.total as u32,
                matches: offsets.map(|&at| at as u32).collect(),
                match_count: slice.matches.map(|matches| matches.count as u32),
                superseded_by: superseded_by(concept),
            });
        }
        Ok(GetConceptsResponse {
            revision: context.revision_field(),
            redacted: context.redacted,
            slices,
        })
    }
}
