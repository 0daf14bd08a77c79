//! The `context` tool: the passages that best answer a question.

use commonplace_api::{Mode, Passage, whole_number};
use commonplace_proto::v1::{GetContextRequest, GetContextResponse};
use serde::Deserialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::{
    arguments::count,
    bounds::{PAGE_BYTES, bracketed, scale_down},
    concepts::frame,
    filter::Narrowing,
    locate::nothing_note,
    tool::ToolResult,
};
use crate::{
    caller::{Caller, mode_field, retrieval},
    knowledge::convert,
};

/// The least that the search service accepts.
const MIN_BUDGET: usize = 100;

/// Recall: the passages that best answer a question, with dates. Call it before you answer or act on
/// anything about the user, the project or earlier work.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Context {
    #[serde(alias = "q")]
    query: String,
    #[serde(default, deserialize_with = "whole_number")]
    budget: Option<i64>,
    bundle: Option<String>,
    #[schema(value_type = Option<String>)]
    filter: Option<Value>,
    mode: Option<Mode>,
}

pub(super) async fn context(caller: Caller, input: Context) -> ToolResult {
    let Narrowing { bundle, filter } = Narrowing::new(input.bundle, input.filter)?;
    let asked = input.budget.map(count);
    let mut budget = asked.map(|asked| asked.min(PAGE_BYTES));
    let text = loop {
        let read = caller.context(GetContextRequest {
            tenant: caller.tenant(),
            q: input.query.clone(),
            budget: budget.map(|budget| budget as i64),
            bundle: bundle.clone(),
            filter: filter.clone(),
            mode: mode_field(input.mode),
            ..Default::default()
        });
        let GetContextResponse { passages, retrieval: found_by, .. } = read.await?;
        let notes = bracketed(retrieval(found_by).notes(passages.is_empty()));
        if passages.is_empty() {
            let advice =
                "no passages. Try other words, drop bundle and filter, or look through manifest.";
            return Ok(notes + &nothing_note(&caller, bundle.as_deref(), advice).await?);
        }
        let passages: Vec<_> = passages.into_iter().map(convert::passage).collect();
        let text = notes + &render(&passages);
        if text.len() <= PAGE_BYTES || budget == Some(MIN_BUDGET) {
            break text;
        }
        let shown: usize = passages.iter().map(|passage| passage.text.chars().count()).sum();
        let spent = shown.min(budget.unwrap_or(shown));
        budget = Some(scale_down(spent, text.len(), PAGE_BYTES).max(MIN_BUDGET));
    };
    let Some(budget) = budget.filter(|_| budget != asked) else { return Ok(text) };
    let note = format!("[budget was cut to {budget}. Use search and get for more.]\n");
    Ok(format!("{note}{text}{note}"))
}

/// Each passage under its heading, and then a note on each concept that has a status.
pub(super) fn render(passages: &[Passage]) -> String {
    let (mut text, mut flagged) = (String::new(), Vec::new());
    for passage in passages {
        text +=
            &frame(&passage.heading(), passage.partial_range().unwrap_or_default(), &passage.text);
        let flag = passage.status.as_ref().map(|status| format!("[{} is {status}]\n", passage.id));
        flagged.extend(flag.filter(|flag| !flagged.contains(flag)));
    }
    text.extend(flagged);
    text
}
