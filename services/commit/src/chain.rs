//! What a revision's id is a hash of.

use commonplace_catalog::DocumentHash;
use commonplace_models::RevisionId;
use jiff::Timestamp;

/// Hashes one entry of the log onto its parent. This is part of the storage format.
pub(crate) struct RevisionHasher {
    hasher: blake3::Hasher,
    seq: i64,
}

impl RevisionHasher {
    pub(crate) fn new(
        parent: RevisionId,
        created: Timestamp,
        author: &str,
        message: Option<&str>,
    ) -> Self {
        let mut hasher = Self { hasher: blake3::Hasher::new(), seq: parent.seq() + 1 };
        hasher.hasher.update(parent.as_bytes()).update(&created.as_microsecond().to_be_bytes());
        hasher.field(author.as_bytes());
        hasher.field(message.unwrap_or_default().as_bytes());
        hasher
    }

    /// Adds a change. They come in the byte order of their addresses.
    pub(crate) fn change(
        &mut self,
        address: &str,
        before: Option<DocumentHash>,
        after: Option<DocumentHash>,
    ) {
        self.field(address.as_bytes());
        for hash in [before, after] {
            self.field(hash.as_ref().map_or(&[], |hash| hash.as_bytes()));
        }
    }

    pub(crate) fn id(&self) -> RevisionId {
        RevisionId::new(self.hasher.finalize().into(), self.seq)
    }

    fn field(&mut self, bytes: &[u8]) {
        self.hasher.update(&(bytes.len() as u32).to_be_bytes()).update(bytes);
    }
}
