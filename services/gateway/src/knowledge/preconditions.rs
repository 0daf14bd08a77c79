//! `If-Match` and `If-None-Match`.

use axum::extract::FromRequestParts;
use commonplace_api::Code;
use commonplace_types::Error;
use http::{
    HeaderMap, HeaderName,
    header::{IF_MATCH, IF_NONE_MATCH},
    request::Parts,
};
use utoipa::IntoParams;

use crate::http::Refusal;

/// The entity tags of a request.
#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
pub(super) struct Preconditions {
    /// Go ahead only if the `ETag` is this one, in quotes
    #[param(rename = "If-Match", value_type = Option<String>, nullable = false)]
    if_match: Vec<String>,
    /// For a read, the `ETag`s that the caller holds; for a write, `*` to create
    #[param(rename = "If-None-Match", value_type = Option<String>, nullable = false)]
    if_none_match: Vec<String>,
}

impl<S: Sync> FromRequestParts<S> for Preconditions {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Refusal> {
        let tags = |name| entity_tags(&request.headers, name);
        Ok(Self { if_match: tags(IF_MATCH), if_none_match: tags(IF_NONE_MATCH) })
    }
}

/// The tags in all headers `name`, as written: with their quotes and any `W/`.
fn entity_tags(headers: &HeaderMap, name: HeaderName) -> Vec<String> {
    let lists = headers.get_all(name).into_iter().filter_map(|list| list.to_str().ok());
    let tags = lists.flat_map(|list| {
        // A tag may hold commas, as a bundle's name may.
        let mut quoted = false;
        list.split(move |character| {
            quoted ^= character == '"';
            character == ',' && !quoted
        })
    });
    tags.map(str::trim).filter(|tag| !tag.is_empty()).map(String::from).collect()
}

impl Preconditions {
    /// The tags that the caller holds, for a weak comparison: without quotes, and `*` for any.
    pub(super) fn held_tags(&self) -> impl Iterator<Item = &str> {
        let tags = self.if_none_match.iter().map(|tag| tag.trim_prefix("W/"));
        tags.filter(|tag| *tag != "\"*\"").map(|tag| tag.trim_matches('"'))
    }

    /// Refuses a read whose `If-Match` does not name `tag`. The comparison is the strong one, which
    /// no weak tag passes.
    pub(super) fn check_if_match(&self, tag: &str) -> Result<(), Refusal> {
        let matches = |wanted: &String| wanted == "*" || wanted.trim_matches('"') == tag;
        if self.if_match.is_empty() || self.if_match.iter().any(matches) {
            return Ok(());
        }
        Err(Refusal::new(Code::PreconditionFailed, "If-Match names no current strong ETag"))
    }

    /// Whether a write says that its document must be new.
    pub(super) fn creates(&self) -> bool {
        self.if_none_match.iter().any(|tag| tag == "*")
    }

    /// The hash that a write replaces. `*` names none: a write must say which version it has seen.
    pub(super) fn replaces(&self) -> Result<Option<String>, Error> {
        let mut tags = self.if_match.iter().filter(|tag| *tag != "*");
        match (tags.next(), tags.next()) {
            (tag, None) => Ok(tag.map(|tag| tag.trim_matches('"').into())),
            _ => Err(Error::invalid_field("If-Match", "must name one hash")),
        }
    }
}
