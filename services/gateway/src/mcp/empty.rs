//! Drops the arguments that a model filled in only because it had to.
//!
//! Under strict tool calling a model sends every property of a schema, with `""`, `0`, `null`, `[]`
//! or an object of those for the ones that it does not use.

use commonplace_types::{Error, Result};
use serde_json::{Map, Value};

type Object = Map<String, Value>;

/// Removes from `object`, at any depth, each empty value that can only mean "absent". Keys that
/// `schema` requires or does not know stay, to be read or refused.
pub(super) fn drop_unused(object: &mut Object, schema: &Object) -> Result<()> {
    let Some(properties) = schema.get("properties") else { return Ok(()) };
    let required = schema.get("required").and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
    let meant = key_meant_even_if_empty(object)?;
    object.retain(|key, value| {
        let Some(property) = properties.get(key) else { return true };
        let is_zero = property["type"] == "integer" && value.as_f64() == Some(0.0);
        let is_needed = meant == Some(key.as_str()) || required.iter().any(|name| name == key);
        is_needed || !(is_zero || is_empty(value))
    });
    object.iter_mut().try_for_each(|(key, value)| descend(value, &properties[key]))
}

fn descend(value: &mut Value, schema: &Value) -> Result<()> {
    match (value, schema) {
        (Value::Object(object), Value::Object(schema)) => drop_unused(object, schema),
        (Value::Array(items), Value::Object(_)) => {
            items.retain(|item| !is_empty(item));
            items.iter_mut().try_for_each(|item| descend(item, &schema["items"]))
        }
        _ => Ok(()),
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.iter().all(is_empty),
        Value::Object(object) => object.values().all(is_empty),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

/// The key of a change or an edit that holds its new text, which may well be empty.
fn key_meant_even_if_empty(object: &Object) -> Result<Option<&'static str>> {
    let text = |key| object.get(key).and_then(Value::as_str);
    let is_filled = |key| text(key).is_some_and(|text| !text.is_empty());
    if text("operation") == Some("write") {
        return Ok(Some("content"));
    }
    if is_filled("old") {
        return Ok(Some("new"));
    }
    if !is_filled("section") {
        return Ok(None);
    }
    match (text("content"), text("append")) {
        // A guess could delete a section to which the model meant to add nothing.
        (Some(""), Some("")) => Err(Error::invalid(
            "an edit has a section, and both content and append are empty: \
             to empty the section, give one line break as content",
        )),
        (Some(""), None) => Ok(Some("content")),
        (None, Some("")) => Ok(Some("append")),
        _ => Ok(None),
    }
}
