//! The sections, links and backlinks of concepts.

use commonplace_catalog::Concept;
use commonplace_proto::v1::{GetOutlinesRequest, GetOutlinesResponse, Outline, Section};
use commonplace_types::Result;
use prost::Message;

use super::request::{Read, ReadContext, check_answer_size, check_ids, distinct};
use crate::effort::{Effort, Halt};

const MAX_CANDIDATES: usize = 20;

impl Read for GetOutlinesRequest {
    type Answer = GetOutlinesResponse;

    fn target(&self) -> (&str, &str) {
        (&self.tenant, &self.at)
    }

    fn check(&self) -> Result<()> {
        check_ids(&self.ids)
    }

    fn answer(&self, context: &ReadContext<'_>, effort: &mut Effort) -> Result<Self::Answer, Halt> {
        // There is no knowing how many backlinks a concept has short of listing them.
        effort.spend(1, usize::MAX)?;
        let (mut outlines, mut candidates, mut bytes) = (Vec::new(), Vec::new(), 0);
        for id in distinct(&self.ids) {
            let Some(concept) = context.model.catalog.find(id) else {
                let near = context.model.catalog.candidates(id, MAX_CANDIDATES - candidates.len());
                candidates.extend(near.iter().map(|concept| concept.id().to_owned()));
                continue;
            };
            let outline = outline(id, concept);
            bytes += outline.encoded_len();
            check_answer_size(bytes)?;
            outlines.push(outline);
        }
        Ok(GetOutlinesResponse {
            revision: context.revision_field(),
            redacted: context.redacted,
            outlines,
            candidates,
        })
    }
}

fn outline(id: &str, concept: Concept<'_>) -> Outline {
    let ids =
        |concepts: Vec<Concept<'_>>| concepts.iter().map(|other| other.id().to_owned()).collect();
    let sections = concept.compiled().sections().map(|section| Section {
        name: section.name.into(),
        heading: section.heading.into(),
        level: section.level.into(),
        start: section.chars.start as u32,
        end: section.chars.end as u32,
    });
    Outline {
        id: id.into(),
        bundle: concept.address().bundle().into(),
        path: concept.address().path().into(),
        hash: concept.document().hash().to_string(),
        title: concept.compiled().title().into(),
        tags: concept.compiled().tags().map(str::to_owned).collect(),
        sections: sections.collect(),
        links: ids(concept.links()),
        backlinks: ids(concept.backlinks()),
    }
}
