//! The tools that answer with concepts' text: `get` and `context`.

use commonplace_platform::Error;
use commonplace_proto::v1::{GetConceptsRequest, GetContextRequest, GetOutlinesRequest, Slice};
use serde::Deserialize;

use super::{
    bounds::{PAGE, some_of},
    server::Told,
};
use crate::{caller::Caller, knowledge::Whole};

const DEFAULT_LIMIT: usize = 15_000;
const MAX_IDS: usize = 100;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Get {
    ids: Ids,
    section: Option<String>,
    offset: Option<Whole>,
    limit: Option<Whole>,
    find: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected an array of ids")]
enum Ids {
    List(Vec<String>),
    /// One id, or an array that a model wrote as a string.
    Text(String),
}

pub(super) async fn get(caller: &Caller, input: Get) -> Told {
    let mut ids = match input.ids {
        Ids::List(ids) => ids,
        Ids::Text(text) => serde_json::from_str(&text).unwrap_or_else(|_| vec![text]),
    };
    if ids.is_empty() {
        return Err(Error::invalid("ids must name at least one concept").into());
    }
    let unasked = ids.split_off(ids.len().min(MAX_IDS));
    // With `find`, the service's own window is the default.
    let limit = input.limit.map(Whole::count).or(input.find.is_none().then_some(DEFAULT_LIMIT));
    let read = caller.concepts(GetConceptsRequest {
        tenant: caller.tenant(),
        ids: ids.clone(),
        section: input.section.clone(),
        offset: input.offset.map(Into::into),
        limit: limit.map(|limit| limit.min(PAGE) as i64),
        find: input.find,
        ..Default::default()
    });
    let slices = read.await?.slices;
    let by_section = input.section.is_some_and(|section| !section.is_empty());

    let (mut text, mut notes, mut left_out, mut room) =
        (String::new(), Vec::new(), Vec::new(), PAGE);
    for slice in &slices {
        let Some(rest) = room.checked_sub((slice.end - slice.start) as usize) else {
            left_out.push(slice.id.clone());
            continue;
        };
        room = rest;
        frame(&mut text, &slice.id, (slice.start, slice.end, slice.total), &slice.text);
        notes.extend(remark(slice, by_section));
    }
    left_out.extend(unasked);
    if !left_out.is_empty() {
        notes.push(format!("left out for size; get them in another call: {}", some_of(&left_out)));
    }
    ids.retain(|id| slices.iter().all(|slice| slice.id != *id));
    notes.extend(explain_absence(caller, ids, by_section).await?);
    if slices.is_empty() {
        return Err(Error::invalid(notes.join("\n")).into());
    }
    text.extend(notes.iter().map(|note| format!("[{note}]\n")));
    Ok(text)
}

fn frame(out: &mut String, id: &str, (start, end, total): (u32, u32, u32), text: &str) {
    let range =
        if end - start == total { String::new() } else { format!(" [{start}..{end} of {total}]") };
    out.extend(["@@ ", id, &range, "\n", text]);
    if !out.ends_with('\n') {
        out.push('\n');
    }
}

/// What a slice leaves out.
fn remark(slice: &Slice, by_section: bool) -> Option<String> {
    let Slice { id, end, total, matches, .. } = slice;
    // Offsets count from the start of the section.
    let within = if by_section { " in the same section" } else { "" };
    match slice.match_count {
        Some(0) => Some(format!("{id}: no match. Try a shorter phrase, or search.")),
        Some(count) => Some(format!("{id}: {count} matched, at offsets {matches:?}{within}")),
        None => (end < total).then(|| format!("{id} goes on: get it with offset {end}{within}")),
    }
}

/// Tells ids that are unknown from concepts that only lack the section.
async fn explain_absence(
    caller: &Caller,
    mut ids: Vec<String>,
    by_section: bool,
) -> Result<Vec<String>, Error> {
    let mut notes = Vec::new();
    if by_section && !ids.is_empty() {
        let message =
            GetOutlinesRequest { tenant: caller.tenant(), at: String::new(), ids: ids.clone() };
        for outline in caller.outlines(message).await?.outlines {
            ids.retain(|id| *id != outline.id);
            let names: Vec<_> = outline.sections.iter().map(|section| &section.name).collect();
            let sections = if names.is_empty() { "none".into() } else { some_of(&names) };
            notes.push(format!("{} has no such section. Its sections: {sections}", outline.id));
        }
    }
    if !ids.is_empty() {
        notes
            .push(format!("no such concept: {}. Take ids from search or manifest.", some_of(&ids)));
    }
    Ok(notes)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Context {
    #[serde(alias = "q")]
    query: String,
    budget: Option<Whole>,
    bundle: Option<String>,
}

pub(super) async fn context(caller: &Caller, Context { query, budget, bundle }: Context) -> Told {
    let asked = budget.map(Whole::count);
    let budget = asked.map(|asked| asked.min(PAGE) as i64);
    let message = GetContextRequest {
        tenant: caller.tenant(),
        q: query,
        budget,
        bundle,
        ..Default::default()
    };
    let passages = caller.context(message).await?.passages;
    if passages.is_empty() {
        return Ok("[no passages. Try other words, drop bundle, or look through manifest.]".into());
    }
    let (mut text, mut flagged) = (String::new(), Vec::new());
    for passage in &passages {
        frame(&mut text, &passage.id, (passage.start, passage.end, passage.total), &passage.text);
        let flag = passage.status.as_ref().map(|status| format!("[{} is {status}]\n", passage.id));
        flagged.extend(flag.filter(|flag| !flagged.contains(flag)));
    }
    text.extend(flagged);
    if asked.is_some_and(|asked| asked > PAGE) {
        text += &format!("[budget was cut to {PAGE}. Use search and get for more.]\n");
    }
    Ok(text)
}
