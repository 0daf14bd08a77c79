//! Following the change feed: `watch`.

use std::time::Duration;

use serde::Deserialize;
use tokio::time::sleep;

use super::{
    Run,
    api::{self, Api},
    failure::{Version, is_outage},
    history::{Revision, head},
    lines::Lines,
    options::Format,
    terminal::{counted, note, print_line},
};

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

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Commit {
    #[serde(flatten)]
    revision: Revision,
    changes: Vec<Version>,
    change_count: usize,
}

impl Commit {
    fn render(&self) -> String {
        let mut text = self.revision.render();
        for Version { bundle, path, hash } in &self.changes {
            let change = if hash.is_some() { "wrote" } else { "deleted" };
            text += &format!("\t{change} {bundle}/{path}\n");
        }
        if self.change_count > self.changes.len() {
            let more = counted(self.change_count - self.changes.len(), "more document");
            text += &format!("\tand {more}\n");
        }
        text
    }
}

impl Run for Watch {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        // Asked for even when not needed, so that a wrong address fails at once.
        let head = head(api).await?;
        let mut cursor = self.after.or(head).unwrap_or_else(|| "start".into());
        note("Watching for commits; Ctrl-C stops.");
        let mut told = false;
        loop {
            let outcome = match api.read(|| api.get("watch").query(&[("after", &cursor)])).await {
                Ok(response) => {
                    if std::mem::take(&mut told) {
                        note("The server is back.");
                    }
                    follow(Lines::new(response), &mut cursor, self.format).await
                }
                Err(error) => Err(error),
            };
            match outcome {
                Err(error) if !is_outage(&error) => return Err(error),
                Err(_) if !std::mem::replace(&mut told, true) => note("Waiting for the server."),
                _ => {}
            }
            sleep(RECONNECT_PAUSE).await;
        }
    }
}

/// Prints server-sent events until the stream ends, moving `cursor` past each one printed.
async fn follow(mut lines: Lines, cursor: &mut String, format: Format) -> anyhow::Result<()> {
    while let Some(line) = lines.next().await? {
        let Some(json) = line.strip_prefix(b"data:") else { continue };
        let commit: Commit = api::parse(json)?;
        if format.json {
            print_line(String::from_utf8_lossy(json).trim_start())?;
        } else {
            print_line(&commit.render())?;
        }
        *cursor = commit.revision.revision;
    }
    Ok(())
}
