//! Finds the document, bundle or revision that a model means, or else tells it what there is.

use commonplace_proto::v1::{
    GetOutlinesRequest, ListHistoryRequest, Outline, SearchFormat, SearchRequest,
};
use commonplace_types::{Address, Error, Reason, Result, RevisionPrefix, nfc, strip_extension};
use serde_json::Value;

use super::{
    bounds::{clip, some_of},
    instructions::HOW_TO_BEGIN,
    recovery::erased,
};
use crate::caller::Caller;

const ID_OR_PATH_MESSAGE: &str = "give either id, or bundle and path";

/// The arguments that name a document.
pub(super) struct Name {
    pub id: Option<String>,
    pub bundle: Option<String>,
    /// Within `bundle` if that is given. Otherwise an id, or `bundle/path.md`.
    pub path: Option<String>,
}

impl Name {
    /// The bundle and path of a document that exists at the revision `at`, or now if that is empty.
    pub(super) async fn of_existing(self, caller: &Caller, at: &str) -> Result<(String, String)> {
        let name = match (self.id, self.bundle, self.path) {
            (None, Some(bundle), Some(path)) if strip_extension(&path).is_some() => {
                return Ok((bundle, path));
            }
            (Some(name), Some(bundle), None) | (None, Some(bundle), Some(name)) => {
                match outline(caller, &name, at).await {
                    Ok(found) if nfc(&found.bundle) == nfc(&bundle) => {
                        return Ok((found.bundle, found.path));
                    }
                    _ => format!("{bundle}/{name}"),
                }
            }
            (Some(id), Some(bundle), Some(path)) => {
                let found = outline(caller, &id, at).await?;
                let is_same = found.bundle == bundle && found.path == path;
                return is_same
                    .then_some((bundle, path))
                    .ok_or_else(|| Error::invalid(ID_OR_PATH_MESSAGE));
            }
            (Some(name), None, None) | (None, None, Some(name)) => name,
            _ => return Err(Error::invalid(ID_OR_PATH_MESSAGE)),
        };
        outline(caller, &name, at).await.map(|found| (found.bundle, found.path))
    }

    /// The same for a document that may be new, or deleted.
    pub(super) async fn of_any(self, caller: &Caller) -> Result<(String, String)> {
        let as_written = match (&self.id, &self.bundle, &self.path) {
            (None, Some(bundle), Some(path)) => Some((bundle.clone(), path.clone())),
            (None, None, Some(name)) => {
                name.parse().ok().map(|it: Address| (it.bundle().into(), it.path().into()))
            }
            _ => None,
        };
        match (self.of_existing(caller, "").await, as_written) {
            (Err(error), Some(place)) if error.reason() == Reason::NotFound => Ok(place),
            (located, _) => located,
        }
    }
}

/// The outline of the document with this id or `bundle/path.md`.
pub(super) async fn outline(caller: &Caller, name: &str, at: &str) -> Result<Outline> {
    let message =
        GetOutlinesRequest { tenant: caller.tenant(), at: at.into(), ids: vec![name.into()] };
    let mut found = caller.outlines(message).await?;
    found.outlines.pop().ok_or_else(|| match found.redacted {
        0 => Error::not_found(format!(
            "no such concept: {}{}",
            clip(name, 200),
            could_mean(&found.candidates)
        )),
        _ => erased(),
    })
}

/// The sentence that offers `candidates` after an unknown id. It is empty if there are none.
pub(super) fn could_mean(candidates: &[String]) -> String {
    if candidates.is_empty() {
        String::new()
    } else {
        format!(". It could mean {}", some_of(candidates))
    }
}

/// Why nothing was found, if that is because the tenant is empty or has no such bundle.
pub(super) async fn explain_nothing(
    caller: &Caller,
    bundle: Option<&str>,
) -> Result<Option<String>> {
    // A query without a word costs nothing, and its answer lists the bundles.
    let mut message = SearchRequest {
        tenant: caller.tenant(),
        q: "-".into(),
        bundle: bundle.map(Into::into),
        ..Default::default()
    };
    message.set_format(SearchFormat::Hits);
    let Some(scope) = caller.search(message).await?.scope else { return Ok(None) };
    if scope.bundles.is_empty() {
        return Ok(Some(HOW_TO_BEGIN.into()));
    }
    let unknown = scope.bundle.filter(|_| scope.is_bundle_unknown);
    Ok(unknown.map(|name| {
        format!("there is no bundle {}. The bundles: {}", clip(&name, 200), some_of(&scope.bundles))
    }))
}

/// The note for an empty answer: its cause if that is known, and otherwise `advice`.
pub(super) async fn nothing_note(
    caller: &Caller,
    bundle: Option<&str>,
    advice: &str,
) -> Result<String> {
    Ok(format!("[{}]", explain_nothing(caller, bundle).await?.as_deref().unwrap_or(advice)))
}

/// Replaces the start of a revision, in the arguments that take one, with all of it.
pub(super) async fn complete_revisions(caller: &Caller, input: &mut Value) -> Result<()> {
    for key in ["revision", "expectedRevision"] {
        if let Some(Value::String(text)) = input.get_mut(key)
            && RevisionPrefix::is_short(text)
        {
            let message = ListHistoryRequest {
                tenant: caller.tenant(),
                revision: Some(text.clone()),
                ..Default::default()
            };
            let mut ids =
                caller.history(message).await?.revisions.into_iter().map(|it| it.revision);
            if let Some(whole) = ids.find(|id| id.starts_with(&text.to_lowercase())) {
                *text = whole;
            }
        }
    }
    Ok(())
}
