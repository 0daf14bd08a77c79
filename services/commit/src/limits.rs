//! The limits of size and count on knowledge.

use commonplace_markdown::check_markup;
use commonplace_proto::convert::non_empty;
use commonplace_store::Size;
use commonplace_types::{Error, Result};

const MAX_BATCH_TRANSACTIONS: usize = 256;
const MAX_CHANGES: usize = 1000;
const MAX_EDITS: usize = 1000;
pub(crate) const TEXT_BYTES: usize = 16 << 20;
const MOVE_BYTES: usize = 128 << 20;
const MESSAGE_BYTES: usize = 4096;
const NOTE_BYTES: usize = 16 << 10;
const TOPIC_CHARACTERS: usize = 100;
const MAX_SUPERSEDED: usize = 100;
const SOURCE_CHARACTERS: usize = 255;
const TENANT_DOCUMENTS: u64 = 1_000_000;
const TENANT_BYTES: u64 = 1 << 30;

fn at_most(amount: usize, limit: usize, message: &str) -> Result<()> {
    if amount > limit { Err(Error::too_large(message)) } else { Ok(()) }
}

pub(crate) fn batch(count: usize) -> Result<()> {
    at_most(count, MAX_BATCH_TRANSACTIONS, "a batch may hold at most 256 transactions")
        .map_err(|it| it.in_field("requests"))
}

pub(crate) fn changes(count: usize) -> Result<()> {
    at_most(count, MAX_CHANGES, "a transaction may hold at most 1,000 changes")
        .map_err(|it| it.in_field("changes"))
}

pub(crate) fn edits(count: usize) -> Result<()> {
    at_most(count, MAX_EDITS, "a transaction may hold at most 1,000 edits")
        .map_err(|it| it.in_field("changes"))
}

pub(crate) fn document_bytes(bytes: usize) -> Result<()> {
    at_most(bytes, TEXT_BYTES, "a document may hold at most 16 MiB")
}

pub(crate) fn document(text: &str) -> Result<()> {
    document_bytes(text.len())?;
    check_markup(text).map_err(|dense| Error::too_large(dense.to_string()))
}

pub(crate) fn moved_text(bytes: usize) -> Result<()> {
    at_most(bytes, MOVE_BYTES, "moves may rewrite at most 128 MiB of documents")
        .map_err(|it| it.in_field("changes"))
}

pub(crate) fn transaction_text(bytes: usize) -> Result<()> {
    at_most(bytes, TEXT_BYTES, "a transaction may result in at most 16 MiB of text")
        .map_err(|it| it.in_field("changes"))
}

/// The parts of a fact that is to be remembered.
pub(crate) fn note(text: &str, topic: Option<&str>, superseded: usize) -> Result<()> {
    at_most(text.len(), NOTE_BYTES, "text may hold at most 16 KiB: write a document for more")
        .map_err(|it| it.in_field("text"))?;
    let topic = topic.unwrap_or_default().chars().count();
    at_most(topic, TOPIC_CHARACTERS, "topic may hold at most 100 characters")
        .map_err(|it| it.in_field("topic"))?;
    at_most(superseded, MAX_SUPERSEDED, "supersedes may name at most 100 concepts")
        .map_err(|it| it.in_field("supersedes"))
}

pub(crate) fn tenant(size: Size) -> Result<()> {
    if size.documents > TENANT_DOCUMENTS {
        return Err(Error::too_large("a tenant may hold at most 1,000,000 documents"));
    }
    if size.bytes > TENANT_BYTES {
        return Err(Error::too_large("a tenant may hold at most 1 GiB of text"));
    }
    Ok(())
}

pub(crate) fn memory(needed: u64, budget: u64) -> Result<()> {
    let message = "the tenant would not fit in the commit service's memory: delete documents, or raise --memory-budget";
    at_most(needed as usize, budget as usize, message)
}

pub(crate) fn message(message: &str) -> Result<()> {
    if message.contains('\0') {
        return Err(Error::invalid_field("message", "must not hold NUL"));
    }
    at_most(message.len(), MESSAGE_BYTES, "message may hold at most 4 KiB")
        .map_err(|it| it.in_field("message"))
}

/// The name of an import's source, from the request field `source`.
pub(crate) fn import_source(source: &str) -> Result<&str> {
    if source.chars().count() > SOURCE_CHARACTERS || source.contains(char::is_control) {
        return Err(Error::invalid_field("source", "must be 1 to 255 printable characters"));
    }
    Ok(non_empty(source).unwrap_or("default"))
}

/// The size of a page, from the request field `limit`.
pub(crate) fn page(limit: Option<i64>, default: usize, max: usize) -> Result<usize> {
    let limit = limit.map_or(Ok(default), usize::try_from).ok();
    let limit = limit.filter(|limit| (1..=max).contains(limit));
    limit.ok_or_else(|| Error::invalid_field("limit", format_args!("must be from 1 to {max}")))
}
