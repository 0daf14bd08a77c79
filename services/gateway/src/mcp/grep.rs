//! The `grep` tool: the lines that hold a text or match a regular expression.

use commonplace_api::whole_number;
use commonplace_proto::v1::{GrepRequest, GrepResponse, MatchingLine};
use serde::Deserialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::{
    bounds::{PAGE_BYTES, scale_down, some_of},
    filter::Narrowing,
    locate::nothing_note,
    tool::ToolResult,
};
use crate::{caller::Caller, knowledge::convert::timestamp};

const DEFAULT_LIMIT: i64 = 50;

/// Find every line with an exact text, or a regex, in all documents.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Grep {
    pattern: String,
    regex: Option<bool>,
    ignore_case: Option<bool>,
    #[schema(value_type = Option<String>)]
    filter: Option<Value>,
    after: Option<String>,
    bundle: Option<String>,
    #[serde(default, deserialize_with = "whole_number")]
    limit: Option<i64>,
}

pub(super) async fn grep(caller: Caller, input: Grep) -> ToolResult {
    let Narrowing { bundle, filter } = Narrowing::new(input.bundle, input.filter)?;
    let mut request = GrepRequest {
        tenant: caller.tenant(),
        pattern: input.pattern,
        regex: input.regex.unwrap_or(false),
        ignore_case: input.ignore_case.unwrap_or(false),
        bundle,
        filter,
        limit: input.limit.or(Some(DEFAULT_LIMIT)),
        after: input.after,
        ..GrepRequest::default()
    };
    loop {
        let GrepResponse { matches, next, .. } = caller.grep(request.clone()).await?;
        let text = render(&matches);
        if text.len() > PAGE_BYTES && matches.len() > 1 {
            // Only the service can make the cursor of a shorter page.
            request.limit = Some(scale_down(matches.len(), text.len(), PAGE_BYTES).max(1) as i64);
            continue;
        }
        return Ok(match next {
            Some(next) => {
                format!("[cut: more may match. Narrow it, or call again with after {next}]\n{text}")
            }
            None if matches.is_empty() => {
                let advice = "no line matches. Try ignoreCase, a shorter text, or context.";
                nothing_note(&caller, request.bundle.as_deref(), advice).await?
            }
            None => text,
        });
    }
}

/// The lines of each document, under one heading with its address.
fn render(matches: &[MatchingLine]) -> String {
    let mut text = String::new();
    for lines in matches.chunk_by(|a, b| a.id == b.id) {
        let MatchingLine { bundle, path, status, stamp, superseded_by, .. } = &lines[0];
        text += &format!("@@ {bundle}/{path}");
        if let Some((time, stamp)) =
            stamp.as_ref().and_then(|it| timestamp(it.updated).zip(Some(it)))
        {
            text += &format!(" ({time:.19}Z by {})", stamp.author);
        }
        text += &match status {
            _ if !superseded_by.is_empty() => {
                format!(" [superseded by {}]\n", some_of(superseded_by))
            }
            Some(status) => format!(" [{status}]\n"),
            None => "\n".into(),
        };
        for found in lines {
            text += &format!(
                "{}: {}{}\n",
                found.line,
                found.text,
                if found.cut { " [cut]" } else { "" }
            );
        }
    }
    text
}
