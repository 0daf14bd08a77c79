//! Finding knowledge by its words: `search` and `context`.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Run,
    api::{self, Api},
    concepts::Slice,
    options::{At, Format},
    terminal::{note, print},
};

#[derive(clap::Args)]
struct Query {
    /// What to look for
    #[arg(required = true)]
    words: Vec<String>,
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
    fn body(&self) -> Value {
        let Self { words, bundle, kind, tag, status, path, at: _ } = self;
        let filter = json!({ "kind": kind, "tags": tag, "status": status, "path": path });
        json!({ "q": words.join(" "), "bundle": bundle, "filter": filter })
    }
}

/// Print the manifest rows that best match some words, as TSV
///
/// The last column, pos, is where the words cluster in the body: pass it to `get --offset`.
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
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        let mut body = self.query.body();
        body["k"] = self.k.into();
        body["expand"] = (!self.no_expand).into();
        let response = api.read(|| api.post("search").query(&self.query.at).json(&body)).await?;
        print(&api::text(response).await?)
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

#[derive(Deserialize)]
struct Answer {
    passages: Vec<Passage>,
}

#[derive(Deserialize)]
struct Passage {
    id: String,
    section: String,
    status: Option<String>,
    #[serde(flatten)]
    slice: Slice,
}

impl Passage {
    fn render(&self) -> String {
        let status = self.status.as_ref().map(|status| format!(" ({status})")).unwrap_or_default();
        self.slice.framed(&format!("{} #{}{status}", self.id, self.section))
    }
}

impl Run for Context {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        let mut body = self.query.body();
        body["budget"] = self.budget.into();
        let response = api.read(|| api.post("context").query(&self.query.at).json(&body)).await?;
        let render = |answer: &Answer| answer.passages.iter().map(Passage::render).collect();
        if self.format.print(response, render).await?.passages.is_empty() {
            note("No passage matches.");
        }
        Ok(())
    }
}
