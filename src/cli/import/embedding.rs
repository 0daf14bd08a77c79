//! Follows the embedding of an import: `import --wait`.

use std::time::{Duration, Instant};

use anyhow::ensure;
use commonplace_client::{Client, api};
use indicatif::{ProgressBar, ProgressStyle};
use tokio::time::sleep;

use crate::terminal::note;

const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// An embed replica that restarts is back well within this time.
const MAX_OUTAGE: Duration = Duration::from_secs(30);

/// Waits until every passage of the tenant has its vector, and shows the progress meanwhile.
pub(super) async fn wait(client: &Client) -> anyhow::Result<()> {
    // Any hybrid search reports how many are pending.
    let mode = Some(api::Mode::Hybrid);
    let search = api::SearchInput { q: "?".into(), k: Some(1), mode, ..Default::default() };
    let style =
        ProgressStyle::with_template("Embedding {bar:30} {pos}/{len} passages, {eta} left")?;
    let (bar, mut answered) = (ProgressBar::no_length().with_style(style), Instant::now());
    loop {
        let retrieval = client.search(&search, None).await?.retrieval;
        if retrieval.degraded {
            ensure!(
                answered.elapsed() < MAX_OUTAGE,
                "the import is committed and is found by its words, but the embed service does not answer"
            );
        } else if retrieval.mode == api::Mode::Words {
            note("note: this server has no embed service, so there is nothing to wait for");
            return Ok(());
        } else if let pending @ 1.. = u64::from(retrieval.pending_passages) {
            if bar.is_hidden() && bar.length().is_none() {
                note(format_args!("Embedding {pending} passages"));
            }
            let total = bar.length().unwrap_or(0).max(pending);
            bar.set_length(total);
            bar.set_position(total - pending);
            answered = Instant::now();
        } else {
            bar.finish_and_clear();
            note("Every passage is embedded");
            return Ok(());
        }
        sleep(POLL_INTERVAL).await;
    }
}
