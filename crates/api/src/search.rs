//! Search, for concepts and for passages.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    filter::Filter,
    input::{or_default, whole_number},
    retrieval::Mode,
};

/// A query for concepts.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct SearchInput {
    /// Up to 8 KiB. Without it, a `filter` or a `bundle` lists its concepts, newest first.
    #[serde(default, deserialize_with = "or_default")]
    #[schema(value_type = Option<String>)]
    pub q: String,
    /// How many direct hits; 8 by default, and 20 for a list.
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
    /// Gives the TSV the columns `updated` and `author`, before `pos`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dates: Option<bool>,
    /// For a list: how many concepts to skip.
    #[serde(default, deserialize_with = "whole_number", skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 0, maximum = 1_000_000)]
    pub offset: Option<i64>,
}

/// What a search found.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Hits {
    /// The direct hits, best first, then the concepts that they link to.
    pub hits: Vec<Hit>,
    /// For a list: how many concepts it has, on all pages.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total: Option<u32>,
}

/// A concept or navigation file that a search found.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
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
    /// The ids of the concepts that have taken its place. Absent if there is none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub superseded_by: Vec<String>,
    /// When the document was last changed. Absent if that revision was pruned and is not known.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(format = DateTime)]
    pub updated: Option<String>,
    /// Who changed it then.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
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
#[serde(rename_all = "camelCase")]
pub struct Passage {
    pub id: String,
    pub section: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    pub start: u32,
    pub end: u32,
    pub total: u32,
    pub text: String,
    /// The ids of the concepts that have taken its place. Absent if there is none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub superseded_by: Vec<String>,
    /// When the document was last changed. Absent if that revision was pruned and is not known.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(format = DateTime)]
    pub updated: Option<String>,
    /// Who changed it then.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
}

impl Passage {
    /// `start`, `end` and `total`, unless it is frontmatter, or the whole body but for its last line break.
    pub fn partial_range(&self) -> Option<(u32, u32, u32)> {
        let is_whole = self.start == 0 && (self.end == 0 || self.end + 1 >= self.total);
        (!is_whole).then_some((self.start, self.end, self.total))
    }

    /// Its id and section, followed by what says how far to trust it: its status, its date and its author.
    pub fn heading(&self) -> String {
        let status = match &self.superseded_by[..] {
            [] => self.status.clone(),
            successors => Some(format!("superseded by {}", successors.join(", "))),
        };
        let stamp = self.updated.as_deref().zip(self.author.as_deref());
        // Milliseconds cost a model tokens, and tell it nothing.
        let stamp = stamp.map(|(time, author)| format!("{time:.19}Z by {author}"));
        let notes: Vec<_> = status.into_iter().chain(stamp).collect();
        let notes =
            if notes.is_empty() { String::new() } else { format!(" ({})", notes.join("; ")) };
        format!("{} #{}{notes}", self.id, self.section)
    }
}
