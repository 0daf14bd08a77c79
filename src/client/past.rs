//! Bringing the past back, or erasing it: `restore` and `redact`.

use anyhow::Context;
use commonplace_catalog::Address;
use serde::Deserialize;
use serde_json::json;

use super::{
    Run,
    api::Api,
    changes::Commit,
    confirmation::Confirmation,
    history::head,
    options::{Format, parse_address},
    receipt::Receipt,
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
            None => head(api).await?.context("this tenant has no revision to restore")?,
        };
        let body = json!({ "revision": self.revision, "expectedRevision": expected });
        self.commit.post(api, "restore", body).await
    }
}

/// Erase past versions of a document for good
///
/// First change or delete the document: text that is current cannot be erased. Needs an admin token.
#[derive(clap::Args)]
pub(crate) struct Redact {
    /// The document
    #[arg(value_name = "BUNDLE/PATH.md", value_parser = parse_address)]
    address: Address,
    /// Erase only the version with this hash [default: all past versions]
    #[arg(long)]
    hash: Option<String>,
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
}

impl Run for Redact {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        let Self { address, hash, confirmation, format } = self;
        let versions = if hash.is_some() { "one version" } else { "all past versions" };
        confirmation.ask(&format!("erase {versions} of {address}"))?;
        let body = json!({ "bundle": address.bundle(), "path": address.path(), "hash": hash });
        let response = api.write(|| api.post("redact").json(&body)).await?;
        let render = |Redaction { receipt, hashes }: &Redaction| {
            hashes.iter().fold(receipt.render(), |text, hash| text + &format!("erased {hash}\n"))
        };
        format.print(response, render).await.map(drop)
    }
}
