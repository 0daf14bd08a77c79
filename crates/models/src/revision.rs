//! The ids of revisions.

use std::fmt;

use commonplace_runtime::{Error, Result};

const HASH_BYTES: usize = 26;

/// Names one state of one tenant's log: a hash chained to the parent's, then the counter.
///
/// Logs begin at a random origin, so equal ids mean equal histories, even across a restore of the
/// database or a tenant that was deleted and made again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct RevisionId(#[serde(with = "hex")] [u8; 32]);

impl RevisionId {
    /// The head of a tenant that does not exist.
    pub const ABSENT: Self = Self([0; 32]);

    /// The head of a new tenant, before its first commit.
    pub fn origin() -> Self {
        Self::new(rand::random(), 0)
    }

    /// The id of revision number `seq`, whose parent and content hash to `hash`.
    pub fn new(hash: [u8; 32], seq: i64) -> Self {
        let mut id = hash;
        id[HASH_BYTES..].copy_from_slice(&seq.to_be_bytes()[2..]);
        Self(id)
    }

    /// Reads the request field `field`.
    pub fn parse(field: &str, text: &str) -> Result<Self> {
        let mut id = [0; 32];
        hex::decode_to_slice(text, &mut id)
            .map_err(|_| Error::invalid(format!("{field} must be a revision: 64 hex digits")))?;
        Ok(Self(id))
    }

    /// How many commits led here.
    pub fn seq(self) -> i64 {
        self.0[HASH_BYTES..].iter().fold(0, |seq, &byte| seq << 8 | i64::from(byte))
    }

    /// The stored form.
    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }
}

impl From<[u8; 32]> for RevisionId {
    fn from(id: [u8; 32]) -> Self {
        Self(id)
    }
}

/// What callers see: 64 hex digits, or nothing before the first commit.
impl fmt::Display for RevisionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut digits = [0; 64];
        if self.seq() == 0 || hex::encode_to_slice(self.0, &mut digits).is_err() {
            return Ok(());
        }
        f.write_str(str::from_utf8(&digits).map_err(|_| fmt::Error)?)
    }
}
