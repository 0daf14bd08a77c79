//! Streams an import's changes to the server, reading files only as fast as it accepts them.

use std::{collections::BTreeSet, path::PathBuf, sync::Arc};

use bytes::Bytes;
use commonplace_client::{Client, api};
use commonplace_types::{Address, DocumentHash};
use futures_util::{Stream, stream};
use indicatif::ProgressBar;
use parking_lot::Mutex;
use rayon::prelude::*;
use tokio::sync::mpsc::{Sender, error::SendError};

use super::{
    conflicts::Conflicts,
    folder::LeftOut,
    placeholder::read_content,
    plan::{Changed, Plan},
    renames::renamed,
};
use crate::terminal::progress;

const FILES_PER_TASK: usize = 256;
/// With `QUEUED_CHUNKS` and the largest document, this bounds the text in memory.
const CHUNK_BYTES: usize = 256 << 10;
const QUEUED_CHUNKS: usize = 4;

/// The options that the server acts on.
#[derive(Default, clap::Args)]
pub(super) struct UploadOptions {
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

fn line_for(address: &Address) -> api::ImportLine<&str> {
    api::ImportLine {
        bundle: Some(address.bundle()),
        path: Some(address.path()),
        ..Default::default()
    }
}

fn push_line(chunk: &mut Vec<u8>, line: &api::ImportLine<&str>) {
    serde_json::to_writer(&mut *chunk, line).expect("strings serialise to memory");
    chunk.push(b'\n');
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
        client: &Client,
        source: &str,
        options: &UploadOptions,
    ) -> anyhow::Result<api::Imported> {
        let bar = progress("Importing", self.plan.changed.len());
        let query = api::ImportQuery {
            force: Some(options.force),
            reset: Some(options.reset),
            message: options.message.clone(),
            source: Some(source.into()),
        };
        let outcome = client.import(&query, || self.clone().body(bar.clone())).await;
        bar.finish_and_clear();
        outcome.map(|answer| answer.value).map_err(|error| match error.refusal() {
            Some(refusal) if !refusal.conflicts.is_empty() => {
                Conflicts::new(&refusal.conflicts, &self.plan).into()
            }
            _ => error.into(),
        })
    }

    fn body(self: Arc<Self>, bar: ProgressBar) -> impl Stream<Item = Bytes> + use<> {
        let (sender, mut chunks) = tokio::sync::mpsc::channel(QUEUED_CHUNKS);
        // Sending fails only when the request has ended, and the request reports why.
        tokio::task::spawn_blocking(move || self.produce(&sender, &bar));
        stream::poll_fn(move |context| chunks.poll_recv(context))
    }

    fn produce(&self, sender: &Sender<Bytes>, bar: &ProgressBar) -> Result<(), SendError<Bytes>> {
        let Plan { changed, gone, .. } = &self.plan;
        let detects_renames = gone.iter().any(|it| !it.should_prune);
        // Renames are judged by the text that was sent, as a file may change at any moment.
        let created = Mutex::new(Vec::new());
        bar.reset();
        changed.par_chunks(FILES_PER_TASK).try_for_each(|files| {
            let mut chunk = Vec::new();
            for Changed { file, address, is_new } in files {
                match read_content(&self.root.join(file)) {
                    Ok(content) => {
                        push_line(
                            &mut chunk,
                            &api::ImportLine { content: Some(&*content), ..line_for(address) },
                        );
                        // Blank files often share a hash, so a match is no evidence of a rename.
                        if detects_renames && *is_new && !content.trim().is_empty() {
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
        deleted.extend(gone.iter().filter(|it| it.should_prune).map(|it| &it.address));
        deleted.sort_unstable();
        deleted.dedup();
        *self.unpruned.lock() = gone.len() - deleted.len();
        for addresses in deleted.chunks(FILES_PER_TASK) {
            let mut chunk = Vec::new();
            for address in addresses {
                push_line(&mut chunk, &api::ImportLine { delete: Some(true), ..line_for(address) });
            }
            sender.blocking_send(chunk.into())?;
        }
        bar.set_message("Committing");
        let mut chunk = Vec::new();
        push_line(&mut chunk, &api::ImportLine { commit: Some(true), ..Default::default() });
        sender.blocking_send(chunk.into())
    }
}
