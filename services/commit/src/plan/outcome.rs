//! What comes of a write.

use commonplace_proto::v1;

/// The answer to any kind of write. Its encoding is stored under idempotency keys, so a tag is never
/// reused.
#[derive(Clone, PartialEq, prost::Message)]
pub(crate) struct Outcome {
    #[prost(message, optional, tag = "1")]
    pub(crate) receipt: Option<v1::Receipt>,
    /// Those that a transaction or a revert changed, or that kept a redaction from erasing a version.
    #[prost(message, repeated, tag = "2")]
    pub(crate) documents: Vec<v1::Version>,
    /// The hashes that a redaction erased.
    #[prost(string, repeated, tag = "3")]
    pub(crate) erased: Vec<String>,
    /// How many documents an import wrote.
    #[prost(uint32, tag = "4")]
    pub(crate) written: u32,
    /// How many documents an import deleted.
    #[prost(uint32, tag = "5")]
    pub(crate) deleted: u32,
    /// How many documents an import left alone, because they were changed on the server.
    #[prost(uint32, tag = "6")]
    pub(crate) kept: u32,
    /// It is the answer to an earlier request.
    #[prost(bool, tag = "7")]
    pub(crate) replayed: bool,
    /// The revisions whose message holds the text that a redaction looked for.
    #[prost(string, repeated, tag = "8")]
    pub(crate) in_messages: Vec<String>,
    /// The note that holds a remembered fact.
    #[prost(message, optional, tag = "9")]
    pub(crate) note: Option<v1::Note>,
}
