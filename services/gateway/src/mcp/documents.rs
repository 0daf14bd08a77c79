//! The tools that read and change documents' source.

use commonplace_platform::{Error, heavy};
use commonplace_proto::v1::{
    self, Change, GetOutlinesRequest, Level, ReadDocumentRequest, TransactResponse,
    change::Operation,
};
use serde::Deserialize;

use super::{
    bounds::{PAGE, byte_of, clip},
    server::Told,
};
use crate::{
    caller::Caller,
    knowledge::{EditInput, Transaction, Whole},
};

const LISTED: usize = 50;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Read {
    id: Option<String>,
    bundle: Option<String>,
    path: Option<String>,
    offset: Option<Whole>,
}

/// Nothing follows the source, so that its end is exact too.
pub(super) async fn read(caller: &Caller, input: Read) -> Told {
    let (bundle, path) = match (input.id, input.bundle, input.path) {
        (None, Some(bundle), Some(path)) => (bundle, path),
        (Some(id), _, None) => locate(caller, id).await?,
        _ => return Err(Error::invalid("give either id, or bundle and path").into()),
    };
    let head = format!("bundle: {bundle}\npath: {path}\n");
    let message = ReadDocumentRequest { tenant: caller.tenant(), at: String::new(), bundle, path };
    let v1::ReadDocumentResponse { hash, content, .. } = caller.document(message).await?;
    Ok(heavy(content.len(), || {
        let total = content.chars().count();
        let start = input.offset.map_or(0, Whole::count).min(total);
        let end = (start + PAGE).min(total);
        let rest = &content[byte_of(&content, start)..];
        let text = &rest[..byte_of(rest, PAGE)];
        if end - start == total {
            return format!("{head}hash: {hash}\n@@ source\n{text}");
        }
        let more = if end < total {
            format!(" Call read with offset {end} for more.")
        } else {
            String::new()
        };
        format!(
            "{head}hash: {hash}\n[only a part: change it with edit, not write.{more}]\n\
             @@ source [{start}..{end} of {total}]\n{text}"
        )
    }))
}

async fn locate(caller: &Caller, id: String) -> Result<(String, String), Error> {
    let missing = Error::not_found(format!("no such concept: {}", clip(&id, 200)));
    let message = GetOutlinesRequest { tenant: caller.tenant(), at: String::new(), ids: vec![id] };
    let outline = caller.outlines(message).await?.outlines.pop().ok_or(missing)?;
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

pub(super) async fn write(caller: &Caller, input: Write, key: String) -> Told {
    let Write { bundle, path, content, replaces } = input;
    let operation = Some(Operation::Write(v1::Write { content }));
    Ok(report(caller.change(Change { bundle, path, replaces, operation }, key, false).await?))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Edit {
    bundle: String,
    path: String,
    edits: Vec<EditInput>,
    replaces: Option<String>,
}

pub(super) async fn edit(caller: &Caller, input: Edit, key: String) -> Told {
    let Edit { bundle, path, edits, replaces } = input;
    let operation = Some(EditInput::convert(edits)?);
    Ok(report(caller.change(Change { bundle, path, replaces, operation }, key, false).await?))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Delete {
    bundle: String,
    path: String,
    replaces: Option<String>,
}

pub(super) async fn delete(caller: &Caller, input: Delete, key: String) -> Told {
    let Delete { bundle, path, replaces } = input;
    if replaces.is_none() {
        return Err(Error::invalid("replaces is required: read gives the document's hash").into());
    }
    let operation = Some(Operation::Delete(v1::Delete {}));
    Ok(report(caller.change(Change { bundle, path, replaces, operation }, key, false).await?))
}

pub(super) async fn transact(caller: &Caller, input: Transaction, key: String) -> Told {
    Ok(report(caller.transact(input.into_request(caller.tenant(), key)?).await?))
}

/// Tells the new hashes, for the next change, and any warning about these documents.
fn report(TransactResponse { receipt, documents, .. }: TransactResponse) -> String {
    let receipt = receipt.unwrap_or_default();
    let mut text = format!("committed revision {}\n", receipt.revision);
    for v1::Version { bundle, path, hash } in documents.iter().take(LISTED) {
        let state = hash.as_ref().map_or("deleted".into(), |hash| format!("hash {hash}"));
        text += &format!("{bundle}/{path} {state}\n");
    }
    if documents.len() > LISTED {
        text += &format!("[and {} more; read gives their hashes]\n", documents.len() - LISTED);
    }
    for found in receipt.diagnostics.iter().filter(|found| found.level() == Level::Warn) {
        let v1::Diagnostic { bundle, path, line, message, .. } = found;
        if documents.iter().any(|document| document.bundle == *bundle && document.path == *path) {
            text += &format!("warning: {bundle}/{path} line {line}: {}\n", clip(message, 300));
        }
    }
    text
}
