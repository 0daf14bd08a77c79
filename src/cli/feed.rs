//! Following the change feed: `watch`.

use std::time::Duration;

use commonplace_client::{Client, Feed, api};
use tokio::time::sleep;

use super::{
    failure::is_outage,
    history::{head, revision_cells},
    options::{Format, full_revision},
    run::Run,
};
use crate::terminal::{counted, note};

const RECONNECT_PAUSE: Duration = Duration::from_secs(1);

/// Print each commit as it happens, with the documents it changed
///
/// Runs until interrupted. It waits out a server's restart, and misses and repeats no commit.
#[derive(clap::Args)]
pub(crate) struct Watch {
    /// Begin after this revision, or at the very `start` [default: the newest]
    #[arg(long, value_name = "REVISION")]
    after: Option<String>,
    #[command(flatten)]
    format: Format,
}

fn render(commit: &api::Commit) -> String {
    let mut text = revision_cells(&commit.revision) + "\n";
    for api::Version { bundle, path, hash } in &commit.changes {
        let change = if hash.is_some() { "wrote" } else { "deleted" };
        text += &format!("\t{change} {bundle}/{path}\n");
    }
    if let more @ 1.. = (commit.change_count as usize).saturating_sub(commit.changes.len()) {
        text += &format!("\tand {}\n", counted(more, "more document"));
    }
    text
}

impl Run for Watch {
    async fn run(self, client: &Client) -> anyhow::Result<()> {
        // Asked for even when not needed, so that a wrong address fails at once.
        let head = head(client).await?;
        let after = full_revision(client, self.after.as_deref()).await?;
        let mut cursor = after.or(head).unwrap_or_else(|| "start".into());
        note("Watching for commits; Ctrl-C stops.");
        let mut is_waiting = false;
        loop {
            let outcome = match client.watch(&api::WatchQuery { after: Some(cursor.clone()) }).await
            {
                Ok(feed) => {
                    if std::mem::take(&mut is_waiting) {
                        note("The server is back.");
                    }
                    follow(feed, &mut cursor, self.format).await
                }
                Err(error) => Err(error.into()),
            };
            match outcome {
                Err(error) if !is_outage(&error) => return Err(error),
                Err(_) if !std::mem::replace(&mut is_waiting, true) => {
                    note("Waiting for the server.")
                }
                _ => {}
            }
            sleep(RECONNECT_PAUSE).await;
        }
    }
}

/// Prints commits until the feed ends, moving `cursor` past each one printed.
async fn follow(mut feed: Feed, cursor: &mut String, format: Format) -> anyhow::Result<()> {
    while let Some(commit) = feed.next().await? {
        *cursor = format.print(commit, render)?.revision.revision;
    }
    Ok(())
}
