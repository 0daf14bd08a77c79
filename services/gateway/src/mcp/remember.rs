//! The `remember` tool.

use commonplace_api::{Fact, Ids, Remembered};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{bounds::some_of, context::render, repeats::KeySource, tool::ToolResult};
use crate::caller::Caller;

/// Save a lasting fact, preference, decision or lesson for later sessions, even unasked. One
/// self-contained fact a call. If it replaces a known note, pass that id in supersedes. topic is a word or two.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Remember {
    text: String,
    topic: Option<String>,
    #[schema(value_type = Option<Vec<String>>)]
    supersedes: Option<Ids>,
    bundle: Option<String>,
}

pub(super) async fn remember(caller: Caller, input: Remember, keys: KeySource) -> ToolResult {
    let Remember { text, topic, supersedes, bundle } = input;
    let fact = Fact { topic, supersedes, bundle, ..Fact::new(text) };
    let Remembered { id, bundle, path, revision, created, superseded, related, .. } =
        caller.remember(fact, keys.for_commit()).await?;
    let state = if created { "remembered" } else { "already known" };
    let mut text = format!("{state} as {id} ({bundle}/{path}), revision {revision:.12}\n");
    if !superseded.is_empty() {
        text += &format!("it supersedes {}\n", some_of(&superseded));
    }
    match related.as_deref() {
        None => text += "[search is away, so it was not compared with what is known]\n",
        Some([]) => {}
        Some(related) => {
            text += "[known nearby. If it makes one of these outdated, call remember again with the same text \
                     and that id in supersedes; if only a part of a longer document, edit that part.]\n";
            text += &render(related);
        }
    }
    Ok(text)
}
