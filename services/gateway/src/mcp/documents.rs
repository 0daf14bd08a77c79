//! The tools that read and change documents' source.

use commonplace_proto::v1::{
    self, Change, GetOutlinesRequest, Level, ReadDocumentRequest, TransactRequest,
    TransactResponse, change::Operation,
};
use commonplace_runtime::{Error, offload};
use serde::Deserialize;

use super::{
    bounds::{PAGE, byte_of, clip, first_within, next_page, prefix},
    recovery::erased,
    repeats::Keys,
    server::ToolResult,
};
use crate::{
    caller::Caller,
    knowledge::{EditInput, Transaction, Whole},
};

const LISTED: usize = 50;
const EITHER: &str = "give either id, or bundle and path";
const REPEATED: &str = "[already done: this call repeats an earlier one, so the change was made \
    only once. If you do want it twice, call read and pass the hash as replaces.]\n";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Read {
    id: Option<String>,
    bundle: Option<String>,
    path: Option<String>,
    offset: Option<Whole>,
    #[serde(default)]
    revision: String,
}

/// Nothing follows the source, so that its end is exact too.
pub(super) async fn read(caller: &Caller, input: Read) -> ToolResult {
    let (bundle, path) = match (input.id, input.bundle, input.path) {
        (None, Some(bundle), Some(path)) => (bundle, path),
        (Some(id), _, None) => locate(caller, id, input.revision.clone()).await?,
        (Some(id), Some(bundle), Some(path)) => {
            let located = locate(caller, id, input.revision.clone()).await?;
            if located != (bundle, path) {
                return Err(Error::invalid(EITHER).into());
            }
            located
        }
        _ => return Err(Error::invalid(EITHER).into()),
    };
    let head = format!("bundle: {bundle}\npath: {path}\n");
    let message = ReadDocumentRequest { tenant: caller.tenant(), at: input.revision, bundle, path };
    let v1::ReadDocumentResponse { revision, hash, content } = caller.document(message).await?;
    Ok(offload(content.len(), || {
        let total = content.chars().count();
        let start = input.offset.map_or(0, Whole::count).min(total);
        let text = prefix(&content[byte_of(&content, start)..], PAGE);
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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Write {
    bundle: String,
    path: String,
    content: String,
    replaces: Option<String>,
}

pub(super) async fn write(caller: &Caller, input: Write, keys: &Keys) -> ToolResult {
    let Write { bundle, path, content, replaces } = input;
    let operation = Some(Operation::Write(v1::Write { content }));
    let request = transaction(caller, Change { bundle, path, replaces, operation }, keys);
    Ok(report(caller.transact(request).await?))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Edit {
    bundle: String,
    path: String,
    edits: Vec<EditInput>,
    replaces: Option<String>,
}

pub(super) async fn edit(caller: &Caller, input: Edit, keys: &Keys) -> ToolResult {
    let Edit { bundle, path, edits, replaces } = input;
    let operation = Some(EditInput::convert(edits)?);
    let request = transaction(caller, Change { bundle, path, replaces, operation }, keys);
    Ok(report(caller.transact(keys.skip_repeat(request)).await?))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Delete {
    bundle: String,
    path: String,
    replaces: Option<String>,
}

pub(super) async fn delete(caller: &Caller, input: Delete, keys: &Keys) -> ToolResult {
    let Delete { bundle, path, replaces } = input;
    if replaces.is_none() {
        return Err(Error::invalid("replaces is required: read gives the document's hash").into());
    }
    let operation = Some(Operation::Delete(v1::Delete {}));
    let request = transaction(caller, Change { bundle, path, replaces, operation }, keys);
    Ok(report(caller.transact(request).await?))
}

pub(super) async fn transact(caller: &Caller, input: Transaction, keys: &Keys) -> ToolResult {
    let request = input.into_request(caller.tenant(), keys.for_commit())?;
    Ok(report(caller.transact(keys.skip_repeat(request)).await?))
}

fn transaction(caller: &Caller, change: Change, keys: &Keys) -> TransactRequest {
    let (tenant, changes, idempotency_key) = (caller.tenant(), vec![change], keys.for_commit());
    TransactRequest { tenant, changes, idempotency_key, ..Default::default() }
}

/// Tells the new hashes, for the next change, and any warning about these documents.
fn report(TransactResponse { receipt, documents, repeated }: TransactResponse) -> String {
    let receipt = receipt.unwrap_or_default();
    let hashes = documents.iter().take(LISTED).map(|v1::Version { bundle, path, hash }| {
        let state = hash.as_ref().map_or("deleted".into(), |hash| format!("hash {hash}"));
        format!("{bundle}/{path} {state}\n")
    });
    let hashes = first_within(hashes, PAGE / 2);
    let is_relevant = |found: &&v1::Diagnostic| {
        found.level() == Level::Warn
            && documents.iter().any(|it| it.bundle == found.bundle && it.path == found.path)
    };
    let relevant: Vec<_> = receipt.diagnostics.iter().filter(is_relevant).collect();
    let warnings = relevant.iter().map(|v1::Diagnostic { bundle, path, line, message, .. }| {
        format!("warning: {bundle}/{path} line {line}: {}\n", clip(message, 300))
    });
    let warnings = first_within(warnings, PAGE / 2);

    let mut text = format!("committed revision {}\n", receipt.revision);
    if repeated {
        text += REPEATED;
    }
    if let more @ 1.. = documents.len() - hashes.len() {
        text += &format!("[{more} more documents are not listed; read gives their hashes]\n");
    }
    if let more @ 1.. = relevant.len() - warnings.len() {
        text += &format!("[{more} more warnings are not listed]\n");
    }
    text + &hashes.concat() + &warnings.concat()
}
