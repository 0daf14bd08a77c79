//! Bearer tokens, and the form in which they are stored.

use std::{fmt, sync::Arc};

use sha2::{Digest, Sha256};

/// The secret that a caller presents. It is never empty, and `Debug` does not show it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Token(Arc<str>);

/// The SHA-256 of a [`Token`], which is all that the database knows of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TokenHash(pub [u8; 32]);

impl Token {
    /// `None` if `secret` is empty.
    pub fn new(secret: &str) -> Option<Self> {
        (!secret.is_empty()).then(|| Self(secret.into()))
    }

    /// A new token, of the form that Commonplace issues.
    pub fn from_random_bytes(bytes: [u8; 24]) -> Self {
        Self(format!("cp_{}", hex::encode(bytes)).into())
    }

    /// The token in the value of an `Authorization` header, if that has the scheme `Bearer`.
    pub fn from_header(header: &str) -> Option<Self> {
        let (scheme, secret) = header.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then(|| Self::new(secret.trim()))?
    }

    /// The secret itself.
    pub fn secret(&self) -> &str {
        &self.0
    }

    /// Its stored form.
    pub fn hash(&self) -> TokenHash {
        TokenHash(Sha256::digest(self.secret()).into())
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Token(…)")
    }
}
