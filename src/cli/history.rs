//! Reading the log: `history` and `diff`.

use commonplace_client::{Client, api};
use commonplace_types::Address;

use super::{
    filter::Changed,
    options::{Format, full_revision, parse_address},
    run::Run,
};
use crate::terminal::{note, one_line};

const MAX_HISTORY_PAGE: usize = 100;

/// List revisions, newest first, as TSV: revision, time, author, message and changes
///
/// --since also takes a revision, and lists those after it.
#[derive(clap::Args)]
pub(crate) struct History {
    /// List only the revisions that changed this document, also before it was moved
    #[arg(value_name = "BUNDLE/PATH", value_parser = parse_address)]
    address: Option<Address>,
    /// List only the revisions that changed this bundle
    #[arg(long, value_name = "NAME")]
    bundle: Option<String>,
    #[command(flatten)]
    changed: Changed,
    /// How many to list
    #[arg(short = 'n', long, value_name = "N", default_value = "20")]
    limit: std::num::NonZero<usize>,
    #[command(flatten)]
    format: Format,
}

/// One entry of the log, as cells of TSV.
pub(super) fn revision_cells(entry: &api::Revision) -> String {
    let message = entry.message.as_deref().map_or("-".into(), one_line);
    format!("{}\t{}\t{}\t{message}", entry.revision, entry.created, one_line(&entry.author))
}

fn history_row(entry: &api::HistoryEntry) -> String {
    format!("{}\t{}\n", revision_cells(&entry.revision), entry.describe_changes().join(", "))
}

impl Run for History {
    async fn run(self, client: &Client) -> anyhow::Result<()> {
        let (bundle, path) = self.address.map(|it| (it.bundle().into(), it.path().into())).unzip();
        let (bundle, Changed { since, until, author }) = (bundle.or(self.bundle), self.changed);
        let mut query =
            api::HistoryQuery { bundle, path, since, until, author, ..Default::default() };
        let mut wanted = self.limit.get();
        loop {
            query.limit = Some(wanted.min(MAX_HISTORY_PAGE) as i64);
            let answer = client.history(&query).await?;
            let page = self
                .format
                .print(answer, |page| page.revisions.iter().map(history_row).collect())?;
            wanted = wanted.saturating_sub(page.revisions.len());
            query.before = page.next;
            if wanted == 0 || query.before.is_none() {
                return Ok(());
            }
        }
    }
}

/// The newest revision, unless the tenant has none.
pub(super) async fn head(client: &Client) -> anyhow::Result<Option<String>> {
    let page = client.history(&api::HistoryQuery { limit: Some(1), ..Default::default() }).await?;
    Ok(page.value.revisions.into_iter().next().map(|newest| newest.revision.revision))
}

/// Print how two revisions differ, as a unified diff
#[derive(clap::Args)]
pub(crate) struct Diff {
    /// The revision to start from
    from: String,
    /// The revision to end at [default: the newest]
    to: Option<String>,
    /// Print only what was added (A), modified (M) or deleted (D)
    #[arg(long)]
    name_status: bool,
    #[command(flatten)]
    format: Format,
}

fn name_status(change: &api::Difference) -> String {
    let status = match (&change.before, &change.after) {
        (None, _) => 'A',
        (_, None) => 'D',
        _ => 'M',
    };
    format!("{status}\t{}/{}\n", change.bundle, change.path)
}

fn patch(change: &api::Difference) -> String {
    change.patch.clone().unwrap_or_else(|| {
        note(format_args!("note: {}/{} differs, but was redacted", change.bundle, change.path));
        String::new()
    })
}

impl Run for Diff {
    async fn run(self, client: &Client) -> anyhow::Result<()> {
        let render = if self.name_status { name_status } else { patch };
        let (from, to) = (
            client.full_revision(&self.from).await?,
            full_revision(client, self.to.as_deref()).await?,
        );
        let mut query = api::DiffQuery { from, to, ..Default::default() };
        loop {
            let answer = client.diff(&query).await?;
            query.after =
                self.format.print(answer, |page| page.changes.iter().map(render).collect())?.next;
            if query.after.is_none() {
                return Ok(());
            }
        }
    }
}
