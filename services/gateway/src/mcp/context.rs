//! The `context` tool: the passages that best answer a question.

use commonplace_api::{Mode, whole_number};
use commonplace_proto::v1::{GetContextRequest, GetContextResponse, Passage};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{
    arguments::count,
    bounds::{PAGE_BYTES, bracketed, scale_down},
    concepts::frame,
    tool::ToolResult,
};
use crate::caller::{Caller, mode_field, retrieval};

/// The least that the search service accepts.
const MIN_BUDGET: usize = 100;

/// Get the passages that best answer a question, from any concepts, in one call. Each starts with
/// '@@ id #section'.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Context {
    #[serde(alias = "q")]
    query: String,
    /// Characters, default 4000
    #[serde(default, deserialize_with = "whole_number")]
    budget: Option<i64>,
    bundle: Option<String>,
    /// Default hybrid: by meaning too
    mode: Option<Mode>,
}

pub(super) async fn context(caller: Caller, input: Context) -> ToolResult {
    let asked = input.budget.map(count);
    let mut budget = asked.map(|asked| asked.min(PAGE_BYTES));
    let text = loop {
        let read = caller.context(GetContextRequest {
            tenant: caller.tenant(),
            q: input.query.clone(),
            budget: budget.map(|budget| budget as i64),
            bundle: input.bundle.clone(),
            mode: mode_field(input.mode),
            ..Default::default()
        });
        let GetContextResponse { passages, retrieval: found_by, .. } = read.await?;
        let notes = bracketed(retrieval(found_by).notes(passages.is_empty()));
        if passages.is_empty() {
            let advice = "[no passages. Try other words, drop bundle, or look through manifest.]";
            return Ok(notes + advice);
        }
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

fn render(passages: &[Passage]) -> String {
    let (mut text, mut flagged) = (String::new(), Vec::new());
    for passage in passages {
        let Passage { id, section, start, end, total, .. } = passage;
        // Only frontmatter has no range in the body.
        text += &match end {
            0 => format!("@@ {id} [frontmatter]\n{}\n", passage.text),
            _ => frame(&format!("{id} #{section}"), (*start, *end, *total), &passage.text),
        };
        let flag = passage.status.as_ref().map(|status| format!("[{} is {status}]\n", passage.id));
        flagged.extend(flag.filter(|flag| !flagged.contains(flag)));
    }
    text.extend(flagged);
    text
}
