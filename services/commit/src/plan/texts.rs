//! The texts that a draft has at hand.

use std::sync::Arc;

use commonplace_catalog::Document;
use commonplace_markdown::Recompiler;
use commonplace_types::{Address, DocumentHash};
use foldhash::HashMap;

/// A shorter text is compiled whole after each edit.
const MIN_RECOMPILED_BYTES: usize = 32 << 10;
/// Each holds all that the parser found in its document.
const MAX_RECOMPILERS: usize = 4;

/// A compiled document with its text.
#[derive(Clone)]
pub(super) struct CompiledText {
    pub(super) document: Arc<Document>,
    pub(super) text: Arc<str>,
}

impl CompiledText {
    pub(super) fn compile(address: Address, text: String) -> Self {
        let document = Document::compile(address, DocumentHash::of(text.as_bytes()), &text);
        Self { document: Arc::new(document), text: text.into() }
    }
}

/// Every text that was fetched or written, so that a run of edits needs one fetch and one parse.
#[derive(Default)]
pub(crate) struct Texts {
    by_hash: HashMap<DocumentHash, Arc<str>>,
    bytes: usize,
    recompilers: HashMap<Address, Recompiler>,
}

impl Texts {
    pub(super) fn get(&self, hash: DocumentHash) -> Option<Arc<str>> {
        self.by_hash.get(&hash).cloned()
    }

    pub(super) fn lacks(&self, hash: &DocumentHash) -> bool {
        !self.by_hash.contains_key(hash)
    }

    pub(crate) fn add(&mut self, hash: DocumentHash, text: Arc<str>) {
        self.by_hash.entry(hash).or_insert_with(|| {
            self.bytes += text.len();
            text
        });
    }

    /// The length of them all.
    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Compiles the `text` that an edit left at `address`.
    pub(super) fn compile_edited(&mut self, address: &Address, text: String) -> CompiledText {
        let has_room =
            self.recompilers.len() < MAX_RECOMPILERS || self.recompilers.contains_key(address);
        if text.len() < MIN_RECOMPILED_BYTES || !has_room {
            return CompiledText::compile(address.clone(), text);
        }
        let (recompiler, text) =
            (self.recompilers.entry(address.clone()).or_default(), text.into());
        let (hash, compiled) = recompiler.compile(address.file_name(), &text);
        CompiledText {
            document: Arc::new(Document::assemble(address.clone(), hash, compiled)),
            text,
        }
    }
}
