//! What a revision's id is a hash of. This is part of the storage format.

use commonplace_types::{Address, DocumentHash, RevisionId};
use jiff::Timestamp;

/// What a revision does to one document. A hash is `None` where the document does not exist.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DocumentChange {
    pub address: Address,
    pub before: Option<DocumentHash>,
    pub after: Option<DocumentHash>,
    /// Where it was moved from. This is no part of the revision's id.
    pub origin: Option<Address>,
}

impl DocumentChange {
    /// Whether the document changes. It does not in the entry that lists a redaction in its history.
    pub fn is_real(&self) -> bool {
        self.before != self.after
    }
}

/// The id of the revision that follows `parent`. `changes` are in the byte order of their addresses.
pub fn revision_id(
    parent: RevisionId,
    created: Timestamp,
    author: &str,
    message: Option<&str>,
    changes: &[DocumentChange],
) -> RevisionId {
    let mut hasher = blake3::Hasher::new();
    hasher.update(parent.as_bytes()).update(&created.as_microsecond().to_be_bytes());
    // Each field follows its length, so that no two lists of fields give the same bytes.
    let mut field = |bytes: &[u8]| {
        hasher.update(&(bytes.len() as u32).to_be_bytes()).update(bytes);
    };
    field(author.as_bytes());
    field(message.unwrap_or_default().as_bytes());
    for change in changes {
        field(change.address.as_str().as_bytes());
        for hash in [change.before, change.after] {
            field(hash.as_ref().map_or(&[], |hash| hash.as_bytes()));
        }
    }
    RevisionId::new(hasher.finalize().into(), parent.seq() + 1)
}
