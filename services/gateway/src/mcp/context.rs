//! The `context` tool: the passages that best answer a question.

use commonplace_api::whole_number;
use commonplace_proto::v1::{GetContextRequest, Passage};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{
    arguments::count,
    bounds::{PAGE_BYTES, scale_down},
    concepts::frame,
    tool::ToolResult,
};
use crate::caller::Caller;

/// The least that the search service accepts.
const MIN_BUDGET: usize = 100;

/// Get the passages that best answer a question, from any concepts, in one call.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Context {
    #[serde(alias = "q")]
    query: String,
    /// Characters, default 4000
    #[serde(default, deserialize_with = "whole_number")]
    budget: Option<i64>,
    bundle: Option<String>,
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
            ..Default::default()
        });
        let passages = read.await?.passages;
        if passages.is_empty() {
            let advice = "[no passages. Try other words, drop bundle, or look through manifest.]";
            return Ok(advice.into());
        }
        let text = render(&passages);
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
        let Passage { id, start, end, total, .. } = passage;
        // Only frontmatter has no range in the body.
        text += &match end {
            0 => format!("@@ {id} [frontmatter]\n{}\n", passage.text),
            _ => frame(id, (*start, *end, *total), &passage.text),
        };
        let flag = passage.status.as_ref().map(|status| format!("[{} is {status}]\n", passage.id));
        flagged.extend(flag.filter(|flag| !flagged.contains(flag)));
    }
    text.extend(flagged);
    text
}
