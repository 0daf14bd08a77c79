//! Finding knowledge by its words and their meaning: `search` and `context`.

use commonplace_client::{Client, api};

use super::{
    concepts::framed,
    options::{At, Format, note_redacted},
    run::Run,
};
use crate::terminal::{note, print};

#[derive(clap::Args)]
struct Query {
    /// What to look for
    #[arg(required = true)]
    words: Vec<String>,
    /// words, or hybrid for words and meaning together [default: hybrid; with --at, words]
    #[arg(long)]
    mode: Option<api::Mode>,
    /// Look only in this bundle
    #[arg(long, value_name = "NAME")]
    bundle: Option<String>,
    /// Look only at concepts of this kind
    #[arg(long)]
    kind: Option<String>,
    /// Look only at concepts with this tag; repeat it to require several
    #[arg(long)]
    tag: Vec<String>,
    /// Look only at concepts with this status, such as draft or stale
    #[arg(long)]
    status: Option<String>,
    /// Look only at documents whose path, within their bundle, starts with this
    #[arg(long, value_name = "PREFIX")]
    path: Option<String>,
    #[command(flatten)]
    at: At,
}

impl Query {
    fn mode(&self) -> Option<api::Mode> {
        self.mode.or(Some(if self.at.revision().is_some() {
            api::Mode::Words
        } else {
            api::Mode::Hybrid
        }))
    }

    fn filter(&self) -> Option<api::Filter> {
        let (kind, status, path) = (self.kind.clone(), self.status.clone(), self.path.clone());
        Some(api::Filter { kind, tags: Some(self.tag.clone()), status, path })
    }
}

fn note_retrieval(retrieval: api::Retrieval, is_empty: bool) {
    retrieval.notes(is_empty).iter().for_each(|text| note(format_args!("note: {text}")));
}

/// Print the manifest rows that best match some words, as TSV
///
/// The last column, pos, is where the body matches best: pass it to `get --offset`.
#[derive(clap::Args)]
pub(crate) struct Search {
    /// How many hits to print, up to 1000 [default: 8]
    #[arg(short, long, value_name = "N")]
    k: Option<u32>,
    /// Leave out the concepts that the hits link to
    #[arg(long)]
    no_expand: bool,
    #[command(flatten)]
    query: Query,
}

impl Run for Search {
    async fn run(self, client: &Client) -> anyhow::Result<()> {
        let Self { k, no_expand, query } = self;
        let input = api::SearchInput {
            q: query.words.join(" "),
            k: k.map(Into::into),
            expand: Some(!no_expand),
            filter: query.filter(),
            mode: query.mode(),
            bundle: query.bundle,
        };
        let table = client.search_table(&input, query.at.revision()).await?;
        note_redacted(&table);
        let has_hits = table.value.lines().filter(|line| !line.starts_with('#')).count() > 1;
        note_retrieval(table.retrieval, !has_hits);
        print(&table.value)
    }
}

/// Print the passages that best answer a question
#[derive(clap::Args)]
pub(crate) struct Context {
    /// How many characters of text to print, from 100 to 200000 [default: 4000]
    #[arg(long, value_name = "N")]
    budget: Option<u32>,
    #[command(flatten)]
    query: Query,
    #[command(flatten)]
    format: Format,
}

fn render(passage: &api::Passage) -> String {
    let api::Passage { id, section, status, start, end, total, text } = passage;
    let status = status.as_ref().map(|status| format!(" ({status})")).unwrap_or_default();
    framed(&format!("{id} #{section}{status}"), (*start, *end, *total), text)
}

impl Run for Context {
    async fn run(self, client: &Client) -> anyhow::Result<()> {
        let Self { budget, query, format } = self;
        let input = api::ContextInput {
            q: query.words.join(" "),
            budget: budget.map(Into::into),
            filter: query.filter(),
            mode: query.mode,
            bundle: query.bundle,
        };
        let answer = client.context(&input, query.at.revision()).await?;
        note_retrieval(answer.retrieval, answer.value.passages.is_empty());
        let context = format.print(answer, |it| it.passages.iter().map(render).collect())?;
        if context.passages.is_empty() {
            note("No passage matches.");
        }
        Ok(())
    }
}
