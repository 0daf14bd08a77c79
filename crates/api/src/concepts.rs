//! Compiled knowledge: the manifest, the snapshot, and concepts by id.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::input::whole_number;

/// Something for each id of a request that has it, in the order of the request.
pub type ById<T> = IndexMap<String, T, foldhash::fast::RandomState>;

/// The query of a route that can read the past.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct At {
    /// Read this revision in place of the head.
    pub at: Option<String>,
}

/// Which part of the manifest to read.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ManifestQuery {
    /// Keep only this bundle's rows.
    pub bundle: Option<String>,
    /// Give only what differs from this revision's manifest.
    pub since: Option<String>,
    /// Read this revision in place of the head.
    pub at: Option<String>,
}

/// A digest of a tenant's knowledge.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Snapshot {
    /// Changes whenever the manifest or a body does.
    pub snapshot: String,
    pub concepts: u32,
    /// Null until the tenant's first commit.
    #[schema(required)]
    pub revision: Option<String>,
}

/// Offsets count Unicode scalar values, and clamp when out of range.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct GetInput {
    /// Ids, or `bundle/path.md` addresses.
    #[schema(max_items = 1000)]
    pub ids: Vec<String>,
    /// Read this section, with its subsections, in place of the body.
    pub section: Option<String>,
    // `i128` has no format in OpenAPI, so the document allows any integer, as the route does.
    #[serde(default, deserialize_with = "whole_number")]
    #[schema(value_type = Option<i128>)]
    pub offset: Option<i64>,
    #[serde(default, deserialize_with = "whole_number")]
    #[schema(value_type = Option<i128>)]
    pub limit: Option<i64>,
    /// Centre the slice on this text, found ignoring case; `limit` is then the window.
    pub find: Option<String>,
}

/// A part of a body or section.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Slice {
    pub text: String,
    pub start: u32,
    pub end: u32,
    /// The length of the whole body or section.
    pub total: u32,
    /// With `find`: where the first 20 matches start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matches: Option<Vec<u32>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub match_count: Option<u32>,
    /// The ids of the concepts that have taken its place. Absent if there is none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub superseded_by: Vec<String>,
}

/// The concepts to outline.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct OutlineInput {
    /// Ids, or `bundle/path.md` addresses.
    #[schema(max_items = 1000)]
    pub ids: Vec<String>,
}

/// The shape of one concept.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Outline {
    pub bundle: String,
    pub path: String,
    pub hash: String,
    pub title: String,
    pub tags: Vec<String>,
    pub sections: Vec<Section>,
    /// The ids that it links to.
    pub links: Vec<String>,
    /// The ids that link to it.
    pub backlinks: Vec<String>,
}

/// A heading, and the range of the body that it governs.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Section {
    pub name: String,
    pub heading: String,
    pub level: u32,
    pub start: u32,
    pub end: u32,
}
