//! The tools that change documents.

use commonplace_api as api;
use commonplace_proto::v1::{self, Level, TransactRequest, TransactResponse};
use commonplace_types::{Address, Error, strip_extension};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{
    bounds::{PAGE_BYTES, clip, first_within},
    locate::{Name, outline},
    repeats::KeySource,
    tool::ToolResult,
};
use crate::{caller::Caller, knowledge::convert};

const MAX_HASHES_LISTED: usize = 50;
const REPEATED_CALL_NOTE: &str = "[already done: this call repeats an earlier one, so the change was made \
    only once. If you do want it twice, call read and pass the hash as replaces.]\n";

/// Create a Markdown document at bundle/name.md, or replace one (replaces: its hash from read). For
/// a fact, use remember.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Write {
    id: Option<String>,
    bundle: Option<String>,
    #[schema(required)]
    path: Option<String>,
    content: String,
    replaces: Option<String>,
    message: Option<String>,
}

pub(super) async fn write(caller: Caller, input: Write, keys: KeySource) -> ToolResult {
    let Write { id, bundle, path, content, replaces, message } = input;
    let (bundle, path) = Name { id, bundle, path }.of_any(&caller).await?;
    let change = api::Change { replaces, ..api::Change::write(&bundle, &path, content) };
    Ok(describe_commit(caller.transact_one(transaction(&caller, change, message, &keys)?).await?))
}

/// Change parts of a document. Each edit is {old,new} (old must occur once), {section,content} or
/// {append,section?}. create starts it if missing.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Edit {
    id: Option<String>,
    bundle: Option<String>,
    #[schema(required)]
    path: Option<String>,
    edits: Vec<api::Edit>,
    create: Option<bool>,
    replaces: Option<String>,
    message: Option<String>,
}

pub(super) async fn edit(caller: Caller, input: Edit, keys: KeySource) -> ToolResult {
    let Edit { id, bundle, path, edits, create, replaces, message } = input;
    let name = Name { id, bundle, path };
    let (bundle, path) = match create {
        Some(true) => name.of_any(&caller).await?,
        _ => name.of_existing(&caller, "").await?,
    };
    let change = api::Change { replaces, create, ..api::Change::edit(&bundle, &path, edits) };
    let request = keys.skip_repeat(transaction(&caller, change, message, &keys)?);
    Ok(describe_commit(caller.transact_one(request).await?))
}

/// Rename a document to a new name or bundle/path.md. Links follow.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Move {
    id: Option<String>,
    bundle: Option<String>,
    #[schema(required)]
    path: Option<String>,
    to: String,
    replaces: Option<String>,
    message: Option<String>,
}

pub(super) async fn move_to(caller: Caller, input: Move, keys: KeySource) -> ToolResult {
    let Move { id, bundle, path, to, replaces, message } = input;
    let (bundle, path) = Name { id, bundle, path }.of_existing(&caller, "").await?;
    let found = outline(&caller, &format!("{bundle}/{path}"), "").await?;
    let from = Address::new(&found.bundle, &found.path).map_err(Error::from)?;
    let to = destination(&from, &to)?;
    if to == from {
        return Ok(format!("[nothing changed: it is already at {to}]"));
    }
    // A move keeps whatever the document holds, so the model need not have read it.
    let change = api::Change::move_to(from.bundle(), from.path(), to.bundle(), to.path());
    let change = change.replacing(replaces.unwrap_or(found.hash));
    let mut done = caller.transact_one(transaction(&caller, change, message, &keys)?).await?;
    // The old path is listed as deleted, which would read as a loss.
    done.documents.retain(|document| document.hash.is_some());
    Ok(format!("moved {from} to {to}\n{}", describe_commit(done)))
}

/// A bare name stays in the folder, and one without an extension keeps the old one.
fn destination(from: &Address, to: &str) -> Result<Address, Error> {
    let old_extension = &from.path()[strip_extension(from.path()).unwrap_or_default().len()..];
    let extension = if strip_extension(to).is_some() { "" } else { old_extension };
    let folder = if to.contains('/') { String::new() } else { format!("{}/", from.folder()) };
    let whole = (!to.is_empty() && !to.ends_with('/')).then(|| format!("{folder}{to}{extension}"));
    let whole = whole.ok_or_else(|| Error::invalid_field("to", "must end with the new name"))?;
    whole.parse().map_err(|invalid| Error::invalid(format!("to: {invalid}")))
}

/// Delete a document. replaces is its hash from read. History keeps the text until a person runs
/// `commonplace redact`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Delete {
    id: Option<String>,
    bundle: Option<String>,
    #[schema(required)]
    path: Option<String>,
    #[schema(required)]
    replaces: Option<String>,
    message: Option<String>,
}

pub(super) async fn delete(caller: Caller, input: Delete, keys: KeySource) -> ToolResult {
    let Delete { id, bundle, path, replaces, message } = input;
    if replaces.is_none() {
        return Err(Error::invalid_field(
            "replaces",
            "is required: read gives the document's hash",
        )
        .into());
    }
    let (bundle, path) = Name { id, bundle, path }.of_existing(&caller, "").await?;
    let change = api::Change { replaces, ..api::Change::delete(&bundle, &path) };
    Ok(describe_commit(caller.transact_one(transaction(&caller, change, message, &keys)?).await?))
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
    message: Option<String>,
    keys: &KeySource,
) -> Result<TransactRequest, Error> {
    let (tenant, changes, idempotency_key) =
        (caller.tenant(), vec![convert::change(change)?], keys.for_commit());
    Ok(TransactRequest { tenant, changes, message, idempotency_key, ..Default::default() })
}

/// Lists each changed document's new hash, which the next change needs, and its warnings.
pub(super) fn describe_commit(
    TransactResponse { receipt, documents, repeated }: TransactResponse,
) -> String {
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
