//! An import: lines of JSON, passed on to the commit service as they arrive.

use std::{mem, pin::pin, time::Duration};

use axum::body::Body;
use bytes::{Buf, Bytes};
use commonplace_proto::{
    MAX_MESSAGE_BYTES,
    v1::{
        ImportFile, ImportFiles, ImportFinish, ImportRequest, ImportStart, Scope,
        import_request::Step,
    },
};
use commonplace_runtime::{Capacity, Error, Reason, Result};
use http::{StatusCode, request::Parts};
use prost::Message;
use serde::{Deserialize, Serialize, de::IgnoredAny};
use tokio::{
    sync::mpsc,
    time::{interval, timeout},
};
use tokio_stream::{StreamExt, wrappers::ReceiverStream};
use utoipa::{IntoParams, ToSchema};

use super::{
    changes::no_tenant,
    commits::TRANSACTION,
    input,
    output::{Answer, Coded, made_from, written},
    receipt::Receipt,
};
use crate::{
    caller::Caller,
    edge::{Buffered, Refusal, next_data},
};

const MESSAGE_BYTES: usize = 512 << 10;
const SILENCE: Duration = Duration::from_secs(60);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ImportQuery {
    /// Overwrite documents that changed both in the folder and on the server.
    force: Option<bool>,
    /// Write every file sent, even where only the document changed or was deleted on the server.
    reset: Option<bool>,
    message: Option<String>,
    /// Whose last import the files are compared with, such as one copy of a folder.
    #[param(default = "default")]
    source: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Imported {
    #[serde(flatten)]
    receipt: Receipt,
    written: u32,
    deleted: u32,
    /// Documents left as they are because they were changed on the server.
    kept: u32,
}

/// Commit a folder's changes, of any number, as one revision
#[utoipa::path(post, path = "/v1/import", params(ImportQuery),
    request_body(content = String, content_type = "application/x-ndjson",
        description = "Lines `{bundle, path, content}` or `{bundle, path, delete: true}`, then `{commit: true}`",
        example = "{\"bundle\":\"notes\",\"path\":\"kiln.md\",\"content\":\"# Kiln\"}\n{\"commit\":true}\n"),
    responses(
        (status = 200, description = "Done; without a change there is no new revision", body = Imported),
        (status = 409, description = "Documents changed on both sides", body = Coded),
    ))]
pub(super) async fn import(caller: Caller, request: Parts, body: Body) -> Answer {
    let ImportQuery { force, reset, message, source } = input::query(&request)?;
    let start = ImportStart {
        tenant: caller.tenant(),
        force: force.unwrap_or(false),
        reset: reset.unwrap_or(false),
        message,
        source: input::filled("source", source)?,
        idempotency_key: input::idempotency_key(&request)?,
        all_conflicts: true,
    };
    caller.require(Scope::Write).await?;

    let (steps, received) = mpsc::channel(1);
    // On a slow line a message takes long to fill, and the service gives up on a silent import.
    let mut pulse = interval(SILENCE / 3);
    pulse.reset();
    let later = ReceiverStream::new(received).timeout_repeating(pulse);
    let later = later.map(|step| step.unwrap_or_else(|_| Step::Files(ImportFiles::default())));
    let all = tokio_stream::once(Step::Start(start)).chain(later);
    let mut call = pin!(caller.import(all.map(|step| ImportRequest { step: Some(step) })));
    let lines = Lines { body, unread: Bytes::new(), capacity: &caller.gateway().bytes };
    let done = tokio::select! {
        // A refusal here drops the call before `finish`, so it commits nothing.
        forwarded = forward(lines, steps) => {
            forwarded?;
            call.await?
        }
        early = &mut call => early.map_err(|error| match error.reason() {
            Reason::IndeterminateCommit => Error::unavailable(error),
            _ => error,
        })?,
    };
    let receipt = done.receipt.unwrap_or_default().into();
    let done = Imported { receipt, written: done.written, deleted: done.deleted, kept: done.kept };
    Ok(made_from(done.receipt.revision(), 0, written(&done)))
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
        match input::parse(&line).and_then(Line::into_file).map_err(located)? {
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

#[derive(Deserialize)]
struct Line {
    bundle: Option<String>,
    path: Option<String>,
    content: Option<String>,
    delete: Option<bool>,
    commit: Option<bool>,
    tenant: Option<IgnoredAny>,
}

impl Line {
    /// `None` for the line that commits.
    fn into_file(self) -> Result<Option<ImportFile>> {
        no_tenant(self.tenant)?;
        if self.content.as_ref().is_some_and(|text| text.len() > MAX_MESSAGE_BYTES / 2) {
            return Err(Error::too_large("a document may hold at most 16 MiB"));
        }
        let (delete, commit) = (self.delete == Some(true), self.commit == Some(true));
        match (self.bundle, self.path, self.content) {
            (None, None, None) if commit && !delete => Ok(None),
            (Some(bundle), Some(path), content) if !commit && delete == content.is_none() => {
                Ok(Some(ImportFile { bundle, path, content }))
            }
            _ => Err(Error::invalid(
                "expected {bundle, path, content}, {bundle, path, delete: true} or {commit: true}",
            )),
        }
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
            if line.len() > TRANSACTION.bytes {
                return Err(Error::too_large("a line is over the limit of 128 MiB").into());
            }
            if end.is_some() {
                self.unread.advance(1);
                return Ok(Some(line));
            }
            let data = timeout(SILENCE, next_data(&mut self.body)).await.map_err(|_| {
                let message = "the import was silent for 60 seconds: nothing was committed";
                Refusal::new(StatusCode::REQUEST_TIMEOUT, message)
            })?;
            match data? {
                Some(data) => self.unread = data,
                None => return Ok((!line.is_empty()).then_some(line)),
            }
        }
    }
}
