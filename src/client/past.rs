//! Bringing the past back, or erasing it: `restore` and `redact`.

use anyhow::{Context, bail};
use commonplace_catalog::Address;
use serde::Deserialize;
use serde_json::json;

use super::{
    Run,
    api::Api,
    changes::Commit,
    confirmation::Confirmation,
    doubt::{needs_precondition, repeat_with},
    history::head,
    options::{Format, parse_address},
    receipt::Receipt,
    text::read_input,
};

/// Publish an older revision's documents as a new revision
#[derive(clap::Args)]
pub(crate) struct Restore {
    /// The revision to go back to, from `history`
    revision: String,
    /// Go ahead only if this is still the newest revision
    #[arg(long, value_name = "REVISION")]
    expected_revision: Option<String>,
    #[command(flatten)]
    commit: Commit,
}

impl Run for Restore {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        let expected = match self.expected_revision {
            Some(revision) => revision,
            None if api.may_be_repeat() => bail!(needs_precondition("--expected-revision")),
            None => head(api).await?.context("this tenant has no revision to restore")?,
        };
        let body = json!({ "revision": self.revision, "expectedRevision": expected });
        let outcome = self.commit.post(api, "restore", body).await;
        outcome.map_err(|error| repeat_with(error, "--expected-revision", &expected))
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

#[derive(Deserialize)]
struct Redaction {
    #[serde(flatten)]
    receipt: Receipt,
    hashes: Vec<String>,
    kept: Vec<Holder>,
    #[serde(rename = "inMessages")]
    in_messages: Vec<String>,
}

/// A document that kept a version from being erased.
#[derive(Deserialize)]
struct Holder {
    bundle: String,
    path: String,
    hash: String,
}

impl Run for Redact {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        let Self { address, hash, confirmation, format, .. } = self;
        let body = if let Some(address) = address {
            let versions = if hash.is_some() { "one version" } else { "all past versions" };
            confirmation.ask(&format!("erase {versions} of {address}"))?;
            json!({ "bundle": address.bundle(), "path": address.path(), "hash": hash })
        } else {
            // What a shell or an editor puts around the text may not be around it in a document.
            let input = read_input(None)?;
            let text = input.trim_start_matches('\u{feff}').trim();
            let length = text.chars().count();
            let deed = format!("erase every past version that holds those {length} characters");
            confirmation.ask_on_terminal(&deed)?;
            json!({ "containing": text })
        };
        let response = api.write(|| api.post("redact").json(&body)).await?;
        format.print(response, Redaction::render).await.map(drop)
    }
}

impl Redaction {
    fn render(&self) -> String {
        let erased = self.hashes.iter().map(|hash| format!("erased {hash}\n"));
        let kept = self.kept.iter().map(|Holder { bundle, path, hash }| {
            format!("kept {hash}, which is also a version of {bundle}/{path}\n")
        });
        let messages = self.in_messages.iter().map(|revision| {
            format!("kept in the message of revision {revision}, until `tenant prune` drops that\n")
        });
        [self.receipt.render()].into_iter().chain(erased).chain(kept).chain(messages).collect()
    }
}
