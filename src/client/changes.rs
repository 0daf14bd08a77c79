//! Changing documents: `write`, `edit`, `move`, `delete` and `transact`.

use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use clap::ArgGroup;
use commonplace_catalog::Address;
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};

use super::{
    Run,
    api::{self, Api},
    doubt::{needs_precondition, repeat_with},
    failure::refusal,
    options::{Format, parse_address, parse_bundle},
    receipt::Receipt,
    source::current_hash,
    terminal::print_line,
    text::read_input,
};

#[derive(clap::Args)]
pub(super) struct Commit {
    /// Say why, for the history
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    #[command(flatten)]
    format: Format,
}

impl Commit {
    /// Posts a JSON object to a route that commits, and shows the receipt.
    pub(super) async fn post(&self, api: &Api, route: &str, mut body: Value) -> anyhow::Result<()> {
        if let Some(message) = &self.message {
            body["message"] = message.as_str().into();
        }
        let response = api.write(|| api.post(route).json(&body)).await?;
        let receipt = self.format.print(response, Receipt::render).await?;
        let changed = &receipt.documents;
        receipt.warn(|it| changed.iter().any(|doc| doc.bundle == it.bundle && doc.path == it.path));
        Ok(())
    }

    async fn change(&self, api: &Api, address: &Address, mut change: Value) -> anyhow::Result<()> {
        change["bundle"] = address.bundle().into();
        change["path"] = address.path().into();
        let outcome = self.post(api, "transact", json!({ "changes": [change] })).await;
        outcome.map_err(|error| match change["replaces"].as_str() {
            Some(hash) => repeat_with(error, "--replaces", hash),
            None => error,
        })
    }
}

#[derive(clap::Args)]
struct Precondition {
    /// Go ahead only if the document still has this hash
    #[arg(long, value_name = "HASH")]
    replaces: Option<String>,
}

impl Precondition {
    async fn or_current(self, api: &Api, address: &Address) -> anyhow::Result<String> {
        match self.replaces {
            Some(hash) => Ok(hash),
            None if api.may_be_repeat() => bail!(needs_precondition("--replaces")),
            None => current_hash(api, address).await,
        }
    }
}

/// Create or replace one document
///
/// Replacing takes --replaces, with the hash that `read --json` gave, or --force.
#[derive(clap::Args)]
pub(crate) struct Write {
    /// The document
    #[arg(value_name = "BUNDLE/PATH", value_parser = parse_address)]
    address: Address,
    /// Its text [default: stdin]
    file: Option<PathBuf>,
    #[command(flatten)]
    precondition: Precondition,
    /// Replace the document whatever it holds
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    commit: Commit,
}

impl Run for Write {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        let Self { address, file, precondition: Precondition { mut replaces }, .. } = self;
        let content = read_input(file.as_deref())?;
        if self.force && replaces.is_none() && !api.may_be_repeat() {
            replaces = match current_hash(api, &address).await {
                Err(error) if refusal(&error, StatusCode::NOT_FOUND).is_some() => None,
                hash => Some(hash?),
            };
        }
        let change = json!({ "operation": "write", "content": content, "replaces": replaces });
        match self.commit.change(api, &address, change).await {
            Err(error) if replaces.is_none() && refusal(&error, StatusCode::CONFLICT).is_some() => {
                let or_force = if api.may_be_repeat() { "" } else { ", or --force" };
                bail!("{error}\nTo replace it, pass --replaces with that hash{or_force}.")
            }
            outcome => outcome,
        }
    }
}

/// Change part of a document, and leave every other byte alone
#[derive(clap::Args)]
#[command(group = ArgGroup::new("edit").required(true))]
pub(crate) struct Edit {
    /// The document
    #[arg(value_name = "BUNDLE/PATH", value_parser = parse_address)]
    address: Address,
    /// Replace this text, which must occur exactly once, with --new
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, group = "edit", requires = "new")]
    old: Option<String>,
    /// What takes the place of --old
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, requires = "old")]
    #[arg(conflicts_with_all = ["append", "content", "section"])]
    new: Option<String>,
    /// Add this text at the end of the document, or of --section
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, group = "edit")]
    append: Option<String>,
    /// Replace what is under the heading of --section with this text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, group = "edit")]
    #[arg(requires = "section")]
    content: Option<String>,
    /// The section for --append or --content
    #[arg(long, value_name = "NAME")]
    section: Option<String>,
    #[command(flatten)]
    precondition: Precondition,
    #[command(flatten)]
    commit: Commit,
}

impl Run for Edit {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        let Self { address, old, new, append, content, section, precondition, commit } = self;
        let edit = json!({
            "old": old, "new": new, "append": append, "content": content, "section": section,
        });
        let replaces = precondition.replaces;
        let change = json!({ "operation": "edit", "edits": [edit], "replaces": replaces });
        commit.change(api, &address, change).await
    }
}

/// Move or rename a document, and rewrite the links to it and from it
#[derive(clap::Args)]
pub(crate) struct Move {
    /// The document, as BUNDLE/PATH
    #[arg(value_parser = parse_address)]
    from: Address,
    /// Where it goes, as BUNDLE/PATH
    #[arg(value_parser = parse_address)]
    to: Address,
    #[command(flatten)]
    precondition: Precondition,
    #[command(flatten)]
    commit: Commit,
}

impl Run for Move {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        let replaces = self.precondition.or_current(api, &self.from).await?;
        let to = json!({ "bundle": self.to.bundle(), "path": self.to.path() });
        let change = json!({ "operation": "move", "to": to, "replaces": replaces });
        self.commit.change(api, &self.from, change).await
    }
}

/// Delete a document or a bundle; history keeps the text
#[derive(clap::Args)]
pub(crate) struct Delete {
    /// The document, or with --whole-bundle the bundle's name
    #[arg(value_name = "BUNDLE/PATH")]
    target: String,
    /// Delete every document of a bundle
    #[arg(long, conflicts_with_all = ["replaces", "message"])]
    whole_bundle: bool,
    #[command(flatten)]
    precondition: Precondition,
    #[command(flatten)]
    commit: Commit,
}

impl Run for Delete {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        if self.whole_bundle {
            let route = ["bundles", &parse_bundle(self.target.trim_end_matches('/'))?];
            let response = api.write(|| api.request(Method::DELETE, &route)).await?;
            let revision = api::header(&response, "x-revision").unwrap_or("-");
            if self.commit.format.json {
                return print_line(&json!({ "revision": revision }).to_string());
            }
            return print_line(&format!("revision {revision}"));
        }
        ensure!(
            self.target.trim_end_matches('/').contains('/'),
            "name a document as BUNDLE/PATH, or pass --whole-bundle to delete a bundle"
        );
        let address = parse_address(&self.target)?;
        let replaces = self.precondition.or_current(api, &address).await?;
        let change = json!({ "operation": "delete", "replaces": replaces });
        self.commit.change(api, &address, change).await
    }
}

/// Commit a batch of changes, all or none
///
/// The input is the JSON of POST /v1/transact, such as
/// {"changes":[{"operation":"write","bundle":"notes","path":"kiln.md","content":"Fire slowly."}]}
#[derive(clap::Args)]
pub(crate) struct Transact {
    /// The transaction [default: stdin]
    file: Option<PathBuf>,
    #[command(flatten)]
    commit: Commit,
}

impl Run for Transact {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        let input = read_input(self.file.as_deref())?;
        let body = serde_json::from_str(input.trim_start_matches('\u{feff}'))
            .context(r#"the transaction must be a JSON object such as {"changes":[…]}"#)?;
        self.commit.post(api, "transact", Value::Object(body)).await
    }
}
