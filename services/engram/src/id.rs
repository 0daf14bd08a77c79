//! The id of an engram.

use std::fmt;

use commonplace_proto::convert::to_proto_time;
use commonplace_types::{Error, Result};
use jiff::Timestamp;
use sqlx::{
    Decode, Encode, Postgres, Type,
    encode::IsNull,
    error::BoxDynError,
    postgres::{PgArgumentBuffer, PgHasArrayType, PgTypeInfo, PgValueRef},
};
use ulid::Ulid;

/// A ULID whose first ten random bits hold the microseconds of its time. Postgres makes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Id([u8; 16]);

impl Id {
    /// Above every real id.
    pub(crate) const MAX: Self = Self([0xff; 16]);

    /// Reads an id in its one spelling. A refusal names `field`.
    pub(crate) fn parse(field: &str, text: &str) -> Result<Self> {
        // The library also takes lowercase, and drops the bits that overflow.
        let canonical = text < "8" && !text.bytes().any(|byte| byte.is_ascii_lowercase());
        match Ulid::from_string(text) {
            Ok(ulid) if canonical => Ok(Self(ulid.to_bytes())),
            _ => Err(Error::invalid_field(field, "must be a ULID of 26 uppercase characters")),
        }
    }

    pub(crate) fn created_at(self) -> prost_types::Timestamp {
        let ulid = Ulid::from_bytes(self.0);
        let micros = ulid.timestamp_ms() as i64 * 1000 + (ulid.random() >> 70) as i64;
        to_proto_time(Timestamp::from_microsecond(micros).unwrap_or(Timestamp::MAX))
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub(crate) fn not_found(self) -> Error {
        Error::not_found(format!("there is no engram {self}"))
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ulid::from_bytes(self.0).fmt(f)
    }
}

impl Type<Postgres> for Id {
    fn type_info() -> PgTypeInfo {
        <[u8; 16] as Type<Postgres>>::type_info()
    }
}

impl PgHasArrayType for Id {
    fn array_type_info() -> PgTypeInfo {
        <[u8; 16]>::array_type_info()
    }
}

impl Encode<'_, Postgres> for Id {
    fn encode_by_ref(&self, buffer: &mut PgArgumentBuffer) -> Result<IsNull, BoxDynError> {
        Encode::<Postgres>::encode_by_ref(&self.0, buffer)
    }
}

impl Decode<'_, Postgres> for Id {
    fn decode(value: PgValueRef<'_>) -> Result<Self, BoxDynError> {
        Decode::<Postgres>::decode(value).map(Self)
    }
}
