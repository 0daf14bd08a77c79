//! What narrows a search, a question or a grep.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Narrows a search before the best hits are chosen. A concept must pass every part.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Filter {
    pub kind: Option<String>,
    /// A concept must have all of these.
    pub tags: Option<Vec<String>>,
    pub status: Option<String>,
    /// A prefix of the path.
    pub path: Option<String>,
    /// Up to 32 keys of frontmatter, each with the value that it must have, alone or in a list, in any letter case.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fields: Option<BTreeMap<String, FieldValue>>,
    /// Last changed at this time or later: a time, a date, or a span back from now such as `7d`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<String>,
    /// Last changed at this time or earlier.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<String>,
    /// Last changed by the token, or through the client, with this name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
}

/// A value of frontmatter. It is compared as text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected a string, a number, true or false")]
pub enum FieldValue {
    Text(String),
    #[schema(value_type = f64)]
    Number(serde_json::Number),
    Flag(bool),
}

impl From<&str> for FieldValue {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl fmt::Display for FieldValue {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => text.fmt(formatter),
            Self::Number(number) => number.fmt(formatter),
            Self::Flag(flag) => flag.fmt(formatter),
        }
    }
}
