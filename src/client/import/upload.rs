//! Streaming a plan to the server, reading files as the server takes them.

use std::{collections::BTreeSet, convert::Infallible, path::PathBuf, sync::Arc, time::Duration};

use bytes::Bytes;
use commonplace_catalog::{Address, DocumentHash};
use futures_util::stream;
use indicatif::ProgressBar;
use parking_lot::Mutex;
use rayon::prelude::*;
use reqwest::{Body, Response, StatusCode, header::CONTENT_TYPE};
use serde::Serialize;
use tokio::sync::mpsc::{Sender, error::SendError};

use super::{
    conflicts::Conflicts,
    folder::LeftOut,
    placeholder::read_content,
    plan::{Changed, Plan},
    renames::renamed,
};
use crate::client::{api::Api, failure::refusal, terminal::progress};

const FILES_A_TASK: usize = 256;
/// With `QUEUED_CHUNKS` and the largest document, this bounds the text in memory.
const CHUNK_BYTES: usize = 256 << 10;
const QUEUED_CHUNKS: usize = 4;
/// Enough for a whole tenant over a slow line.
const TIMEOUT: Duration = Duration::from_secs(4 * 60 * 60);

/// The query string of an import.
#[derive(Default, Serialize, clap::Args)]
pub(super) struct Terms {
    /// Where a file and its document conflict, take the folder's side
    #[arg(long)]
    force: bool,
    /// Send every file, and undo whatever else was done to its document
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

pub(super) struct Upload {
    root: PathBuf,
    pub(super) plan: Plan,
    /// The files that turned out to be unreadable, in any attempt.
    pub(super) unreadable: Mutex<BTreeSet<LeftOut>>,
    /// How many documents without a file are left in place by the latest attempt.
    pub(super) unpruned: Mutex<usize>,
}

impl Upload {
    pub(super) fn new(root: PathBuf, plan: Plan) -> Arc<Self> {
        Arc::new(Self { root, plan, unreadable: Mutex::default(), unpruned: Mutex::default() })
    }

    pub(super) async fn send(
        self: &Arc<Self>,
        api: &Api,
        source: &str,
        terms: &Terms,
    ) -> anyhow::Result<Response> {
        let bar = progress("Importing", self.plan.changed.len());
        let request = || {
            let request =
                api.post("import").query(&[("source", source)]).query(terms).timeout(TIMEOUT);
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
            return Err(Conflicts::new(&refusal.conflicts, &self.plan).into());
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
        let Plan { changed, gone, .. } = &self.plan;
        let seeks_renames = gone.iter().any(|it| !it.is_pruned);
        // Renames are judged by the text that was sent, as a file may change at any moment.
        let created = Mutex::new(Vec::new());
        bar.reset();
        changed.par_chunks(FILES_A_TASK).try_for_each(|files| {
            let mut chunk = Vec::new();
            for Changed { file, address, is_new } in files {
                let (bundle, path) = (address.bundle(), address.path());
                match read_content(&self.root.join(file)) {
                    Ok(content) => {
                        Line::File { bundle, path, content: &content }.append_to(&mut chunk);
                        // Blank files are all alike, which says nothing of where one came from.
                        if seeks_renames && *is_new && !content.trim().is_empty() {
                            let hash = DocumentHash::of(content.as_bytes());
                            created.lock().push((address, hash));
                        }
                    }
                    Err(cause) => _ = self.unreadable.lock().insert(LeftOut::fault(file, cause)),
                }
                if chunk.len() >= CHUNK_BYTES {
                    sender.blocking_send(std::mem::take(&mut chunk).into())?;
                }
            }
            bar.inc(files.len() as u64);
            sender.blocking_send(chunk.into())
        })?;
        let mut deleted: Vec<&Address> = renamed(gone, &created.into_inner());
        deleted.extend(gone.iter().filter(|it| it.is_pruned).map(|it| &it.address));
        deleted.sort_unstable();
        deleted.dedup();
        *self.unpruned.lock() = gone.len() - deleted.len();
        for addresses in deleted.chunks(FILES_A_TASK) {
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
