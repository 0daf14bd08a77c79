//! A filter as a model writes it, such as `owner:lee tag:"wet clay" since:7d`.
//!
//! One string costs a small part of the schema of an object, and strict tool calling allows no object with
//! arbitrary keys. The object of the HTTP API is taken too.

use commonplace_api as api;
use commonplace_proto::v1;
use commonplace_types::{Error, Result};
use serde_json::Value;

use super::{arguments::parse, bounds::clip};
use crate::knowledge::convert;

/// A request's `bundle` and `filter`.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Narrowing {
    pub bundle: Option<String>,
    pub filter: Option<v1::Filter>,
}

impl Narrowing {
    pub(super) fn new(bundle: Option<String>, filter: Option<Value>) -> Result<Self> {
        let text = match filter {
            None => return Ok(Self { bundle, filter: None }),
            Some(Value::String(text)) => text,
            Some(object) => {
                return Ok(Self {
                    bundle,
                    filter: Some(convert::filter(parse::<api::Filter>(object)?)),
                });
            }
        };
        if let Ok(object @ Value::Object(_)) = serde_json::from_str(&text) {
            return Self::new(bundle, Some(object));
        }
        let (mut bundle, mut filter, mut rest) = (bundle, v1::Filter::default(), text.trim());
        while !rest.is_empty() {
            let (key, value);
            (key, value, rest) = first_term(rest).ok_or_else(|| {
                let rule = r#"must be terms such as owner:lee or title:"two words""#;
                Error::invalid_field("filter", format_args!("{rule}, not {:?}", clip(rest, 60)))
            })?;
            let earlier = match key {
                "bundle" => bundle.replace(value.into()).filter(|earlier| earlier != value),
                "tag" | "tags" => {
                    filter.tags.push(value.into());
                    None
                }
                "kind" | "type" => filter.kind.replace(value.into()),
                "status" => filter.status.replace(value.into()),
                "path" => filter.path.replace(value.into()),
                "since" => filter.since.replace(value.into()),
                "until" => filter.until.replace(value.into()),
                "author" => filter.author.replace(value.into()),
                _ => filter.fields.insert(key.trim_prefix("fields.").into(), value.into()),
            };
            if earlier.is_some() {
                let rule =
                    format_args!("has {:?} twice: make one call for each value", clip(key, 60));
                return Err(Error::invalid_field("filter", rule));
            }
        }
        Ok(Self { bundle, filter: Some(filter) })
    }
}

/// The key and the value of the term that opens `text`, and the text after it.
fn first_term(text: &str) -> Option<(&str, &str, &str)> {
    let (key, rest) = text.split_once([':', '='])?;
    let rest = rest.trim_start();
    let (value, rest) = match rest.chars().next()? {
        quote @ ('"' | '\'') => rest[1..].split_once(quote)?,
        _ => {
            let (value, rest) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
            (value.trim_end_matches(','), rest)
        }
    };
    let rest = rest.trim_start_matches(|letter: char| letter.is_whitespace() || letter == ',');
    (!key.is_empty() && !key.contains(char::is_whitespace)).then_some((key, value, rest))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn terms_mean_what_the_object_does_and_anything_else_is_refused() {
        let read = |filter| Narrowing::new(None, Some(filter));
        let object = json!({"tags": ["a", "wet clay"], "since": "2031-03-04T12:00:00Z", "author": "ci",
            "fields": {"owner": "lee", "author": "Kim O'Neil", "cone": 6}});
        let terms = r#"owner: lee, tag:a tag:'wet clay' since:2031-03-04T12:00:00Z author:ci cone=6 fields.author:"Kim O'Neil""#;
        assert_eq!(read(json!(terms)).unwrap(), read(object.clone()).unwrap());
        assert_eq!(read(json!(object.to_string())).unwrap(), read(object).unwrap());
        assert_eq!(read(json!("bundle:b")).unwrap().bundle.as_deref(), Some("b"));
        for bad in [
            json!("lee"),
            json!("owner:Kim Lee tag:a"),
            json!("a:'b"),
            json!("a:1 a:2"),
            json!({"owner": "lee"}),
        ] {
            assert!(read(bad.clone()).is_err(), "{bad}");
        }
    }
}
