//! Remembering one fact.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{input::NoTenant, search::Passage};

/// Something to remember.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Fact {
    /// Markdown, up to 16 KiB.
    #[schema(min_length = 1)]
    pub text: String,
    /// The note's title and its folder.
    #[schema(max_length = 100)]
    pub topic: Option<String>,
    /// Up to 100 concepts that this fact replaces.
    pub supersedes: Option<Ids>,
    /// `memory` by default or, for a token that may not write there, the first of its bundles.
    pub bundle: Option<String>,
    pub message: Option<String>,
    #[doc(hidden)]
    #[serde(default, skip_serializing)]
    pub tenant: NoTenant,
}

impl Fact {
    /// A fact with no topic, which replaces nothing.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

/// Ids, or `bundle/path.md` addresses.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected an array of ids")]
pub enum Ids {
    List(Vec<String>),
    /// One id, or an array that a model wrote as a string.
    Text(String),
}

impl From<Ids> for Vec<String> {
    fn from(ids: Ids) -> Self {
        match ids {
            Ids::List(ids) => ids,
            Ids::Text(text) => serde_json::from_str(&text).unwrap_or_else(|_| vec![text]),
        }
    }
}

/// The note that holds a fact, and what else is known near it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Remembered {
    pub id: String,
    pub bundle: String,
    pub path: String,
    pub hash: String,
    pub revision: String,
    /// False if the fact was already known.
    pub created: bool,
    /// The ids of the concepts that the note replaces.
    pub superseded: Vec<String>,
    /// The nearest passages of up to three other current concepts. Null if search was unavailable.
    #[schema(required)]
    pub related: Option<Vec<Passage>>,
}
