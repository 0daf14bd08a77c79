//! Reading the log: `history` and `diff`.

use commonplace_catalog::Address;
use serde::Deserialize;

use super::{
    Run,
    api::{self, Api},
    options::{Format, parse_address},
    terminal::{note, one_line},
};

const MAX_HISTORY_PAGE: usize = 100;

/// List revisions, newest first, as TSV: revision, time, author and message
#[derive(clap::Args)]
pub(crate) struct History {
    /// List only the revisions that changed this document
    #[arg(value_name = "BUNDLE/PATH", value_parser = parse_address)]
    address: Option<Address>,
    /// How many to list
    #[arg(short = 'n', long, value_name = "N", default_value = "20")]
    limit: std::num::NonZero<usize>,
    #[command(flatten)]
    format: Format,
}

#[derive(Deserialize)]
struct HistoryPage {
    revisions: Vec<Revision>,
    next: Option<String>,
}

/// One entry of the log.
#[derive(Deserialize)]
pub(super) struct Revision {
    pub(super) revision: String,
    created: String,
    author: String,
    message: Option<String>,
}

impl Revision {
    pub(super) fn render(&self) -> String {
        let message = self.message.as_deref().map_or("-".into(), one_line);
        format!("{}\t{}\t{}\t{message}\n", self.revision, self.created, one_line(&self.author))
    }
}

impl Run for History {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        let address = self.address.as_ref();
        let document =
            [("bundle", address.map(Address::bundle)), ("path", address.map(Address::path))];
        let mut wanted = self.limit.get();
        let mut before = None;
        loop {
            let query =
                [("limit", Some(wanted.min(MAX_HISTORY_PAGE).to_string())), ("before", before)];
            let response = api.read(|| api.get("history").query(&document).query(&query)).await?;
            let render = |page: &HistoryPage| page.revisions.iter().map(Revision::render).collect();
            let page = self.format.print(response, render).await?;
            wanted = wanted.saturating_sub(page.revisions.len());
            before = page.next;
            if wanted == 0 || before.is_none() {
                return Ok(());
            }
        }
    }
}

/// The newest revision, unless the tenant has none.
pub(super) async fn head(api: &Api) -> anyhow::Result<Option<String>> {
    let response = api.read(|| api.get("history").query(&[("limit", 1)])).await?;
    let page: HistoryPage = api::json(response).await?;
    Ok(page.revisions.into_iter().next().map(|newest| newest.revision))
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

#[derive(Deserialize)]
struct DiffPage {
    changes: Vec<Difference>,
    next: Option<String>,
}

#[derive(Deserialize)]
struct Difference {
    bundle: String,
    path: String,
    before: Option<String>,
    after: Option<String>,
    patch: Option<String>,
}

impl Difference {
    fn name_status(&self) -> String {
        let status = match (&self.before, &self.after) {
            (None, _) => 'A',
            (_, None) => 'D',
            _ => 'M',
        };
        format!("{status}\t{}/{}\n", self.bundle, self.path)
    }

    fn patch(&self) -> String {
        self.patch.clone().unwrap_or_else(|| {
            note(format_args!("note: {}/{} differs, but was redacted", self.bundle, self.path));
            String::new()
        })
    }
}

impl Run for Diff {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        let range = [("from", Some(&self.from)), ("to", self.to.as_ref())];
        let render = if self.name_status { Difference::name_status } else { Difference::patch };
        let mut after = None;
        loop {
            let query = [("after", after)];
            let response = api.read(|| api.get("diff").query(&range).query(&query)).await?;
            let render = |page: &DiffPage| page.changes.iter().map(render).collect();
            after = self.format.print(response, render).await?.next;
            if after.is_none() {
                return Ok(());
            }
        }
    }
}
