//! Keeps a write that is sent twice from landing twice. MCP clients resend a call after a broken
//! stream, and hardly any can attach an idempotency key to it.

use commonplace_api::engrams::NewEngram;
use commonplace_proto::v1::TransactRequest;
use commonplace_types::Token;
use serde_json::json;

/// The source of one request's idempotency keys.
#[derive(Clone)]
pub(super) struct KeySource {
    /// The request's `Idempotency-Key`, if it has one.
    given: Option<String>,
    /// Made from the token, so that no one else can make its keys or link its engrams by them.
    secret: [u8; 32],
}

impl KeySource {
    pub(super) fn new(given: Option<String>, token: &Token) -> Self {
        let secret =
            blake3::derive_key("commonplace MCP engram idempotency key", token.secret().as_bytes());
        Self { given, secret }
    }

    /// With a key, a write whose replica dies is tried on another and not left in doubt.
    pub(super) fn for_commit(&self) -> String {
        self.given.clone().unwrap_or_else(|| format!("{:032x}", rand::random::<u128>()))
    }

    /// Guards a transaction that may have no precondition to stop its repeat. A client that sends
    /// keys says for itself what is a repeat.
    pub(super) fn skip_repeat(&self, request: TransactRequest) -> TransactRequest {
        TransactRequest { skip_repeat: self.given.is_none(), ..request }
    }

    /// The same key whenever the same token posts the same engram.
    pub(super) fn for_engram(
        &self,
        NewEngram { content, references, parent }: &NewEngram,
    ) -> String {
        self.given.clone().unwrap_or_else(|| {
            let fields = json!([content, references, parent]).to_string();
            blake3::keyed_hash(&self.secret, fields.as_bytes()).to_string()
        })
    }
}
