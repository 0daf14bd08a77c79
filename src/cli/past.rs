//! Bringing the past back, or erasing it: `revert`, `restore` and `redact`.

use anyhow::{Context, bail};
use commonplace_client::{Client, api};
use commonplace_types::Address;

use super::{
    changes::{CommitOptions, print_transacted},
    doubt::{may_be_repeat, needs_precondition, with_repeat_advice},
    history::head,
    options::{Format, full_revision, parse_address},
    receipt::revision_line,
    run::Run,
};
use crate::{confirmation::Confirmation, terminal::note, text::read_input};

/// Undo one revision, and keep what was changed after it
///
/// If a later change overlaps, nothing is undone.
#[derive(clap::Args)]
pub(crate) struct Revert {
    /// The revision to undo, from `history`; its first digits are enough
    revision: String,
    /// Undo only its change to this document
    #[arg(value_name = "BUNDLE/PATH", value_parser = parse_address)]
    address: Option<Address>,
    /// Go ahead only if this is still the newest revision
    #[arg(long, value_name = "REVISION")]
    expected_revision: Option<String>,
    #[command(flatten)]
    commit: CommitOptions,
}

impl Run for Revert {
    async fn run(self, client: &Client) -> anyhow::Result<()> {
        let (bundle, path) = self.address.map(|it| (it.bundle().into(), it.path().into())).unzip();
        let input = api::Reversion {
            revision: client.full_revision(&self.revision).await?,
            bundle,
            path,
            expected_revision: full_revision(client, self.expected_revision.as_deref()).await?,
            message: self.commit.message,
            ..Default::default()
        };
        if print_transacted(self.commit.format, client.revert(&input).await?)?.is_empty() {
            note("Nothing changed: that revision is already undone.");
        }
        Ok(())
    }
}

/// Publish an older revision's documents as a new revision
#[derive(clap::Args)]
pub(crate) struct Restore {
    /// The revision to go back to, from `history`
    revision: String,
    /// Go ahead only if this is still the newest revision
    #[arg(long, value_name = "REVISION")]
    expected_revision: Option<String>,
    #[command(flatten)]
    commit: CommitOptions,
}

impl Run for Restore {
    async fn run(self, client: &Client) -> anyhow::Result<()> {
        let expected = match full_revision(client, self.expected_revision.as_deref()).await? {
            Some(revision) => revision,
            None if may_be_repeat(client) => bail!(needs_precondition("--expected-revision")),
            None => head(client).await?.context("this tenant has no revision to restore")?,
        };
        let precondition = Some(format!("--expected-revision {expected}"));
        let CommitOptions { message, format } = self.commit;
        let input = api::Restoration {
            revision: client.full_revision(&self.revision).await?,
            expected_revision: expected,
            message,
            ..Default::default()
        };
        let answer = client
            .restore(&input)
            .await
            .map_err(|error| with_repeat_advice(error.into(), precondition))?;
        format.print(answer, revision_line).map(drop)
    }
}

/// Erase past versions of a document for good
///
/// First change or delete the document: text that is current cannot be erased. Needs an admin token.
#[derive(clap::Args)]
pub(crate) struct Redact {
    /// The document
    #[arg(value_name = "BUNDLE/PATH.md", value_parser = parse_address)]
    #[arg(required_unless_present = "containing")]
    address: Option<Address>,
    /// Erase only the version with this hash [default: all past versions]
    #[arg(long)]
    hash: Option<String>,
    /// Erase every past version, of any document, that holds the text read from stdin
    #[arg(long, conflicts_with_all = ["address", "hash"])]
    containing: bool,
    #[command(flatten)]
    confirmation: Confirmation,
    #[command(flatten)]
    format: Format,
}

impl Run for Redact {
    async fn run(self, client: &Client) -> anyhow::Result<()> {
        let Self { address, hash, confirmation, format, .. } = self;
        let redaction = if let Some(address) = address {
            let versions = if hash.is_some() { "one version" } else { "all past versions" };
            confirmation.ask(&format!("erase {versions} of {address}"))?;
            let (bundle, path) = (Some(address.bundle().into()), Some(address.path().into()));
            api::Redaction { bundle, path, hash, ..Default::default() }
        } else {
            // What a shell or an editor puts around the text may not be around it in a document.
            let input = read_input(None)?;
            let text = input.trim_start_matches('\u{feff}').trim();
            let length = text.chars().count();
            let action = format!("erase every past version that holds those {length} characters");
            confirmation.ask_on_terminal(&action)?;
            api::Redaction { containing: Some(text.into()), ..Default::default() }
        };
        format.print(client.redact(&redaction).await?, render).map(drop)
    }
}

fn render(done: &api::Redacted) -> String {
    let erased = done.hashes.iter().map(|hash| format!("erased {hash}\n"));
    let kept = done.kept.iter().map(|api::Version { bundle, path, hash }| {
        let hash = hash.as_deref().unwrap_or("-");
        format!("kept {hash}, which is also a version of {bundle}/{path}\n")
    });
    let messages = done.in_messages.iter().map(|revision| {
        format!("kept in the message of revision {revision}, until `tenant prune` drops that\n")
    });
    [revision_line(&done.receipt)].into_iter().chain(erased).chain(kept).chain(messages).collect()
}
