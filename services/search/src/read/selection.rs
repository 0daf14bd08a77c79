//! Which concepts a read may return.

use std::sync::{Arc, atomic::Ordering};

use commonplace_catalog::{Catalog, Slot};
use commonplace_index::{Index, Scope};
use commonplace_markdown::{fold, one_line, section_name, tag_name};
use commonplace_proto::v1::Filter;
use commonplace_types::{Error, Result, TimeRange, nfc};
use jiff::Timestamp;
use prost::Message;

use super::request::{ReadContext, given};
use crate::{
    criteria::{Criteria, Verdicts},
    effort::{Effort, Halt},
};

/// Finding a scope asks about every document, which pays only if the filter is used again before the next commit.
const USES_BEFORE_SCOPE: usize = 8;
/// The cost of testing one document against a filter.
const PER_VERDICT: usize = 40;
const MAX_FIELDS: usize = 32;
const MAX_FILTER_BYTES: usize = 64 << 10;

/// A request's `bundle` and `filter`.
pub(super) struct Selection<'a> {
    catalog: &'a Catalog,
    pub(super) bundle: Option<&'a str>,
    /// `None` if there are no criteria.
    verdicts: Option<Arc<Verdicts>>,
    // These are not cached. A status changes with time and with other documents, and so does a span of time.
    status: Option<String>,
    updated: TimeRange,
    now: Timestamp,
}

impl<'a> Selection<'a> {
    pub(super) fn new(
        context: &ReadContext<'a>,
        bundle: &'a Option<String>,
        filter: Option<&Filter>,
    ) -> Result<Self> {
        let (catalog, now, none) = (&context.model.catalog, context.now, Filter::default());
        let filter = filter.unwrap_or(&none);
        if filter.fields.len() > MAX_FIELDS || filter.encoded_len() > MAX_FILTER_BYTES {
            return Err(
                Error::too_large("filter may hold at most 32 fields and 64 KiB").in_field("filter")
            );
        }
        let bundle = given(bundle).map(|name| catalog.find_bundle(name).unwrap_or(name));
        let tags = filter.tags.iter().map(|tag| tag_name(tag.trim_end_matches('/')));
        let folded = |text: &str| fold(&one_line(text)).into_owned();
        let criteria = Criteria {
            bundle: bundle.map(Into::into),
            path: given(&filter.path).map(|path| nfc(path.trim_start_matches('/')).into()),
            kind: given(&filter.kind).map(section_name),
            tags: tags.filter(|tag| !tag.is_empty()).collect(),
            fields: filter.fields.iter().map(|(key, value)| (folded(key), folded(value))).collect(),
            author: given(&filter.author).map(Into::into),
        };
        let verdicts = Some(criteria).filter(|criteria| *criteria != Criteria::default());
        let verdicts = verdicts.map(|it| context.model.verdicts.get(it, catalog.slot_count()));
        let updated = TimeRange::parse(given(&filter.since), given(&filter.until), now);
        let updated = updated.map_err(|error| error.within("filter"))?;
        let status = given(&filter.status).map(status_cell);
        Ok(Selection { catalog, bundle, verdicts, status, updated, now })
    }

    pub(super) fn is_everything(&self) -> bool {
        self.verdicts.is_none() && self.status.is_none() && self.updated.is_everything()
    }

    /// The parts of `index` that hold all it admits, if that is worth knowing.
    pub(super) fn scope(&self, index: &Index, effort: &mut Effort) -> Result<Option<&Scope>, Halt> {
        let Some(verdicts) = &self.verdicts else { return Ok(None) };
        if verdicts.scope.get().is_none()
            && verdicts.uses.fetch_add(1, Ordering::Relaxed) >= USES_BEFORE_SCOPE
        {
            let slots = 0..self.catalog.slot_count() as u32;
            effort.spend(slots.len(), PER_VERDICT)?;
            let passing = slots.filter(|&slot| {
                self.catalog.readable(Slot(slot)).is_some() && self.meets(verdicts, Slot(slot))
            });
            let _ = verdicts.scope.set(index.scope(passing));
        }
        Ok(verdicts.scope.get())
    }

    #[inline]
    fn meets(&self, verdicts: &Verdicts, slot: Slot) -> bool {
        verdicts.get(slot, |criteria| {
            self.catalog.readable(slot).is_some_and(|it| criteria.are_met_by(it))
        })
    }

    /// Whether the document in `slot`, which must exist, passes.
    #[inline]
    pub(super) fn admits(&self, slot: Slot) -> bool {
        let concept = || self.catalog.readable(slot);
        let is_in_time =
            || self.catalog.stamp(slot).is_some_and(|it| self.updated.contains(it.updated));
        let has_status =
            |status: &String| concept().is_some_and(|it| fold(it.status(self.now)) == **status);
        self.verdicts.as_ref().is_none_or(|verdicts| self.meets(verdicts, slot))
            && (self.updated.is_everything() || is_in_time())
            && self.status.as_ref().is_none_or(has_status)
    }
}

/// Empty for each way of asking for the concepts whose cell is `-`.
fn status_cell(status: &str) -> String {
    match fold(&one_line(status)).as_ref() {
        "-" | "stable" | "current" => String::new(),
        other => other.to_owned(),
    }
}
