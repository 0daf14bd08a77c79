//! The `read` tool: a document's exact source.

use commonplace_api::whole_number;
use commonplace_proto::v1::{self, ReadDocumentRequest};
use commonplace_runtime::{Cost, offload};
use commonplace_types::byte_offset;
use serde::Deserialize;
use utoipa::ToSchema;

use super::{
    arguments::count,
    bounds::{PAGE_BYTES, next_page, prefix},
    locate::Name,
    tool::ToolResult,
};
use crate::caller::Caller;

/// A document's exact source and hash, now or at a past revision. In every tool, path may be an id
/// or bundle/path.md.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Read {
    id: Option<String>,
    bundle: Option<String>,
    path: Option<String>,
    #[serde(default, deserialize_with = "whole_number")]
    offset: Option<i64>,
    revision: Option<String>,
}

/// The answer ends with the document's text, so that no note can be mistaken for part of it.
pub(super) async fn read(caller: Caller, input: Read) -> ToolResult {
    let at = input.revision.unwrap_or_default();
    let name = Name { id: input.id, bundle: input.bundle, path: input.path };
    let (bundle, path) = name.of_existing(&caller, &at).await?;
    let head = format!("bundle: {bundle}\npath: {path}\n");
    let message = ReadDocumentRequest { tenant: caller.tenant(), at, bundle, path };
    let v1::ReadDocumentResponse { revision, hash, content } = caller.document(message).await?;
    Ok(offload(Cost::text(content.len()), || {
        let total = content.chars().count();
        let start = input.offset.map_or(0, count).min(total);
        let text = prefix(&content[byte_offset(&content, start)..], PAGE_BYTES);
        let end = start + text.chars().count();
        if end - start == total {
            return format!("{head}hash: {hash}\n@@ source\n{text}");
        }
        let more = if end < total {
            format!(" Call read with {} for more.", next_page(end, &revision))
        } else {
            String::new()
        };
        format!(
            "[only a part: change it with edit, not write.{more}]\n{head}hash: {hash}\n\
             @@ source [{start}..{end} of {total}]\n{text}"
        )
    }))
}
