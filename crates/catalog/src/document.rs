//! One version of one document, compiled.

use commonplace_markdown::Compiled;
use commonplace_types::{Address, DocumentHash};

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

    /// The document whose text has this `hash`, and was `compiled` under the file name of `address`.
    pub fn assemble(address: Address, hash: DocumentHash, compiled: Compiled) -> Self {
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
    pub fn heap_bytes(&self) -> usize {
        let counters = 2 * size_of::<[usize; 2]>();
        size_of::<Self>() + counters + self.address.as_str().len() + self.compiled.heap_bytes()
    }
}
