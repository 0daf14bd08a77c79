//! Options and arguments that several commands share.

use anyhow::Context;
use commonplace_client::{Answer, Client};
use commonplace_types::Address;

use crate::terminal::{note, print_line};

/// Which revision to read.
#[derive(clap::Args)]
pub(super) struct At {
    /// Read this past revision in place of the newest
    #[arg(long, value_name = "REVISION")]
    at: Option<String>,
}

impl At {
    pub(super) async fn revision(&self, client: &Client) -> anyhow::Result<Option<String>> {
        full_revision(client, self.at.as_deref()).await
    }
}

/// All of a revision that the user may have given by its first digits.
pub(super) async fn full_revision(
    client: &Client,
    text: Option<&str>,
) -> anyhow::Result<Option<String>> {
    let Some(text) = text else { return Ok(None) };
    Ok(Some(client.full_revision(text).await?))
}

/// Whether to show an answer as text or as it came.
#[derive(Clone, Copy, Default, clap::Args)]
pub(super) struct Format {
    /// Print the server's JSON
    #[arg(long)]
    pub(super) json: bool,
}

impl Format {
    /// Prints the answer, as `render` has it unless JSON was asked for, and hands it back.
    pub(super) fn print<T>(
        self,
        answer: Answer<T>,
        render: impl FnOnce(&T) -> String,
    ) -> anyhow::Result<T> {
        note_redacted(&answer);
        let text = if self.json {
            String::from_utf8_lossy(&answer.body)
        } else {
            render(&answer.value).into()
        };
        if !text.is_empty() {
            print_line(&text)?;
        }
        Ok(answer.value)
    }
}

/// Tells the user if an answer from the past lacks some documents.
pub(super) fn note_redacted<T>(answer: &Answer<T>) {
    if let count @ 1.. = answer.redacted {
        note(format_args!("note: documents left out because they were redacted: {count}"));
    }
}

/// Reads `bundle/path.md`.
pub(super) fn parse_address(text: &str) -> anyhow::Result<Address> {
    let (bundle, path) = text
        .split_once('/')
        .context("expected BUNDLE/PATH.md or the like, as `commonplace list` shows")?;
    Ok(Address::new(bundle, path)?)
}

/// Reads a bundle's name.
pub(super) fn parse_bundle(name: &str) -> anyhow::Result<String> {
    Address::check_bundle(name)?;
    Ok(name.to_owned())
}
