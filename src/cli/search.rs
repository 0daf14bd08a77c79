//! Finding knowledge by its words and their meaning: `search` and `context`.

use commonplace_client::{Client, api};

use super::{
    concepts::framed,
    filter::Filter,
    options::{At, Format, note_redacted},
    run::Run,
};
use crate::terminal::{note, print};

#[derive(clap::Args)]
struct Query {
    /// words, or hybrid for words and meaning together [default: hybrid; with --at, words]
    #[arg(long)]
    mode: Option<api::Mode>,
    #[command(flatten)]
    at: At,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    filter: Filter,
}

fn note_retrieval(retrieval: api::Retrieval, is_empty: bool) {
    retrieval.notes(is_empty).iter().for_each(|text| note(format_args!("note: {text}")));
}

/// Print the manifest rows that best match some words, as TSV
///
/// Each row also has the time and author of its last change. The last column, pos, is where the body
/// matches best: pass it to `get --offset`. Without words, it lists what passes the filter, newest first.
#[derive(clap::Args)]
pub(crate) struct Search {
    /// What to look for
    words: Vec<String>,
    /// How many hits to print, up to 1000 [default: 8; without words, 20]
    #[arg(short, long, value_name = "N")]
    k: Option<u32>,
    /// Leave out the concepts that the hits link to
    #[arg(long)]
    no_expand: bool,
    /// Without words: how many concepts to skip
    #[arg(long, value_name = "N")]
    skip: Option<u32>,
    #[command(flatten)]
    query: Query,
}

impl Run for Search {
    async fn run(self, client: &Client) -> anyhow::Result<()> {
        let Self { words, k, no_expand, skip, query: Query { mode, at, format, filter } } = self;
        let at = at.revision(client).await?;
        let input = api::SearchInput {
            q: words.join(" "),
            k: k.map(Into::into),
            expand: Some(!no_expand),
            filter: filter.to_api()?,
            bundle: filter.bundle,
            mode: mode.or(Some(if at.is_some() { api::Mode::Words } else { api::Mode::Hybrid })),
            dates: Some(true),
            offset: skip.map(Into::into),
        };
        if format.json {
            let answer = client.search(&input, at.as_deref()).await?;
            note_retrieval(answer.retrieval, answer.value.hits.is_empty());
            return format.print(answer, |_| String::new()).map(drop);
        }
        let table = client.search_table(&input, at.as_deref()).await?;
        note_redacted(&table);
        let has_hits = table.value.lines().filter(|line| !line.starts_with('#')).count() > 1;
        note_retrieval(table.retrieval, !has_hits);
        print(&table.value)
    }
}

/// Print the passages that best answer a question
#[derive(clap::Args)]
pub(crate) struct Context {
    /// The question
    #[arg(required = true)]
    words: Vec<String>,
    /// How many characters of text to print, from 100 to 200000 [default: 4000]
    #[arg(long, value_name = "N")]
    budget: Option<u32>,
    #[command(flatten)]
    query: Query,
}

pub(super) fn render(passage: &api::Passage) -> String {
    framed(&passage.heading(), passage.partial_range().unwrap_or_default(), &passage.text)
}

impl Run for Context {
    async fn run(self, client: &Client) -> anyhow::Result<()> {
        let Self { words, budget, query: Query { mode, at, format, filter } } = self;
        let input = api::ContextInput {
            q: words.join(" "),
            budget: budget.map(Into::into),
            filter: filter.to_api()?,
            bundle: filter.bundle,
            mode,
        };
        let answer = client.context(&input, at.revision(client).await?.as_deref()).await?;
        note_retrieval(answer.retrieval, answer.value.passages.is_empty());
        let context = format.print(answer, |it| it.passages.iter().map(render).collect())?;
        if context.passages.is_empty() {
            note("No passage matches.");
        }
        Ok(())
    }
}
