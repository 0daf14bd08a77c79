//! What the server has to compare a folder with.

use std::collections::HashMap;

use commonplace_client::{Client, api};
use commonplace_types::{Address, DocumentHash, nfc};

/// The hash of each of a set of documents.
#[derive(Default)]
pub(super) struct Base {
    pub(super) hashes: HashMap<Address, DocumentHash>,
    /// The addresses that are not ASCII, by their composed form.
    spellings: HashMap<String, Address>,
}

impl Base {
    /// Each file as this source last imported it.
    pub(super) async fn of_source(client: &Client, source: &str) -> anyhow::Result<Self> {
        let mut imported =
            client.imported(&api::ImportedQuery { source: Some(source.into()) }).await?.value;
        let mut base = Self::default();
        while let Some(api::Version { bundle, path, hash }) = imported.next().await? {
            base.insert(&bundle, &path, &hash.unwrap_or_default())?;
        }
        Ok(base)
    }

    /// Every document of the tenant, wherever it came from.
    pub(super) async fn of_tenant(client: &Client) -> anyhow::Result<Self> {
        let mut base = Self::default();
        for document in client.documents(None).await?.value {
            base.insert(&document.bundle, &document.path, &document.hash)?;
        }
        Ok(base)
    }

    fn insert(&mut self, bundle: &str, path: &str, hash: &str) -> anyhow::Result<()> {
        let address = Address::new(bundle, path)?;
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
