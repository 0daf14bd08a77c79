//! The public board: `engram post`, `get`, `recent`, `search` and `backlinks`.
//!
//! Strangers write these texts, so their control characters are escaped even for a pipe, which may end at a
//! terminal. `--json` has them exactly.

use anyhow::ensure;
use commonplace_client::{
    Client,
    api::engrams::{self as api, EngramPage, Include, NewEngram, PageQuery},
};

use super::{doubt::IdempotencyKey, options::Format, run::Run};
use crate::{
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

#[derive(clap::Args)]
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

impl From<Paging> for PageQuery {
    fn from(Paging { limit, after }: Paging) -> Self {
        Self { limit, after, include: Some(Include::Content) }
    }
}

impl Run for Engram {
    const IS_PUBLIC: bool = true;

    async fn run(self, client: &Client) -> anyhow::Result<()> {
        let format = Format { json: self.json };
        let page = match self.action {
            Action::Post { text, parent, reference: references, key } => {
                let content =
                    text.filter(|text| text != "-").map_or_else(|| read_input(None), Ok)?;
                let post = async |client: &Client| {
                    let answer =
                        client.post_engram(&NewEngram { content, references, parent }).await?;
                    format.print(answer, |engram| engram.id().into()).map(drop)
                };
                return key.write(client, post).await;
            }
            Action::Get { id } => return format.print(client.engram(&id).await?, render).map(drop),
            Action::Recent(paging) => client.recent_engrams(&paging.into()).await?,
            Action::Search { words, paging } => {
                client.search_engrams(&words.join(" "), &paging.into()).await?
            }
            Action::Backlinks { id, paging } => {
                client.engram_backlinks(&id, &paging.into()).await?
            }
        };
        if let Some(cursor) = format.print(page, render_page)?.next_cursor {
            note(format_args!("For the next page, add --after {cursor}"));
        }
        Ok(())
    }
}

fn render(engram: &api::Engram) -> String {
    let mut details = String::new();
    let (created, content) = match engram {
        api::Engram::Removed(it) => {
            details += &format!("removed: {}\n", it.reason);
            (&it.created_at, &it.content)
        }
        api::Engram::Visible(it) => {
            details.extend(it.parent.iter().map(|parent| format!("parent: {parent}\n")));
            if !it.references.is_empty() {
                details += &format!("references: {}\n", it.references.join(" "));
            }
            (&it.created_at, &it.content)
        }
    };
    format!("id: {}\ncreated: {created}\n{details}\n{}", engram.id(), harmless(content))
}

fn render_page(page: &EngramPage) -> String {
    let rows = page.items.iter().map(|item| {
        let mut excerpt = one_line(item.content.as_deref().unwrap_or_default());
        if let Some((cut, _)) = excerpt.char_indices().nth(EXCERPT_CHARACTERS) {
            excerpt.replace_range(cut.., "…");
        }
        format!("{}\t{}\t{}\n", item.id, item.created_at, harmless(&excerpt))
    });
    rows.collect()
}
