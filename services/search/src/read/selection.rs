//! Which concepts a search may return.

use std::{borrow::Cow, collections::BTreeSet};

use commonplace_catalog::Concept;
use commonplace_markdown::{fold, one_line, section_name, tag_name};
use commonplace_proto::v1::Filter;
use commonplace_types::nfc;
use jiff::Timestamp;

use super::request::{ReadContext, given};

/// A request's `bundle` and `filter`, written as compiled fields are.
pub(super) struct Selection<'a> {
    pub(super) bundle: Option<&'a str>,
    kind: Option<String>,
    tags: BTreeSet<String>,
    status: Option<String>,
    path: Option<Cow<'a, str>>,
    now: Timestamp,
}

impl<'a> Selection<'a> {
    pub(super) fn new(
        context: &ReadContext<'a>,
        bundle: &'a Option<String>,
        filter: Option<&'a Filter>,
    ) -> Self {
        let catalog = &context.model.catalog;
        let tags = filter
            .iter()
            .flat_map(|filter| &filter.tags)
            .map(|tag| tag_name(tag.trim_end_matches('/')));
        Selection {
            bundle: given(bundle).map(|name| catalog.find_bundle(name).unwrap_or(name)),
            kind: filter.and_then(|filter| given(&filter.kind)).map(section_name),
            tags: tags.filter(|tag| !tag.is_empty()).collect(),
            status: filter.and_then(|filter| given(&filter.status)).map(status_cell),
            path: filter
                .and_then(|filter| given(&filter.path))
                .map(|path| nfc(path.trim_start_matches('/'))),
            now: context.now,
        }
    }

    pub(super) fn is_everything(&self) -> bool {
        let Selection { bundle, kind, tags, status, path, now: _ } = self;
        bundle.is_none() && kind.is_none() && tags.is_empty() && status.is_none() && path.is_none()
    }

    pub(super) fn admits(&self, concept: Concept<'_>) -> bool {
        let fields = concept.compiled();
        self.bundle.is_none_or(|bundle| concept.address().bundle() == bundle)
            && self.kind.as_ref().is_none_or(|kind| fields.kind() == kind)
            && self.status.as_ref().is_none_or(|status| fold(fields.status(self.now)) == **status)
            && self
                .path
                .as_ref()
                .is_none_or(|prefix| nfc(concept.address().path()).starts_with(&**prefix))
            && self.tags.iter().all(|wanted| fields.tags().any(|tag| is_within(tag, wanted)))
    }
}

/// Whether `tag` is `wanted`, or nested in it as `supplies/clay` is in `supplies`.
fn is_within(tag: &str, wanted: &str) -> bool {
    tag.strip_prefix(wanted).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Empty for each way of asking for the concepts whose cell is `-`.
fn status_cell(status: &str) -> String {
    match fold(&one_line(status)).as_ref() {
        "-" | "stable" | "current" => String::new(),
        other => other.to_owned(),
    }
}
