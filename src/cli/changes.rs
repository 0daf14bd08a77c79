//! Changing documents: `write`, `edit`, `move`, `delete` and `transact`.

use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use clap::ArgGroup;
use commonplace_client::{Answer, Client, api};
use commonplace_types::Address;
use serde_json::json;

use super::{
    doubt::{may_be_repeat, needs_precondition, with_repeat_advice},
    failure::refusal,
    options::{Format, parse_address},
    receipt::{note_warnings, revision_line},
    run::Run,
    source::current_hash,
};
use crate::{terminal::print_line, text::read_input};

#[derive(clap::Args)]
pub(super) struct CommitOptions {
    /// Say why, for the history
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    pub(super) message: Option<String>,
    #[command(flatten)]
    pub(super) format: Format,
}

impl CommitOptions {
    async fn transact(
        self,
        client: &Client,
        mut transaction: api::Transaction,
    ) -> anyhow::Result<()> {
        transaction.message = self.message.or(transaction.message);
        print_transacted(self.format, client.transact(&transaction).await?).map(drop)
    }

    async fn change(self, client: &Client, change: api::Change) -> anyhow::Result<()> {
        let precondition = change.replaces.as_ref().map(|hash| format!("--replaces {hash}"));
        let outcome = self.transact(client, api::Transaction::new(vec![change])).await;
        outcome.map_err(|error| with_repeat_advice(error, precondition))
    }
}

/// Prints the revision, and each changed document with its new hash. Gives those documents.
pub(super) fn print_transacted(
    format: Format,
    answer: Answer<api::Transacted>,
) -> anyhow::Result<Vec<api::Version>> {
    let render = |done: &api::Transacted| {
        let mut text = revision_line(&done.receipt);
        for api::Version { bundle, path, hash } in &done.documents {
            text += &format!("{}  {bundle}/{path}\n", hash.as_deref().unwrap_or("deleted"));
        }
        text
    };
    let api::Transacted { receipt, documents } = format.print(answer, render)?;
    note_warnings(&receipt, |it| {
        documents.iter().any(|doc| doc.bundle == it.bundle && doc.path == it.path)
    });
    Ok(documents)
}

#[derive(clap::Args)]
struct Precondition {
    /// Go ahead only if the document still has this hash
    #[arg(long, value_name = "HASH")]
    replaces: Option<String>,
}

impl Precondition {
    async fn or_current(self, client: &Client, address: &Address) -> anyhow::Result<String> {
        match self.replaces {
            Some(hash) => Ok(hash),
            None if may_be_repeat(client) => bail!(needs_precondition("--replaces")),
            None => current_hash(client, address).await,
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
    commit: CommitOptions,
}

impl Run for Write {
    async fn run(self, client: &Client) -> anyhow::Result<()> {
        let Self { address, file, precondition: Precondition { mut replaces }, .. } = self;
        let content = read_input(file.as_deref())?;
        if self.force && replaces.is_none() && !may_be_repeat(client) {
            replaces = match current_hash(client, &address).await {
                Err(error) if refusal(&error, 404).is_some() => None,
                hash => Some(hash?),
            };
        }
        let creates = replaces.is_none();
        let change = api::Change {
            replaces,
            ..api::Change::write(address.bundle(), address.path(), content)
        };
        match self.commit.change(client, change).await {
            Err(error) if creates && refusal(&error, 409).is_some() => {
                let or_force = if may_be_repeat(client) { "" } else { ", or --force" };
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
    /// Start the document if it does not exist
    #[arg(long, conflicts_with = "old")]
    create: bool,
    #[command(flatten)]
    precondition: Precondition,
    #[command(flatten)]
    commit: CommitOptions,
}

impl Run for Edit {
    async fn run(self, client: &Client) -> anyhow::Result<()> {
        let Self { address, old, new, append, content, section, create, precondition, commit } =
            self;
        let edit = api::Edit { old, new, section, content, append };
        let change = api::Change::edit(address.bundle(), address.path(), vec![edit]);
        commit
            .change(
                client,
                api::Change {
                    replaces: precondition.replaces,
                    create: create.then_some(true),
                    ..change
                },
            )
            .await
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
    commit: CommitOptions,
}

impl Run for Move {
    async fn run(self, client: &Client) -> anyhow::Result<()> {
        let Self { from, to, precondition, commit } = self;
        let change = api::Change::move_to(from.bundle(), from.path(), to.bundle(), to.path());
        commit.change(client, change.replacing(precondition.or_current(client, &from).await?)).await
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
    commit: CommitOptions,
}

impl Run for Delete {
    async fn run(self, client: &Client) -> anyhow::Result<()> {
        if self.whole_bundle {
            let done = client.delete_bundle(self.target.trim_end_matches('/')).await?;
            let revision = done.revision.as_deref().unwrap_or("-");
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
        let replaces = self.precondition.or_current(client, &address).await?;
        self.commit
            .change(
                client,
                api::Change::delete(address.bundle(), address.path()).replacing(replaces),
            )
            .await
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
    commit: CommitOptions,
}

impl Run for Transact {
    async fn run(self, client: &Client) -> anyhow::Result<()> {
        let input = read_input(self.file.as_deref())?;
        let transaction = api::parse(input.as_bytes())
            .context(r#"the transaction must be a JSON object such as {"changes":[…]}"#)?;
        self.commit.transact(client, transaction).await
    }
}
