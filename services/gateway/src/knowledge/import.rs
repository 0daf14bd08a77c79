//! An import: lines of JSON, passed on to the commit service as they arrive.

use std::{mem, pin::pin, time::Duration};

use axum::body::Body;
use bytes::{Buf, Bytes};
use commonplace_api::{self as api, Code};
use commonplace_proto::{
    MAX_MESSAGE_BYTES,
    v1::{ImportFile, ImportFiles, ImportFinish, ImportRequest, ImportStart, import_request::Step},
};
use commonplace_runtime::Capacity;
use commonplace_types::{Error, Reason, Result, Scope};
use prost::Message;
use tokio::{
    sync::mpsc,
    time::{interval, timeout},
};
use tokio_stream::{StreamExt, wrappers::ReceiverStream};
use utoipa_axum::routes;

use super::{
    convert,
    extract::{IdempotencyKey, Query, parse_json},
    respond::{Answer, receipt_json},
    route::{Route, TRANSACTION_BODY},
};
use crate::{
    caller::Caller,
    http::{Buffered, Refusal, next_data},
};

const MESSAGE_BYTES: usize = 512 << 10;
const IDLE_TIMEOUT: Duration = Duration::from_mins(1);

pub(super) fn routes() -> Vec<Route> {
    vec![routes!(import).into()]
}

/// Commit a folder's changes, of any number, as one revision
#[utoipa::path(post, path = "/v1/import", security(("token" = ["write"])),
    params(api::ImportQuery, IdempotencyKey),
    request_body(content = String, content_type = "application/x-ndjson",
        description = "Lines `{bundle, path, content}` or `{bundle, path, delete: true}`, then `{commit: true}`",
        example = "{\"bundle\":\"notes\",\"path\":\"kiln.md\",\"content\":\"# Kiln\"}\n{\"commit\":true}\n"),
    responses(
        (status = 200, description = "Done; without a change there is no new revision", body = api::Imported),
        (status = 409, description = "Documents changed on both sides", body = api::Failure),
    ))]
async fn import(
    caller: Caller,
    Query(query): Query<api::ImportQuery>,
    key: IdempotencyKey,
    body: Body,
) -> Answer {
    let start = ImportStart {
        tenant: caller.tenant(),
        force: query.force.unwrap_or(false),
        reset: query.reset.unwrap_or(false),
        message: query.message,
        source: convert::optional_field("source", query.source)?,
        idempotency_key: key.into_field(),
        all_conflicts: true,
    };
    caller.require(Scope::Write).await?;

    let (steps, received) = mpsc::channel(1);
    // On a slow line a message takes long to fill, so empty ones keep the service from giving up.
    let mut heartbeat = interval(IDLE_TIMEOUT / 3);
    heartbeat.reset();
    let later = ReceiverStream::new(received).timeout_repeating(heartbeat);
    let later = later.map(|step| step.unwrap_or_else(|_| Step::Files(ImportFiles::default())));
    let all = tokio_stream::once(Step::Start(start)).chain(later);
    let mut call = pin!(caller.import(all.map(|step| ImportRequest { step: Some(step) })));
    let lines = Lines { body, unread: Bytes::new(), capacity: &caller.bytes() };
    let done = tokio::select! {
        // A refusal here drops the call before `finish`, so it commits nothing.
        forwarded = forward(lines, steps) => {
            forwarded?;
            call.await?
        }
        // `finish` has not been sent, so whatever went wrong, nothing can have been committed.
        early = &mut call => early.map_err(|error| match error.reason() {
            Reason::IndeterminateCommit => Error::unavailable(error),
            _ => error,
        })?,
    };
    let (written, deleted, kept) = (done.written, done.deleted, done.kept);
    let done = api::Imported { receipt: convert::receipt(done.receipt), written, deleted, kept };
    Ok(receipt_json(&done.receipt, &done))
}

/// Sends the files, and `finish` once the body has ended as it should. If the service has stopped
/// listening, its answer says why.
async fn forward(mut lines: Lines<'_>, steps: mpsc::Sender<Step>) -> Result<(), Refusal> {
    let (mut files, mut bytes, mut number, mut committed) = (Vec::new(), 0, 0, false);
    while let Some(line) = lines.next().await? {
        number += 1;
        if line.trim_ascii().is_empty() {
            continue;
        }
        let located = |error: Error| Error::new(error.reason(), format!("line {number}: {error}"));
        if committed {
            return Err(located(Error::invalid("nothing may follow {\"commit\":true}")).into());
        }
        match parse_json(&line).and_then(file_in).map_err(located)? {
            Some(file) => {
                bytes += file.encoded_len();
                files.push(file);
            }
            None => committed = true,
        }
        if bytes >= MESSAGE_BYTES || (committed && !files.is_empty()) {
            bytes = 0;
            let step = Step::Files(ImportFiles { files: mem::take(&mut files) });
            if steps.send(step).await.is_err() {
                return Ok(());
            }
        }
    }
    if !committed {
        let message = "the last line must be {\"commit\":true}: nothing was committed";
        return Err(Error::invalid(message).into());
    }
    let _ = steps.send(Step::Finish(ImportFinish {})).await;
    Ok(())
}

/// `None` for the line that commits.
fn file_in(line: api::ImportLine) -> Result<Option<ImportFile>> {
    // The service refuses a document that is too large, but only if its message can reach there.
    if line.content.as_ref().is_some_and(|text| text.len() > MAX_MESSAGE_BYTES / 2) {
        return Err(Error::too_large("a document may hold at most 16 MiB").in_field("content"));
    }
    let (delete, commit) = (line.delete == Some(true), line.commit == Some(true));
    match (line.bundle, line.path, line.content) {
        (None, None, None) if commit && !delete => Ok(None),
        (Some(bundle), Some(path), content) if !commit && delete == content.is_none() => {
            Ok(Some(ImportFile { bundle, path, content }))
        }
        _ => Err(Error::invalid(
            "expected {bundle, path, content}, {bundle, path, delete: true} or {commit: true}",
        )),
    }
}

/// The lines of a body, each held in memory only while it is used.
struct Lines<'a> {
    body: Body,
    unread: Bytes,
    capacity: &'a Capacity,
}

impl Lines<'_> {
    async fn next(&mut self) -> Result<Option<Buffered>, Refusal> {
        let mut line = Buffered::default();
        loop {
            let end = memchr::memchr(b'\n', &self.unread);
            line.push(&self.unread.split_to(end.unwrap_or(self.unread.len())), self.capacity)?;
            if line.len() > TRANSACTION_BODY.bytes {
                return Err(Error::too_large("a line is over the limit of 128 MiB").into());
            }
            if end.is_some() {
                self.unread.advance(1);
                return Ok(Some(line));
            }
            let data = timeout(IDLE_TIMEOUT, next_data(&mut self.body)).await.map_err(|_| {
                let message = "the import was silent for 60 seconds: nothing was committed";
                Refusal::new(Code::Timeout, message)
            })?;
            match data? {
                Some(data) => self.unread = data,
                None => return Ok((!line.is_empty()).then_some(line)),
            }
        }
    }
}
