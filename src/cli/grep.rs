//! Finding exact text: `grep`.

use std::collections::BTreeSet;

use commonplace_client::{Client, api};

use super::{
    filter::Filter,
    options::{At, Format},
    run::Run,
};
use crate::terminal::note;

const MAX_PAGE: usize = 1000;

/// Print the lines that hold a text, as BUNDLE/PATH:LINE:TEXT
///
/// Of a line longer than 500 bytes, it prints the part around the first match.
#[derive(clap::Args)]
pub(crate) struct Grep {
    /// The exact text, or with --regex a regular expression in the syntax of ripgrep
    pattern: String,
    /// Take the pattern as a regular expression
    #[arg(short = 'E', long)]
    regex: bool,
    /// Match in any letter case
    #[arg(short, long)]
    ignore_case: bool,
    /// Stop after this many lines [default: all]
    #[arg(short = 'm', long, value_name = "N")]
    max_count: Option<std::num::NonZero<usize>>,
    #[command(flatten)]
    at: At,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    filter: Filter,
}

fn render(api::MatchingLine { bundle, path, line, text, .. }: &api::MatchingLine) -> String {
    format!("{bundle}/{path}:{line}:{text}\n")
}

impl Run for Grep {
    async fn run(self, client: &Client) -> anyhow::Result<()> {
        let Self { pattern, regex, ignore_case, max_count, at, format, filter } = self;
        let (at, most) = (at.revision(client).await?, max_count.map_or(usize::MAX, Into::into));
        let (regex, ignore_case) = (Some(regex), Some(ignore_case));
        let mut input = api::GrepInput {
            pattern,
            regex,
            ignore_case,
            filter: filter.to_api()?,
            bundle: filter.bundle,
            ..Default::default()
        };
        let (mut printed, mut outdated) = (0, BTreeSet::new());
        loop {
            input.limit = Some((most - printed).min(MAX_PAGE) as i64);
            let answer = client.grep(&input, at.as_deref()).await?;
            let page = format.print(answer, |page| page.matches.iter().map(render).collect())?;
            printed += page.matches.len();
            for found in page.matches.into_iter().filter(|it| !it.superseded_by.is_empty()) {
                outdated.insert(format!(
                    "note: {}/{} is superseded by {}",
                    found.bundle,
                    found.path,
                    found.superseded_by.join(", ")
                ));
            }
            input.after = page.next;
            if printed == most || input.after.is_none() {
                break;
            }
        }
        outdated.into_iter().for_each(note);
        if printed == 0 {
            note("No line matches.");
        }
        Ok(())
    }
}
