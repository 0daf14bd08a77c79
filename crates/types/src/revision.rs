//! The ids of revisions.

use std::fmt;

use crate::{Error, Result};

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
            .map_err(|_| Error::invalid_field(field, "must be a revision: 64 hex digits"))?;
        Ok(Self(id))
    }

    /// How many commits led here.
    pub fn seq(self) -> i64 {
        self.0[HASH_BYTES..].iter().fold(0, |seq, &byte| seq << 8 | i64::from(byte))
    }

    /// Itself, unless it is the head of a tenant without commits, which callers are never shown.
    pub fn committed(self) -> Option<Self> {
        (self.seq() > 0).then_some(self)
    }

    /// The stored form.
    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }
}

/// The first hex digits of a revision's id, or all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RevisionPrefix {
    /// The lowest id that starts with it.
    pub lowest: RevisionId,
    /// The highest id that starts with it.
    pub highest: RevisionId,
}

impl RevisionPrefix {
    /// Reads the request field `field`.
    pub fn parse(field: &str, text: &str) -> Result<Self> {
        let complete = |digit: &str| {
            let padding = 64_usize.checked_sub(text.len()).filter(|_| text.len() >= 4)?;
            RevisionId::parse(field, &[text, &digit.repeat(padding)].concat()).ok()
        };
        let range = complete("0").zip(complete("f"));
        range.map(|(lowest, highest)| Self { lowest, highest }).ok_or_else(|| {
            Error::invalid_field(field, "must be a revision, or at least its first 4 hex digits")
        })
    }

    /// Whether `text` is the start of an id, but not a whole one.
    pub fn is_short(text: &str) -> bool {
        Self::parse("", text).is_ok_and(|prefix| prefix.lowest != prefix.highest)
    }
}

impl From<[u8; 32]> for RevisionId {
    fn from(id: [u8; 32]) -> Self {
        Self(id)
    }
}

impl fmt::Display for RevisionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Every answer names its revision, so this avoids the allocation of `hex::encode`.
        let mut digits = [0; 64];
        hex::encode_to_slice(self.0, &mut digits).map_err(|_| fmt::Error)?;
        f.write_str(str::from_utf8(&digits).map_err(|_| fmt::Error)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_keeps_its_counter_through_its_text() {
        for seq in [1, 255, 256, (1 << 48) - 1] {
            let id = RevisionId::new([0xab; 32], seq);
            let read = RevisionId::parse("at", &id.to_string().to_uppercase()).unwrap();
            assert_eq!((read, read.seq(), read.committed()), (id, seq, Some(id)));
        }
        assert_eq!(RevisionId::new([0xab; 32], 0).committed(), None);
    }

    #[test]
    fn a_malformed_id_is_refused_in_the_name_of_its_field() {
        for text in ["", "ab", &"g".repeat(64), &"a".repeat(66)] {
            assert_eq!(RevisionId::parse("since", text).unwrap_err().field(), Some("since"));
        }
    }
}
