//! The tools that read and change documents' source.

use commonplace_api as api;
use commonplace_api::whole_number;
use commonplace_proto::v1::{
    self, GetOutlinesRequest, Level, ReadDocumentRequest, TransactRequest, TransactResponse,
};
use commonplace_runtime::{Cost, offload};
use commonplace_types::{Error, byte_offset};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{
    arguments::count,
    bounds::{PAGE_BYTES, clip, first_within, next_page, prefix},
    recovery::erased,
    repeats::KeySource,
    tool::ToolResult,
};
use crate::{caller::Caller, knowledge::convert};

const MAX_HASHES_LISTED: usize = 50;
const ID_OR_PATH_MESSAGE: &str = "give either id, or bundle and path";
const REPEATED_CALL_NOTE: &str = "[already done: this call repeats an earlier one, so the change was made \
    only once. If you do want it twice, call read and pass the hash as replaces.]\n";

/// Read a document's exact source, frontmatter included, with its bundle, path and hash. Do this
/// before you replace or delete it. Give id, or bundle and path.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Read {
    id: Option<String>,
    bundle: Option<String>,
    path: Option<String>,
    #[serde(default, deserialize_with = "whole_number")]
    offset: Option<i64>,
    /// Only when a note gives one
    revision: Option<String>,
}

/// The answer ends with the document's text, so that no note can be mistaken for part of it.
pub(super) async fn read(caller: Caller, input: Read) -> ToolResult {
    let at = input.revision.unwrap_or_default();
    let (bundle, path) = match (input.id, input.bundle, input.path) {
        (None, Some(bundle), Some(path)) => (bundle, path),
        (Some(id), _, None) => locate(&caller, id, at.clone()).await?,
        (Some(id), Some(bundle), Some(path)) => {
            let located = locate(&caller, id, at.clone()).await?;
            if located != (bundle, path) {
                return Err(Error::invalid(ID_OR_PATH_MESSAGE).into());
            }
            located
        }
        _ => return Err(Error::invalid(ID_OR_PATH_MESSAGE).into()),
    };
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

async fn locate(caller: &Caller, id: String, at: String) -> Result<(String, String), Error> {
    let mut missing = Error::not_found(format!("no such concept: {}", clip(&id, 200)));
    let message = GetOutlinesRequest { tenant: caller.tenant(), at, ids: vec![id] };
    let mut found = caller.outlines(message).await?;
    if found.redacted > 0 {
        missing = erased();
    }
    let outline = found.outlines.pop().ok_or(missing)?;
    Ok((outline.bundle, outline.path))
}

/// Create a Markdown document, or replace all of one. Begin with YAML frontmatter holding type and
/// description. To change a part, use edit.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Write {
    /// Top-level folder; may be new
    bundle: String,
    /// In the bundle, such as notes/kiln.md
    path: String,
    content: String,
    /// Hash from read; omit to create
    replaces: Option<String>,
}

pub(super) async fn write(caller: Caller, input: Write, keys: KeySource) -> ToolResult {
    let Write { bundle, path, content, replaces } = input;
    let change = api::Change { replaces, ..api::Change::write(&bundle, &path, content) };
    Ok(describe_commit(caller.transact_one(transaction(&caller, change, &keys)?).await?))
}

/// Change parts of a document and keep the rest. Each edit is {old,new} (old must occur once),
/// {section,content} (replaces what is under a heading) or {append,section?}. All apply or none.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Edit {
    bundle: String,
    path: String,
    edits: Vec<api::Edit>,
    /// Only if it still has this hash
    replaces: Option<String>,
}

pub(super) async fn edit(caller: Caller, input: Edit, keys: KeySource) -> ToolResult {
    let Edit { bundle, path, edits, replaces } = input;
    let change = api::Change { replaces, ..api::Change::edit(&bundle, &path, edits) };
    let request = keys.skip_repeat(transaction(&caller, change, &keys)?);
    Ok(describe_commit(caller.transact_one(request).await?))
}

/// Delete a document. History keeps it.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Delete {
    bundle: String,
    path: String,
    /// Hash from read
    #[schema(required)]
    replaces: Option<String>,
}

pub(super) async fn delete(caller: Caller, input: Delete, keys: KeySource) -> ToolResult {
    let Delete { bundle, path, replaces } = input;
    if replaces.is_none() {
        return Err(Error::invalid_field(
            "replaces",
            "is required: read gives the document's hash",
        )
        .into());
    }
    let change = api::Change { replaces, ..api::Change::delete(&bundle, &path) };
    Ok(describe_commit(caller.transact_one(transaction(&caller, change, &keys)?).await?))
}

/// Commit changes to several documents, all or none. write takes content, edit takes edits as the
/// edit tool does, move takes to and rewrites links. replaces is the hash from read: needed to
/// replace, delete or move.
#[derive(Deserialize, ToSchema)]
#[serde(transparent)]
pub(super) struct Transact(api::Transaction);

pub(super) async fn transact(
    caller: Caller,
    Transact(input): Transact,
    keys: KeySource,
) -> ToolResult {
    let request = convert::transaction(input, caller.tenant(), keys.for_commit())?;
    Ok(describe_commit(caller.transact(keys.skip_repeat(request)).await?))
}

fn transaction(
    caller: &Caller,
    change: api::Change,
    keys: &KeySource,
) -> Result<TransactRequest, Error> {
    let (tenant, changes, idempotency_key) =
        (caller.tenant(), vec![convert::change(change)?], keys.for_commit());
    Ok(TransactRequest { tenant, changes, idempotency_key, ..Default::default() })
}

/// Lists each changed document's new hash, which the next change needs, and its warnings.
fn describe_commit(TransactResponse { receipt, documents, repeated }: TransactResponse) -> String {
    let receipt = receipt.unwrap_or_default();
    let hashes =
        documents.iter().take(MAX_HASHES_LISTED).map(|v1::Version { bundle, path, hash }| {
            let state = hash.as_ref().map_or("deleted".into(), |hash| format!("hash {hash}"));
            format!("{bundle}/{path} {state}\n")
        });
    let hashes = first_within(hashes, PAGE_BYTES / 2);
    let is_relevant = |found: &&v1::Diagnostic| {
        found.level() == Level::Warn
            && documents.iter().any(|it| it.bundle == found.bundle && it.path == found.path)
    };
    let relevant: Vec<_> = receipt.diagnostics.iter().filter(is_relevant).collect();
    let warnings = relevant.iter().map(|v1::Diagnostic { bundle, path, line, message, .. }| {
        format!("warning: {bundle}/{path} line {line}: {}\n", clip(message, 300))
    });
    let warnings = first_within(warnings, PAGE_BYTES / 2);

    let mut text = format!("committed revision {}\n", receipt.revision);
    if repeated {
        text += REPEATED_CALL_NOTE;
    }
    if let more @ 1.. = documents.len() - hashes.len() {
        text += &format!("[{more} more documents are not listed; read gives their hashes]\n");
    }
    if let more @ 1.. = relevant.len() - warnings.len() {
        text += &format!("[{more} more warnings are not listed]\n");
    }
    text + &hashes.concat() + &warnings.concat()
}
