//! One version of one document, compiled.

use std::fmt;
use std::str::FromStr;

use commonplace_markdown::Compiled;
use sha2::{Digest, Sha256};

use crate::address::Address;

/// The SHA-256 of a document's bytes. Written as lowercase hex.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DocumentHash([u8; 32]);

/// Text that is not a [`DocumentHash`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a document hash is 64 hex digits")]
pub struct InvalidHash;

impl DocumentHash {
    /// Hashes a document's bytes.
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// The hash as raw bytes.
    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }
}

impl From<[u8; 32]> for DocumentHash {
    fn from(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }
}

impl FromStr for DocumentHash {
    type Err = InvalidHash;

    fn from_str(text: &str) -> Result<Self, InvalidHash> {
        let mut bytes = [0; 32];
        hex::decode_to_slice(text, &mut bytes).map_err(|_| InvalidHash)?;
        Ok(Self(bytes))
    }
}

impl fmt::Display for DocumentHash {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&hex::encode(self.0))
    }
}

impl fmt::Debug for DocumentHash {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// What a document is to its tenant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    Concept,
    /// It can be read and found, but has no row. Nothing about concepts may depend on these.
    Navigation,
}

/// A document without its text.
#[derive(Debug, PartialEq, Eq)]
pub struct Document {
    address: Address,
    hash: DocumentHash,
    role: Role,
    compiled: Compiled,
}

impl Document {
    /// Does all the work that needs the text, and none that needs other documents.
    pub fn compile(address: Address, hash: DocumentHash, text: &str) -> Self {
        let compiled = Compiled::new(address.file_name(), text);
        Self::assemble(address, hash, compiled)
    }

    /// The same document elsewhere. Its title may be the old file name, so it may be stored only if
    /// the two addresses differ just in Unicode normal form.
    pub fn relocated(&self, address: Address) -> Self {
        Self::assemble(address, self.hash, self.compiled.clone())
    }

    fn assemble(address: Address, hash: DocumentHash, compiled: Compiled) -> Self {
        let is_navigation = compiled.is_navigation(address.file_name());
        let role = if is_navigation { Role::Navigation } else { Role::Concept };
        Self { address, hash, role, compiled }
    }

    /// Where it lives.
    pub fn address(&self) -> &Address {
        &self.address
    }

    /// The hash of its source.
    pub fn hash(&self) -> DocumentHash {
        self.hash
    }

    /// The length of its source.
    pub fn bytes(&self) -> u64 {
        (self.compiled.body_start() + self.compiled.body_bytes()) as u64
    }

    /// Its fields, sections and links.
    pub fn compiled(&self) -> &Compiled {
        &self.compiled
    }

    /// False for a navigation file.
    pub fn is_concept(&self) -> bool {
        self.role == Role::Concept
    }

    pub(crate) fn role(&self) -> Role {
        self.role
    }

    /// The bytes that it takes behind an `Arc`.
    pub(crate) fn heap_bytes(&self) -> usize {
        let counters = 2 * size_of::<[usize; 2]>();
        size_of::<Self>() + counters + self.address.as_str().len() + self.compiled.heap_bytes()
    }
}
