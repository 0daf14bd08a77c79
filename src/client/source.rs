//! Reading documents as they were written: `list`, `read` and `diagnostics`.

use anyhow::Context;
use commonplace_catalog::Address;
use reqwest::Response;
use serde::Deserialize;
use serde_json::json;

use super::{
    Run,
    api::{self, Api},
    options::{At, Format, parse_address},
    receipt::Receipt,
    terminal::{print, print_line},
};

/// List the documents, as TSV: address, id, bytes and hash
#[derive(clap::Args)]
pub(crate) struct List {
    #[command(flatten)]
    at: At,
    #[command(flatten)]
    format: Format,
}

#[derive(Deserialize)]
struct Listed {
    bundle: String,
    path: String,
    id: Option<String>,
    bytes: u64,
    hash: String,
}

impl Listed {
    fn render(&self) -> String {
        let Self { bundle, path, id, bytes, hash } = self;
        format!("{bundle}/{path}\t{}\t{bytes}\t{hash}\n", id.as_deref().unwrap_or("-"))
    }
}

impl Run for List {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        let response = api.read(|| api.get("source").query(&self.at)).await?;
        let render = |documents: &Vec<Listed>| documents.iter().map(Listed::render).collect();
        self.format.print(response, render).await.map(drop)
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
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        let response = api.read(|| api.get_source(&self.address).query(&self.at)).await?;
        let hash = hash_of(&response)?;
        let content = api::text(response).await?;
        if !self.json {
            return print(&content);
        }
        let (bundle, path) = (self.address.bundle(), self.address.path());
        let document = json!({ "bundle": bundle, "path": path, "hash": hash, "content": content });
        print_line(&document.to_string())
    }
}

/// The hash that a document has now.
pub(super) async fn current_hash(api: &Api, address: &Address) -> anyhow::Result<String> {
    hash_of(&api.read(|| api.get_source(address)).await?)
}

fn hash_of(response: &Response) -> anyhow::Result<String> {
    let etag = api::header(response, "etag").context("the answer has no ETag: check --url")?;
    Ok(etag.trim_start_matches("W/").trim_matches('"').to_owned())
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
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        let response = api.read(|| api.post("sync")).await?;
        let render = |receipt: &Receipt| {
            let wanted = receipt.diagnostics.iter().filter(|it| self.info || it.is_warning());
            wanted.map(|diagnostic| format!("{diagnostic}\n")).collect()
        };
        self.format.print(response, render).await.map(drop)
    }
}
