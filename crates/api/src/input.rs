//! Reads the JSON of a request, with refusals that name the field.

use std::{fmt, marker::PhantomData};

use commonplace_types::{Error, Result};
use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeOwned, IgnoredAny, SeqAccess, Visitor},
};

use crate::unknown::unknown_key;

/// One more than a transaction may hold of changes or of edits, so that it is still refused.
const MAX_ITEMS_KEPT: usize = 1001;

/// The JSON object in `text`. A key that `T` does not know, at any depth, is refused, so that a
/// misspelling cannot drop a precondition or a filter.
pub fn parse<T: DeserializeOwned>(text: &[u8]) -> Result<T> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    // serde would take an array for a struct.
    if !text.trim_ascii_start().starts_with(b"{") {
        return Err(Error::invalid("expected a JSON object"));
    }
    let (mut json, mut unknown) = (serde_json::Deserializer::from_slice(text), None);
    let parsed = serde_ignored::deserialize(&mut json, |skipped| {
        unknown = unknown.take().or_else(|| unknown_key::<T>(&skipped));
    });
    // This comes first, because a misspelt key is the cause of a missing one.
    if let Some(error) = unknown {
        return Err(error);
    }
    parsed.and_then(|parsed| json.end().map(|()| parsed)).map_err(|error| {
        // Keeping track of the field is slow, so only a failure pays for it.
        let mut json = serde_json::Deserializer::from_slice(text);
        let Err(located) = serde_path_to_error::deserialize::<_, T>(&mut json) else {
            return Error::invalid(format!("invalid JSON: {error}"));
        };
        let error = Error::invalid(format!("invalid JSON: {located}"));
        let is_in_a_field = located.inner().is_data() && located.path().iter().next().is_some();
        if is_in_a_field { error.in_field(located.path().to_string()) } else { error }
    })
}

/// Reads an optional number without a fraction, however it is written. One past 64 bits becomes the
/// nearest that fits, for the service to clamp or refuse.
pub fn whole_number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<i64>, D::Error> {
    match Option::<serde_json::Number>::deserialize(deserializer)?.map(|number| number.as_f64()) {
        None => Ok(None),
        Some(Some(number)) if number.fract() == 0.0 => Ok(Some(number as i64)),
        Some(_) => Err(de::Error::custom("expected a whole number")),
    }
}

/// Reads `null` as the default value.
pub(crate) fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// Stands for the key `tenant` of a write, which may only be null. To ignore a tenant there would be
/// to write to another than the sender meant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NoTenant;

impl<'de> Deserialize<'de> for NoTenant {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Option::<IgnoredAny>::deserialize(deserializer)? {
            Some(_) => Err(de::Error::custom("not allowed: the token or the path decides it")),
            None => Ok(Self),
        }
    }
}

/// Reads only the start of a list. Millions of tiny items would take far more memory than their JSON.
pub(crate) fn capped<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    struct Items<T>(PhantomData<T>);
    impl<'de, T: Deserialize<'de>> Visitor<'de> for Items<T> {
        type Value = Vec<T>;

        fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
            formatter.write_str("an array")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Vec<T>, A::Error> {
            let mut items = Vec::new();
            while let Some(item) = list.next_element()? {
                items.push(item);
                if items.len() == MAX_ITEMS_KEPT {
                    IgnoredAny.visit_seq(list)?;
                    break;
                }
            }
            Ok(items)
        }
    }
    deserializer.deserialize_seq(Items(PhantomData))
}

/// Like [`capped`], for a list that may be null.
pub(crate) fn optional_capped<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<Vec<T>>, D::Error> {
    #[derive(Deserialize)]
    #[serde(transparent, bound = "T: Deserialize<'de>")]
    struct Capped<T>(#[serde(deserialize_with = "capped")] Vec<T>);

    Ok(Option::<Capped<T>>::deserialize(deserializer)?.map(|list| list.0))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Change, Edit, SearchInput, Transaction};

    #[test]
    fn what_the_client_writes_the_gateway_reads_back() {
        let edits = vec![Edit::replace("a", ""), Edit::section("s", "b"), Edit::append("c")];
        let transaction = Transaction::new(vec![
            Change::write("b", "a.md", "text"),
            Change::edit("b", "b.md", edits).replacing("hash"),
            Change::move_to("b", "c.md", "b", "d.md"),
            Change::delete("b", "e.md"),
        ]);
        let json = serde_json::to_vec(&transaction).unwrap();
        assert_eq!(parse::<Transaction>(&json).unwrap(), transaction);
    }

    #[test]
    fn a_refusal_names_the_path_of_its_field() {
        for (json, field) in [
            (r#"{"q": "a", "k": 1.5}"#, Some("k")),
            (r#"{"q": "a", "filter": {"tags": ["x", 1]}}"#, Some("filter.tags[1]")),
            (r#"{"q": "a", "filter": {"tag": "x"}}"#, Some("filter.tag")),
            (r#"{"query": "a"}"#, Some("query")),
            (r#"{"q": "a", "k": "#, None),
            ("[]", None),
        ] {
            assert_eq!(parse::<SearchInput>(json.as_bytes()).unwrap_err().field(), field, "{json}");
        }
    }
}
