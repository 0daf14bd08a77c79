//! Reading documents as they were written: `list`, `read` and `diagnostics`.

use commonplace_client::{Client, Source, api};
use commonplace_types::Address;
use serde_json::json;

use super::{
    options::{At, Format, parse_address},
    receipt::diagnostic_line,
    run::Run,
};
use crate::terminal::{print, print_line};

/// List the documents, as TSV: address, id, bytes, hash, and the time and author of the last change
#[derive(clap::Args)]
pub(crate) struct List {
    #[command(flatten)]
    at: At,
    #[command(flatten)]
    format: Format,
}

fn document_row(document: &api::Document) -> String {
    let api::Document { bundle, path, id, bytes, hash, updated, author } = document;
    let [id, updated, author] = [id, updated, author].map(|cell| cell.as_deref().unwrap_or("-"));
    format!("{bundle}/{path}\t{id}\t{bytes}\t{hash}\t{updated}\t{author}\n")
}

impl Run for List {
    async fn run(self, client: &Client) -> anyhow::Result<()> {
        let answer = client.documents(self.at.revision(client).await?.as_deref()).await?;
        self.format
            .print(answer, |documents| documents.iter().map(document_row).collect())
            .map(drop)
    }
}

/// Print one document byte for byte, with its frontmatter
#[derive(clap::Args)]
pub(crate) struct Read {
    /// The document
    #[arg(value_name = "BUNDLE/PATH", value_parser = parse_address)]
    address: Address,
    #[command(flatten)]
    at: At,
    /// Print JSON that also has the hash, which `write --replaces` takes
    #[arg(long)]
    json: bool,
}

impl Run for Read {
    async fn run(self, client: &Client) -> anyhow::Result<()> {
        let Source { hash, content } =
            client.source(&self.address, self.at.revision(client).await?.as_deref()).await?.value;
        if !self.json {
            return print(&content);
        }
        let (bundle, path) = (self.address.bundle(), self.address.path());
        let document = json!({ "bundle": bundle, "path": path, "hash": hash, "content": content });
        print_line(&document.to_string())
    }
}

/// The hash that a document has now.
pub(super) async fn current_hash(client: &Client, address: &Address) -> anyhow::Result<String> {
    Ok(client.source(address, None).await?.value.hash)
}

/// List bad frontmatter and unresolved links, with their lines
#[derive(clap::Args)]
pub(crate) struct Diagnostics {
    /// Also list what is only worth knowing, such as a missing `type`
    #[arg(long)]
    info: bool,
    #[command(flatten)]
    format: Format,
}

impl Run for Diagnostics {
    async fn run(self, client: &Client) -> anyhow::Result<()> {
        let render = |receipt: &api::Receipt| {
            let wanted =
                receipt.diagnostics.iter().filter(|it| self.info || it.level == api::Level::Warn);
            wanted.map(|diagnostic| diagnostic_line(diagnostic) + "\n").collect()
        };
        self.format.print(client.sync().await?, render).map(drop)
    }
}
