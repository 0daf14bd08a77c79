//! The lines that match a pattern.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{filter::Filter, input::whole_number};

/// A pattern to look for in every line of every document, frontmatter included.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct GrepInput {
    /// One line, of up to 1 KiB.
    #[schema(min_length = 1)]
    pub pattern: String,
    /// The pattern is a regular expression, in the syntax of ripgrep, and not exact text.
    pub regex: Option<bool>,
    pub ignore_case: Option<bool>,
    pub bundle: Option<String>,
    pub filter: Option<Filter>,
    /// How many lines; 100 by default.
    #[serde(default, deserialize_with = "whole_number")]
    #[schema(minimum = 1, maximum = 1000)]
    pub limit: Option<i64>,
    /// The `next` of the page before.
    pub after: Option<String>,
}

/// A page of matching lines. One that ran out of time is short or empty, and has a `next`.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Matches {
    /// By bundle, path and line.
    pub matches: Vec<MatchingLine>,
    /// Absent on the last page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

/// A line that matches.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct MatchingLine {
    pub id: String,
    pub bundle: String,
    pub path: String,
    /// Counted from 1 in the whole document.
    pub line: u32,
    /// Without its line break.
    pub text: String,
    /// The line is longer than 500 bytes, and `text` is the part around its first match.
    pub cut: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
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
