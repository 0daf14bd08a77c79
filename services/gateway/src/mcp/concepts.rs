//! The `get` tool: concepts' text, whole or in slices.

use commonplace_api::{Code, Ids, whole_number};
use commonplace_proto::v1::{GetConceptsRequest, GetOutlinesRequest, GetOutlinesResponse, Slice};
use commonplace_types::{Error, Result};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{
    arguments::count,
    bounds::{PAGE_BYTES, bracketed, clip, first_within, next_page, scale_down, some_of},
    locate::could_mean,
    recovery::erased,
    tool::ToolResult,
};
use crate::{caller::Caller, http::Refusal};

const DEFAULT_LIMIT: usize = 15_000;
const MAX_IDS: usize = 100;
/// The bytes of a page that may go to lists of the sections that concepts have.
const SECTION_LISTS_BYTES: usize = 8000;

/// Read the text of documents by id. section, find, or a search row's pos as offset gives a part.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Get {
    #[schema(value_type = Vec<String>)]
    ids: Ids,
    section: Option<String>,
    #[serde(default, deserialize_with = "whole_number")]
    offset: Option<i64>,
    #[serde(default, deserialize_with = "whole_number")]
    limit: Option<i64>,
    find: Option<String>,
    revision: Option<String>,
}

pub(super) async fn get(caller: Caller, input: Get) -> ToolResult {
    let mut ids = Vec::from(input.ids);
    if ids.iter().all(String::is_empty) {
        return Err(Error::invalid_field("ids", "must name at least one concept").into());
    }
    let unasked = ids.split_off(ids.len().min(MAX_IDS));
    let asked = input.limit.map(count);
    // With `find`, the service's own window is the default.
    let limit = asked.or(input.find.is_none().then_some(DEFAULT_LIMIT));
    let mut request = GetConceptsRequest {
        tenant: caller.tenant(),
        at: input.revision.unwrap_or_default(),
        ids,
        section: input.section,
        offset: input.offset,
        limit: limit.map(|limit| limit.min(PAGE_BYTES) as i64),
        find: input.find,
        mark_payloads: true,
    };
    let found = caller.concepts(request.clone()).await?;
    request.at = found.revision;
    request.ids.retain(|id| found.slices.iter().all(|slice| slice.id != *id));
    let absences = explain_absence(&caller, &request, found.redacted).await?;
    if found.slices.is_empty() {
        // `Error::invalid` would cut the lists to what gRPC's trailers can hold.
        return Err(Refusal::new(Code::Invalid, absences.join("\n")));
    }
    let absences = bracketed(absences);

    // A model that chose the limit knows that it gets a part, and needs no warning at the top.
    let is_cut = limit.is_some_and(|limit| asked.is_none() || limit > PAGE_BYTES);
    let (mut pieces, mut left_out, mut free_bytes) =
        (Vec::new(), Vec::new(), PAGE_BYTES - absences.len());
    for slice in found.slices {
        let mut piece = Piece::new(&slice, &request, is_cut);
        if piece.bytes() > free_bytes && !pieces.is_empty() {
            left_out.push(slice.id);
            continue;
        }
        if piece.bytes() > free_bytes {
            piece = shrink(&caller, &request, slice, free_bytes).await?;
        }
        free_bytes = free_bytes.saturating_sub(piece.bytes());
        pieces.push(piece);
    }
    left_out.extend(unasked);

    let mut cut = String::new();
    if !left_out.is_empty() {
        let (revision, ids) = (&request.at, some_of(&left_out));
        cut = format!(
            "[left out for size; get them with revision {revision} in another call: {ids}]\n"
        );
    }
    let mut text: String = pieces.iter().map(|piece| piece.top_note.as_str()).collect();
    text += &cut;
    text.extend(pieces.iter().map(|piece| piece.text.as_str()));
    text.extend(pieces.iter().map(|piece| piece.notes.as_str()));
    Ok(text + &cut + &absences)
}

/// What one slice adds to the top, the middle and the end of an answer.
struct Piece {
    top_note: String,
    text: String,
    notes: String,
}

impl Piece {
    /// `is_cut` says that the slice's length was not the model's choice.
    fn new(slice: &Slice, request: &GetConceptsRequest, is_cut: bool) -> Self {
        let Slice { id, start, end, total, matches, .. } = slice;
        // Offsets count from the start of the section.
        let within = if request.section.is_some() { " in the same section" } else { "" };
        let mut notes = match slice.match_count {
            Some(0) => format!("[{id}: no match. Try a shorter phrase, or search.]\n"),
            Some(count) => format!("[{id}: {count} matched, at offsets {matches:?}{within}]\n"),
            None => String::new(),
        };
        let next = next_page(end, &request.at);
        let goes_on = match slice.match_count {
            None if end < total => format!("[{id} goes on: get it with {next}{within}]\n"),
            Some(1..) if end < total && is_cut => {
                format!("[{id} goes on: get it without find, with {next}{within}]\n")
            }
            _ => String::new(),
        };
        notes += &goes_on;
        let mut top_note = if is_cut { goes_on } else { String::new() };
        if !slice.superseded_by.is_empty() {
            top_note +=
                &format!("[{id} is superseded by {}: get that]\n", some_of(&slice.superseded_by));
        }
        Self { top_note, text: frame(id, (*start, *end, *total), &slice.text), notes }
    }

    fn bytes(&self) -> usize {
        self.top_note.len() + self.text.len() + self.notes.len()
    }
}

/// Asks for less of `slice` until it fits in `free_bytes`. Its text cannot simply be cut: marks stand in
/// for payloads there, so only the service knows the offset at which a shorter slice ends.
async fn shrink(
    caller: &Caller,
    request: &GetConceptsRequest,
    mut slice: Slice,
    free_bytes: usize,
) -> Result<Piece> {
    let mut limit = usize::MAX;
    loop {
        let piece = Piece::new(&slice, request, true);
        if piece.bytes() <= free_bytes || limit == 1 {
            return Ok(piece);
        }
        limit = scale_down(slice.text.chars().count().min(limit), piece.bytes(), free_bytes).max(1);
        let (ids, limit) = (vec![slice.id], Some(limit as i64));
        let smaller = caller.concepts(GetConceptsRequest { ids, limit, ..request.clone() }).await?;
        slice = smaller.slices.into_iter().next().ok_or_else(erased)?;
    }
}

/// `text` under a line with its id, and with its range if it is a part.
pub(super) fn frame(id: &str, (start, end, total): (u32, u32, u32), text: &str) -> String {
    let range =
        if end - start == total { String::new() } else { format!(" [{start}..{end} of {total}]") };
    let line_end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    format!("@@ {id}{range}\n{text}{line_end}")
}

/// Says of each id of `request` whether it is unknown or only lacks the section.
async fn explain_absence(
    caller: &Caller,
    request: &GetConceptsRequest,
    redacted: u32,
) -> Result<Vec<String>> {
    let (mut notes, mut ids) = (Vec::new(), request.ids.clone());
    if ids.is_empty() {
        return Ok(notes);
    }
    let message =
        GetOutlinesRequest { tenant: caller.tenant(), at: request.at.clone(), ids: ids.clone() };
    let GetOutlinesResponse { outlines, candidates, .. } = caller.outlines(message).await?;
    if request.section.is_some() {
        ids.retain(|id| outlines.iter().all(|outline| outline.id != *id));
        let lists = outlines.iter().map(|outline| {
            let names: Vec<_> = outline.sections.iter().map(|section| &section.name).collect();
            let sections = if names.is_empty() { "none".into() } else { some_of(&names) };
            format!("{} has no such section. Its sections: {sections}", clip(&outline.id, 200))
        });
        notes = first_within(lists, SECTION_LISTS_BYTES);
        let others: Vec<_> = outlines[notes.len()..].iter().map(|outline| &outline.id).collect();
        if !others.is_empty() {
            notes.push(format!("no such section in these either: {}", some_of(&others)));
        }
    }
    if !ids.is_empty() {
        let advice = match redacted {
            0 => "Take ids from search or manifest.",
            _ => "Text of this revision was erased: start again without offset and revision.",
        };
        notes.push(format!(
            "no such concept: {}{}. {advice}",
            some_of(&ids),
            could_mean(&candidates)
        ));
    }
    Ok(notes)
}
