//! How a search finds its answer, and what the answer says about that.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// By words alone, or by words and meaning together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Words,
    Hybrid,
}

impl Mode {
    /// Its name in JSON and in headers.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Words => "words",
            Self::Hybrid => "hybrid",
        }
    }
}

impl FromStr for Mode {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let named = [Self::Words, Self::Hybrid].into_iter().find(|mode| mode.as_str() == name);
        named.ok_or("expected words or hybrid")
    }
}

/// How an answer was found, and how far to trust it. Over HTTP, each field is a header.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Retrieval {
    /// The mode that was used.
    pub mode: Mode,
    /// It is by words only because the embed service was away, slow or overloaded.
    pub degraded: bool,
    /// How many of the tenant's passages have no vector yet, and so are found only by words.
    pub pending_passages: u32,
    /// Nothing matches well, so the answer holds little or nothing.
    pub weak: bool,
}

impl Retrieval {
    /// The header with [`Self::mode`].
    pub const MODE: &str = "x-search-mode";
    /// The header that is `true` if [`Self::degraded`], and absent otherwise.
    pub const DEGRADED: &str = "x-search-degraded";
    /// The header with [`Self::pending_passages`], which only a hybrid answer has.
    pub const PENDING_PASSAGES: &str = "x-pending-passages";
    /// The header that is `true` if [`Self::weak`], and absent otherwise.
    pub const WEAK: &str = "x-weak-match";

    /// What a reader should be told about an answer, which may be empty.
    pub fn notes(self, is_empty: bool) -> Vec<String> {
        let mut notes = Vec::new();
        if self.weak && !is_empty {
            notes.push(
                "nothing matches well: this is only the nearest, and may be unrelated".into(),
            );
        }
        if self.degraded {
            notes
                .push("search by meaning is unavailable just now, so this is by words only".into());
        }
        if let count @ 1.. = self.pending_passages {
            notes.push(format!(
                "passages that are found only by their words until they are embedded: {count}"
            ));
        }
        notes
    }
}
