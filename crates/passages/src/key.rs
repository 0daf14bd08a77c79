//! The names under which vectors are stored.

use crate::passage::FORMAT;

/// Stands for everything that decides a passage's vector besides its text. Vectors of two ids are
/// never compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ModelId(pub i64);

impl ModelId {
    /// The id of the model that `parts` describe, such as its weights and its tokenizer.
    pub fn of(parts: &[&[u8]]) -> Self {
        let mut hasher = blake3::Hasher::new();
        hasher.update(&FORMAT.to_le_bytes());
        for part in parts {
            hasher.update(blake3::hash(part).as_bytes());
        }
        let mut bytes = [0; 8];
        hasher.finalize_xof().fill(&mut bytes);
        Self(i64::from_le_bytes(bytes))
    }
}

/// A hash of a passage's text, its tenant and a model. No two tenants or models share a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PassageKey(pub [u8; 16]);

impl PassageKey {
    /// The key of the passage with this `text`.
    pub fn of(model: ModelId, tenant: &str, text: &str) -> Self {
        let mut hasher = blake3::Hasher::new();
        // No tenant's name holds a slash.
        for part in [&model.0.to_le_bytes(), tenant.as_bytes(), b"/", text.as_bytes()] {
            hasher.update(part);
        }
        let mut key = [0; 16];
        hasher.finalize_xof().fill(&mut key);
        Self(key)
    }
}
