//! Reads a tool's arguments as a model writes them.

use commonplace_proto::v1::GetManifestRequest;
use commonplace_types::{Error, Reason, Result};
use foldhash::HashMap;
use serde::de::DeserializeOwned;
use serde_ignored::Path;
use serde_json::Value;

use crate::caller::Caller;

/// The most bundles that a transaction can name. A request with more is refused anyway.
const MAX_BUNDLES: usize = 2000;

/// Refuses an unknown key at any depth, also in the types that HTTP reads leniently: a misspelt
/// precondition must not be dropped.
pub(super) fn parse<T: DeserializeOwned>(input: Value) -> Result<T> {
    let mut unknown = None;
    let mut note = |path: Path<'_>| {
        if matches!(path, Path::Map { .. }) {
            unknown.get_or_insert_with(|| path.to_string().replace(".?", ""));
        }
    };
    let parsed =
        serde_path_to_error::deserialize(serde_ignored::Deserializer::new(input, &mut note));
    match (parsed, unknown) {
        (_, Some(path)) => Err(Error::invalid(format!("invalid arguments: unknown field {path}"))),
        (Err(error), None) => Err(Error::invalid(format!("invalid arguments: {error}"))),
        (Ok(parsed), None) => Ok(parsed),
    }
}

/// An offset or a length. A negative one counts as 0.
pub(super) fn count(number: i64) -> usize {
    usize::try_from(number).unwrap_or(0)
}

/// Replaces the manifest's spelling of a bundle, such as `wet%20clay`, with its real name. A write
/// would otherwise start a second bundle.
pub(super) async fn decode_bundles(caller: &Caller, input: &mut Value) -> Result<()> {
    let mut names = Vec::new();
    find_bundles(input, &mut names);
    let mut real = HashMap::default();
    for name in names.into_iter().take(MAX_BUNDLES).filter(|name| name.contains('%')) {
        if !real.contains_key(name) {
            real.insert(name.clone(), real_name(caller, name).await?);
        }
        *name = real[name].clone();
    }
    Ok(())
}

fn find_bundles<'a>(input: &'a mut Value, names: &mut Vec<&'a mut String>) {
    for (key, value) in input.as_object_mut().into_iter().flatten() {
        match (key.as_str(), value) {
            ("bundle", Value::String(name)) => names.push(name),
            ("to", destination) => find_bundles(destination, names),
            ("changes", Value::Array(changes)) => {
                changes.iter_mut().for_each(|change| find_bundles(change, names));
            }
            _ => {}
        }
    }
}

/// The search service takes either spelling, and tells which bundle it found.
async fn real_name(caller: &Caller, name: &str) -> Result<String> {
    let message = GetManifestRequest {
        tenant: caller.tenant(),
        bundle: Some(name.into()),
        if_none_match: vec!["*".into()],
        ..GetManifestRequest::default()
    };
    match caller.manifest(message).await {
        Err(error) if error.reason() == Reason::NotFound => Ok(name.into()),
        manifest => {
            manifest?.first.bundle.ok_or_else(|| Error::unavailable("a search replica is of 0.1.0"))
        }
    }
}
