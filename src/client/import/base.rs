//! What the server has to compare a folder with.

use std::collections::HashMap;

use commonplace_catalog::{Address, DocumentHash};
use commonplace_markdown::nfc;
use serde::Deserialize;

use crate::client::{
    api::{self, Api},
    lines::Lines,
};

/// The hash of each of a set of documents.
#[derive(Default)]
pub(super) struct Base {
    pub(super) hashes: HashMap<Address, DocumentHash>,
    /// The addresses that are not ASCII, by their composed form.
    spellings: HashMap<String, Address>,
}

#[derive(Deserialize)]
struct Listed {
    bundle: String,
    path: String,
    hash: String,
}

impl Base {
    /// Each file as this source last imported it.
    pub(super) async fn of_source(api: &Api, source: &str) -> anyhow::Result<Self> {
        let response = api.read(|| api.get("import").query(&[("source", source)])).await?;
        let (mut lines, mut base) = (Lines::new(response), Self::default());
        while let Some(line) = lines.next().await? {
            base.insert(api::parse(&line)?)?;
        }
        Ok(base)
    }

    /// Every document of the tenant, wherever it came from.
    pub(super) async fn of_tenant(api: &Api) -> anyhow::Result<Self> {
        let documents: Vec<Listed> = api::json(api.read(|| api.get("source")).await?).await?;
        let mut base = Self::default();
        documents.into_iter().try_for_each(|document| base.insert(document))?;
        Ok(base)
    }

    fn insert(&mut self, Listed { bundle, path, hash }: Listed) -> anyhow::Result<()> {
        let address = Address::new(&bundle, &path)?;
        if !address.as_str().is_ascii() {
            self.spellings.insert(nfc(address.as_str()).into(), address.clone());
        }
        self.hashes.insert(address, hash.parse()?);
        Ok(())
    }

    /// The entry for this address, or else for the same one in another Unicode normal form.
    pub(super) fn find(&self, address: &Address) -> Option<(&Address, &DocumentHash)> {
        let respelled = || self.hashes.get_key_value(self.spellings.get(&*nfc(address.as_str()))?);
        self.hashes.get_key_value(address).or_else(respelled)
    }
}
