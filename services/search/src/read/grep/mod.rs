//! The lines that match a pattern, in the order of their addresses.

mod pattern;

use std::{
    ops::Bound,
    time::{Duration, Instant},
};

use commonplace_catalog::{Concept, Slot};
use commonplace_proto::v1::{GrepRequest, GrepResponse, MatchingLine};
use commonplace_types::{Address, Error, Result};
use pattern::{Line, Pattern, Scan, TooCostly};
use rayon::prelude::*;

use super::{
    ranking::check_range,
    request::{Read, ReadContext, given, superseded_by},
    selection::Selection,
};
use crate::effort::{Effort, Halt};

const MAX_PATTERN_BYTES: usize = 1 << 10;
const DEFAULT_LIMIT: i64 = 100;
const MAX_LINE_BYTES: usize = 500;
/// A page ends after this long, since the tenant's commits wait for it on this replica.
const PAGE_TIME: Duration = Duration::from_millis(500);
/// Documents are scanned in parallel, in batches that grow, so that a common pattern reads few of them.
const BATCH_SIZES: [usize; 2] = [128, 2048];

/// A line of a document, at which a page starts.
struct Cursor {
    address: Address,
    line: u32,
}

impl Cursor {
    fn parse(text: &str) -> Result<Self> {
        let parse = || {
            let (line, address) = text.split_once('-')?;
            let address = String::from_utf8(hex::decode(address).ok()?).ok()?.parse().ok()?;
            Some(Self { address, line: line.parse().ok().filter(|&line| line > 0)? })
        };
        parse().ok_or_else(|| Error::invalid_field("after", "must be the next of an earlier page"))
    }

    fn text(address: &Address, line: u32) -> String {
        format!("{line}-{}", hex::encode(address.as_str()))
    }
}

impl Read for GrepRequest {
    type Answer = GrepResponse;

    fn target(&self) -> (&str, &str) {
        (&self.tenant, &self.at)
    }

    fn check(&self) -> Result<()> {
        if self.pattern.len() > MAX_PATTERN_BYTES {
            return Err(Error::too_large("pattern may be at most 1 KiB").in_field("pattern"));
        }
        if self.pattern.is_empty() || self.pattern.contains('\n') {
            return Err(Error::invalid_field("pattern", "must be one line, and not empty"));
        }
        check_range("limit", self.limit, 1..=1000)
    }

    fn answer(&self, context: &ReadContext<'_>, effort: &mut Effort) -> Result<Self::Answer, Halt> {
        effort.spend_unbounded()?;
        let pattern = Pattern::new(&self.pattern, self.regex, self.ignore_case)?;
        let selection = Selection::new(context, &self.bundle, self.filter.as_ref())?;
        let cursor = given(&self.after).map(Cursor::parse).transpose()?;
        let limit = self.limit.unwrap_or(DEFAULT_LIMIT) as usize;
        let (matches, next) = page(context, &pattern, &selection, cursor.as_ref(), limit)?;
        Ok(GrepResponse {
            revision: context.revision_field(),
            redacted: context.redacted,
            matches,
            next,
        })
    }
}

/// Up to `limit` matches from `cursor` on, and the cursor of the next page.
fn page(
    context: &ReadContext<'_>,
    pattern: &Pattern,
    selection: &Selection<'_>,
    cursor: Option<&Cursor>,
    limit: usize,
) -> Result<(Vec<MatchingLine>, Option<String>)> {
    let (model, deadline) = (context.model, Instant::now() + PAGE_TIME);
    let start = cursor.map_or(Bound::Unbounded, |cursor| Bound::Included(&cursor.address));
    let all = model.by_address.range::<Address, _>((start, Bound::Unbounded));
    let mut documents = all.filter(|&(_, &slot)| selection.admits(slot)).enumerate();
    let (mut matches, mut buffer, mut batch_size) = (Vec::new(), Vec::new(), BATCH_SIZES[0]);
    loop {
        let batch: Vec<_> = documents.by_ref().take(batch_size).collect();
        if batch.is_empty() {
            return Ok((matches, None));
        }
        // One more than the page, to learn whether there is a next.
        let wanted = limit + 1 - matches.len();
        let scan = |buffer: &mut Vec<u8>,
                    &(place, (address, &slot)): &(usize, (&Address, &Slot))| {
            let first = cursor.filter(|it| it.address == *address).map_or(1, |it| it.line);
            if place > 0 && Instant::now() > deadline {
                return Ok(Scan { lines: Vec::new(), stopped_at: Some(first) });
            }
            pattern.scan(model.source(slot, buffer), first, wanted, deadline)
        };
        let scans: Vec<_> = batch.par_iter().map_init(Vec::new, scan).collect();

        for ((_, (address, &slot)), scan) in batch.into_iter().zip(scans) {
            let Scan { mut lines, stopped_at } = scan.map_err(|line| too_costly(address, line))?;
            let first_left_out = lines.get(limit - matches.len()).map(|line| line.number);
            lines.truncate(limit - matches.len());
            if let Some(concept) = model.catalog.readable(slot).filter(|_| !lines.is_empty()) {
                let source = model.source(slot, &mut buffer);
                matches.extend(lines.iter().map(|line| describe(context, concept, source, line)));
            }
            if let Some(line) = first_left_out.or(stopped_at) {
                return Ok((matches, Some(Cursor::text(address, line))));
            }
        }
        batch_size = (2 * batch_size).min(BATCH_SIZES[1]);
    }
}

fn too_costly(address: &Address, TooCostly(line): TooCostly) -> Error {
    let message =
        format!("pattern is too costly for the long line {line} of {address}: make it simpler");
    Error::too_large(message).in_field("pattern")
}

fn describe(
    context: &ReadContext<'_>,
    concept: Concept<'_>,
    source: &[u8],
    line: &Line,
) -> MatchingLine {
    let whole = String::from_utf8_lossy(&source[line.bytes.clone()]);
    let lead = (line.match_at - line.bytes.start).saturating_sub(MAX_LINE_BYTES / 3);
    let start = whole.ceil_char_boundary(lead.min(whole.len().saturating_sub(MAX_LINE_BYTES)));
    let text = &whole[start..whole.floor_char_boundary(start + MAX_LINE_BYTES)];
    let status = concept.status(context.now);
    MatchingLine {
        id: concept.id().into(),
        bundle: concept.address().bundle().into(),
        path: concept.address().path().into(),
        line: line.number,
        text: text.into(),
        cut: text.len() < whole.len(),
        status: (!status.is_empty()).then(|| status.into()),
        stamp: concept.stamp().map(Into::into),
        superseded_by: superseded_by(concept),
    }
}
