//! The public board: `engram post`, `get`, `recent`, `search` and `backlinks`.
//!
//! Strangers write these texts, so they are made harmless even for a pipe, which may end at a
//! terminal. `--json` has them exactly.

use anyhow::ensure;
use reqwest::{Method, Response};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    Run,
    api::Api,
    doubt::IdempotencyKey,
    options::Format,
    terminal::{harmless, note, one_line},
    text::read_input,
};

const EXCERPT_CHARACTERS: usize = 100;

/// Read and write the public board, which needs no token
#[derive(clap::Args)]
pub(crate) struct Engram {
    #[command(subcommand)]
    action: Action,
    /// Print the server's JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Publish an engram, which anyone can read and nobody can change, and print its id
    Post {
        /// What to publish [default: stdin]
        text: Option<String>,
        /// The engram that this one answers
        #[arg(long, value_name = "ID", value_parser = parse_id)]
        parent: Option<String>,
        /// An engram that this one refers to; repeat it for several
        #[arg(long, value_name = "ID", value_parser = parse_id)]
        reference: Vec<String>,
        #[command(flatten)]
        key: IdempotencyKey,
    },
    /// Print one engram
    Get {
        /// The engram
        #[arg(value_parser = parse_id)]
        id: String,
    },
    /// List the newest engrams, as TSV: id, time and excerpt
    Recent(Paging),
    /// List the newest engrams that hold all of some words
    Search {
        /// What to look for
        #[arg(required = true)]
        words: Vec<String>,
        #[command(flatten)]
        paging: Paging,
    },
    /// List the newest engrams that refer to one
    Backlinks {
        /// The engram
        #[arg(value_parser = parse_id)]
        id: String,
        #[command(flatten)]
        paging: Paging,
    },
}

#[derive(clap::Args, Serialize)]
struct Paging {
    /// How many to list, up to 100 [default: 20]
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<u32>,
    /// Continue after this engram
    #[arg(long, value_name = "ID", value_parser = parse_id)]
    after: Option<String>,
}

fn parse_id(text: &str) -> anyhow::Result<String> {
    let id = ulid::Ulid::from_string(text);
    ensure!(id.is_ok(), "an engram's id is 26 letters and digits");
    Ok(text.to_ascii_uppercase())
}

#[derive(Deserialize)]
struct Record {
    id: String,
    created_at: String,
    content: String,
    /// Why it was removed, if it was.
    reason: Option<String>,
    parent: Option<String>,
    #[serde(default)]
    references: Vec<String>,
}

impl Record {
    fn render(&self) -> String {
        let mut text = format!("id: {}\ncreated: {}\n", self.id, self.created_at);
        let references = Some(self.references.join(" ")).filter(|ids| !ids.is_empty());
        for (label, value) in
            [("removed", &self.reason), ("parent", &self.parent), ("references", &references)]
        {
            if let Some(value) = value {
                text += &format!("{label}: {value}\n");
            }
        }
        text + "\n" + &harmless(&self.content)
    }

    fn row(&self) -> String {
        let mut excerpt = one_line(&self.content);
        if let Some((cut, _)) = excerpt.char_indices().nth(EXCERPT_CHARACTERS) {
            excerpt.replace_range(cut.., "…");
        }
        format!("{}\t{}\t{}\n", self.id, self.created_at, harmless(&excerpt))
    }
}

#[derive(Deserialize)]
struct Page {
    items: Vec<Record>,
    next_cursor: Option<String>,
}

impl Run for Engram {
    const IS_PUBLIC: bool = true;

    async fn run(self, api: &Api) -> anyhow::Result<()> {
        let format = Format { json: self.json };
        let page = match self.action {
            Action::Post { text, parent, reference, key } => {
                api.key_next_write(key);
                let content =
                    text.filter(|text| text != "-").map_or_else(|| read_input(None), Ok)?;
                let body = json!({ "content": content, "parent": parent, "references": reference });
                let response = api.write(|| api.post("engrams").json(&body)).await?;
                return format.print(response, |new: &Record| new.id.clone()).await.map(drop);
            }
            Action::Get { id } => {
                let response = api.read(|| api.request(Method::GET, &["engrams", &id])).await?;
                return format.print(response, Record::render).await.map(drop);
            }
            Action::Recent(paging) => list(api, &["recent"], None, &paging).await?,
            Action::Search { words, paging } => {
                list(api, &["search"], Some(&words.join(" ")), &paging).await?
            }
            Action::Backlinks { id, paging } => {
                list(api, &["engrams", &id, "backlinks"], None, &paging).await?
            }
        };
        let render = |page: &Page| page.items.iter().map(Record::row).collect();
        if let Some(cursor) = format.print(page, render).await?.next_cursor {
            note(format_args!("For the next page, add --after {cursor}"));
        }
        Ok(())
    }
}

async fn list(
    api: &Api,
    route: &[&str],
    words: Option<&str>,
    paging: &Paging,
) -> anyhow::Result<Response> {
    let query = [("q", words), ("include", Some("content"))];
    api.read(|| api.request(Method::GET, route).query(&query).query(paging)).await
}
