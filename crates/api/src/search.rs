//! Search, for concepts and for passages.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{input::whole_number, retrieval::Mode};

/// Narrows a search before the best hits are chosen.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Filter {
    pub kind: Option<String>,
    /// A concept must have all of these.
    pub tags: Option<Vec<String>>,
    pub status: Option<String>,
    /// A prefix of the path.
    pub path: Option<String>,
}

/// A query for concepts.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct SearchInput {
    /// Up to 8 KiB.
    #[schema(min_length = 1)]
    pub q: String,
    /// How many direct hits; 8 by default.
    #[serde(default, deserialize_with = "whole_number")]
    #[schema(minimum = 1, maximum = 1000)]
    pub k: Option<i64>,
    /// Add the concepts that the hits link to; on by default.
    pub expand: Option<bool>,
    pub bundle: Option<String>,
    pub filter: Option<Filter>,
    /// `words` by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
}

/// What a search found.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Hits {
    /// The direct hits, best first, then the concepts that they link to.
    pub hits: Vec<Hit>,
}

/// A concept or navigation file that a search found.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Hit {
    pub id: String,
    pub bundle: String,
    pub path: String,
    /// From 0 to 1. It is 1 if the query is the id or the title, and 0 if the hit is only `linked`.
    pub score: f32,
    /// It is here because a direct hit links to it.
    pub linked: bool,
    /// The `offset` at which a `get` with `limit` 2000 shows the most of the query's words, or in hybrid
    /// mode the best passage.
    pub pos: Option<u32>,
    pub title: String,
    pub kind: Option<String>,
    pub status: Option<String>,
    pub grain: Option<String>,
    pub summary: Option<String>,
    /// The ids that it links to.
    pub links: Vec<String>,
}

/// A question, and how much text may answer it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct ContextInput {
    /// Up to 8 KiB.
    #[schema(min_length = 1)]
    pub q: String,
    /// Characters of text in all; 4,000 by default.
    #[serde(default, deserialize_with = "whole_number")]
    #[schema(minimum = 100, maximum = 200_000)]
    pub budget: Option<i64>,
    pub bundle: Option<String>,
    pub filter: Option<Filter>,
    /// `hybrid` by default, but `words` with `at`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
}

/// The passages that best answer a question.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Context {
    pub snapshot: String,
    /// Best first.
    pub passages: Vec<Passage>,
}

/// A run of Markdown blocks. `start` and `end` are offsets in the body, whose length is `total`.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Passage {
    pub id: String,
    pub section: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    pub start: u32,
    pub end: u32,
    pub total: u32,
    pub text: String,
}
