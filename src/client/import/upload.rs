//! Streaming a plan to the server, reading files as the server takes them.

use std::{
    collections::BTreeSet, convert::Infallible, fmt, path::PathBuf, sync::Arc, time::Duration,
};

use bytes::Bytes;
use futures_util::stream;
use indicatif::ProgressBar;
use parking_lot::Mutex;
use rayon::prelude::*;
use reqwest::{Body, Response, StatusCode, header::CONTENT_TYPE};
use serde::Serialize;
use tokio::sync::mpsc::{Sender, error::SendError};

use super::{folder::LeftOut, plan::Plan};
use crate::client::{
    api::Api,
    failure::{Version, refusal},
    terminal::{counted, progress},
    text::read_document,
};

const FILES_A_TASK: usize = 256;
/// With `QUEUED_CHUNKS` and the largest document, this bounds the text in memory.
const CHUNK_BYTES: usize = 256 << 10;
const QUEUED_CHUNKS: usize = 4;
/// Enough for a whole tenant over a slow line.
const TIMEOUT: Duration = Duration::from_secs(4 * 60 * 60);

/// The query string of an import.
#[derive(Default, Serialize, clap::Args)]
pub(super) struct Terms {
    /// Where a document changed both here and through the API, take the folder's side
    #[arg(long)]
    force: bool,
    /// Send every file, and undo whatever the API did to its document
    #[arg(long, conflicts_with = "watch")]
    pub(super) reset: bool,
    /// Say why, for the history
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Line<'a> {
    File { bundle: &'a str, path: &'a str, content: &'a str },
    Gone { bundle: &'a str, path: &'a str, delete: bool },
    End { commit: bool },
}

impl Line<'_> {
    fn append_to(&self, chunk: &mut Vec<u8>) {
        serde_json::to_writer(&mut *chunk, self).expect("strings serialise to memory");
        chunk.push(b'\n');
    }
}

/// The documents that changed both in the folder and through the API.
#[derive(Debug)]
pub(super) struct Conflicts(Vec<Version>);

impl fmt::Display for Conflicts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let documents = counted(self.0.len(), "document");
        writeln!(
            f,
            "nothing was committed, as {documents} changed both here and through the API:"
        )?;
        for Version { bundle, path, hash } in &self.0 {
            writeln!(f, "  {bundle}/{path}{}", if hash.is_none() { " (deleted)" } else { "" })?;
        }
        f.write_str(
            "To keep the server's side, copy it here with `commonplace read BUNDLE/PATH.md`, or \
             remove the file if it was deleted. To keep this folder's, pass --force.",
        )
    }
}

impl std::error::Error for Conflicts {}

pub(super) struct Upload {
    root: PathBuf,
    pub(super) plan: Plan,
    /// The files that turned out to be unreadable, in any attempt.
    pub(super) unreadable: Mutex<BTreeSet<LeftOut>>,
}

impl Upload {
    pub(super) fn new(root: PathBuf, plan: Plan) -> Arc<Self> {
        Arc::new(Self { root, plan, unreadable: Mutex::default() })
    }

    pub(super) async fn send(
        self: &Arc<Self>,
        api: &Api,
        terms: &Terms,
    ) -> anyhow::Result<Response> {
        let bar = progress("Importing", self.plan.changed.len());
        let request = || {
            let request = api.post("import").query(terms).timeout(TIMEOUT);
            request
                .header(CONTENT_TYPE, "application/x-ndjson")
                .body(self.clone().body(bar.clone()))
        };
        let outcome = api.write(request).await;
        bar.finish_and_clear();
        if let Err(error) = &outcome
            && let Some(refusal) = refusal(error, StatusCode::CONFLICT)
            && !refusal.conflicts.is_empty()
        {
            return Err(Conflicts(refusal.conflicts.clone()).into());
        }
        outcome
    }

    fn body(self: Arc<Self>, bar: ProgressBar) -> Body {
        let (sender, mut chunks) = tokio::sync::mpsc::channel(QUEUED_CHUNKS);
        // Sending fails only when the request has ended, and the request reports why.
        tokio::task::spawn_blocking(move || self.produce(&sender, &bar));
        let chunks = stream::poll_fn(move |cx| {
            chunks.poll_recv(cx).map(|chunk| chunk.map(Ok::<_, Infallible>))
        });
        Body::wrap_stream(chunks)
    }

    fn produce(&self, sender: &Sender<Bytes>, bar: &ProgressBar) -> Result<(), SendError<Bytes>> {
        let Plan { layout, changed, gone, .. } = &self.plan;
        bar.reset();
        changed.par_chunks(FILES_A_TASK).try_for_each(|addresses| {
            let mut chunk = Vec::new();
            for address in addresses {
                let (bundle, path, file) = (address.bundle(), address.path(), layout.file(address));
                match read_document(&self.root.join(file)) {
                    Ok(content) => {
                        Line::File { bundle, path, content: &content }.append_to(&mut chunk)
                    }
                    Err(cause) => _ = self.unreadable.lock().insert(LeftOut::fault(file, cause)),
                }
                if chunk.len() >= CHUNK_BYTES {
                    sender.blocking_send(std::mem::take(&mut chunk).into())?;
                }
            }
            bar.inc(addresses.len() as u64);
            sender.blocking_send(chunk.into())
        })?;
        for addresses in gone.chunks(FILES_A_TASK) {
            let mut chunk = Vec::new();
            for address in addresses {
                let (bundle, path) = (address.bundle(), address.path());
                Line::Gone { bundle, path, delete: true }.append_to(&mut chunk);
            }
            sender.blocking_send(chunk.into())?;
        }
        bar.set_message("Committing");
        let mut chunk = Vec::new();
        Line::End { commit: true }.append_to(&mut chunk);
        sender.blocking_send(chunk.into())
    }
}
