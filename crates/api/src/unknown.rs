//! Refuses unknown JSON keys and query parameters, and names the nearest known one.

use std::iter;

use commonplace_types::Error;
use serde::{
    Deserializer,
    de::{
        self, DeserializeOwned, IntoDeserializer, Visitor,
        value::{MapDeserializer, SeqDeserializer},
    },
    forward_to_deserialize_any,
};
use serde_ignored::Path;

/// A name can be as long as the body, so only its start is compared and shown.
const MAX_NAME_BYTES: usize = 64;

/// The refusal of a `name` that is none of `known`. `what` says what it is, such as `key`.
pub fn unknown_name(what: &str, name: &str, known: &[&str]) -> Error {
    let name = &name[..name.floor_char_boundary(MAX_NAME_BYTES)];
    let similarity = |other: &str| strsim::jaro(&name.to_lowercase(), &other.to_lowercase());
    let hint = match known.iter().max_by(|a, b| similarity(a).total_cmp(&similarity(b))) {
        Some(nearest) => format!("the nearest is {nearest:?}, out of {}", known.join(", ")),
        None => "this route takes none".into(),
    };
    Error::invalid(format!("unknown {what} {name:?}: {hint}")).in_field(name)
}

/// The refusal of the key at `path`, which `T` skipped. `None` if what it skipped is no key, but
/// a value that it chose not to read.
pub(crate) fn unknown_key<T: DeserializeOwned>(path: &Path<'_>) -> Option<Error> {
    let Path::Map { parent, key } = path else { return None };
    let steps = steps_to(parent);
    let mut known = T::deserialize(FieldProbe(&steps)).err().unwrap_or_default().0.to_vec();
    // Writes have this field only in order to refuse it.
    known.retain(|name| *name != "tenant");
    let error = unknown_name("key", key, &known);
    let place = steps.iter().map(|step| match step {
        Step::Key(key) => format!(".{key}"),
        Step::Index(index) => format!("[{index}]"),
    });
    Some(match place.collect::<String>().strip_prefix('.') {
        Some(place) => Error::invalid(format!("{place}: {error}"))
            .in_field(format!("{place}.{}", error.field()?)),
        None => error,
    })
}

enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

fn steps_to<'a>(path: &'a Path<'a>) -> Vec<Step<'a>> {
    let (parent, step) = match path {
        Path::Root => return Vec::new(),
        Path::Map { parent, key } => (parent, Some(Step::Key(key))),
        Path::Seq { parent, index } => (parent, Some(Step::Index(*index))),
        Path::Some { parent }
        | Path::NewtypeStruct { parent }
        | Path::NewtypeVariant { parent } => (parent, None),
    };
    let mut steps = steps_to(parent);
    steps.extend(step);
    steps
}

/// Finds the fields of the struct that the steps lead to. serde tells them only to a deserializer,
/// so this one leads a type down the steps, and then fails with the fields as its error.
struct FieldProbe<'a>(&'a [Step<'a>]);

#[derive(Debug, Default, thiserror::Error)]
#[error("a struct with the fields {0:?}")]
struct Fields(&'static [&'static str]);

impl de::Error for Fields {
    fn custom<T>(_: T) -> Self {
        Self::default()
    }
}

impl<'de> Deserializer<'de> for FieldProbe<'_> {
    type Error = Fields;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fields> {
        match self.0 {
            [] => Err(Fields::default()),
            [Step::Key(key), rest @ ..] => {
                visitor.visit_map(MapDeserializer::new(iter::once((*key, Self(rest)))))
            }
            [Step::Index(_), rest @ ..] => {
                visitor.visit_seq(SeqDeserializer::new(iter::once(Self(rest))))
            }
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fields> {
        visitor.visit_some(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fields> {
        if self.0.is_empty() { Err(Fields(fields)) } else { self.deserialize_any(visitor) }
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

impl IntoDeserializer<'_, Fields> for FieldProbe<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
