//! Options and arguments that several commands share.

use anyhow::Context;
use commonplace_catalog::Address;
use reqwest::Response;
use serde::{Serialize, de::DeserializeOwned};

use super::{api, terminal::print_line};

/// Which revision to read; serialises as a query string.
#[derive(clap::Args, Serialize)]
pub(super) struct At {
    /// Read this past revision in place of the newest
    #[arg(long, value_name = "REVISION")]
    at: Option<String>,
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
    pub(super) async fn print<T: DeserializeOwned>(
        self,
        response: Response,
        render: impl FnOnce(&T) -> String,
    ) -> anyhow::Result<T> {
        let json = api::text(response).await?;
        let answer = api::parse(json.as_bytes())?;
        let text = if self.json { json } else { render(&answer) };
        if !text.is_empty() {
            print_line(&text)?;
        }
        Ok(answer)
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
