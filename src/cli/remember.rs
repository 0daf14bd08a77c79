//! Storing one fact: `remember`.

use commonplace_client::{Client, api};

use super::{changes::CommitOptions, options::parse_bundle, run::Run, search};
use crate::text::read_input;

/// Store a fact as a dated note, unless it is known, and print what is known near it
#[derive(clap::Args)]
pub(crate) struct Remember {
    /// The fact [default: stdin]
    words: Vec<String>,
    /// What it is about; this is the note's title and its folder
    #[arg(long)]
    topic: Option<String>,
    /// The id or BUNDLE/PATH of a concept that it replaces; may be repeated
    #[arg(long, value_name = "ID")]
    supersedes: Vec<String>,
    /// The bundle to keep it in [default: memory]
    #[arg(long, value_name = "NAME", value_parser = parse_bundle)]
    bundle: Option<String>,
    #[command(flatten)]
    commit: CommitOptions,
}

fn render(done: &api::Remembered) -> String {
    let api::Remembered { id, bundle, path, revision, created, superseded, related, .. } = done;
    let state = if *created { "remembered" } else { "already known" };
    let mut text = format!("revision {revision}\n{state} as {id}  {bundle}/{path}\n");
    if !superseded.is_empty() {
        text += &format!("supersedes {}\n", superseded.join(", "));
    }
    if let Some(related @ [_, ..]) = related.as_deref() {
        text += "\nKnown nearby:\n";
        text.extend(related.iter().map(search::render));
    }
    text
}

impl Run for Remember {
    async fn run(self, client: &Client) -> anyhow::Result<()> {
        let Self { words, topic, supersedes, bundle, commit: CommitOptions { message, format } } =
            self;
        let text = if words.is_empty() { read_input(None)? } else { words.join(" ") };
        let supersedes = Some(api::Ids::List(supersedes));
        let fact = api::Fact { topic, supersedes, bundle, message, ..api::Fact::new(text) };
        format.print(client.remember(&fact).await?, render).map(drop)
    }
}
