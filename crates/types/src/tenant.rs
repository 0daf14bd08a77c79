//! The name of a tenant.

use std::{fmt, ops::Deref, str::FromStr, sync::Arc};

use crate::Error;

/// The words that cannot name a tenant, because a route may follow `/v1/` with them.
///
/// Never add one: a tenant may already have that name. The gateway serves a new route without it.
pub const RESERVED_NAMES: [&str; 25] = [
    "admin", "branches", "bundles", "context", "diff", "engrams", "events", "export", "get",
    "graph", "history", "import", "links", "manifest", "outline", "recent", "redact", "restore",
    "search", "snapshot", "source", "sync", "tokens", "transact", "watch",
];

/// 1 to 64 of `A-Z a-z 0-9 _ -`, starting with a letter or digit, and none of [`RESERVED_NAMES`].
#[derive(
    Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
#[serde(try_from = "String")]
pub struct TenantName(Arc<str>);

impl TenantName {
    /// The name.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for TenantName {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let is_valid = name.len() <= 64
            && name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_' || b == b'-')
            && !RESERVED_NAMES.contains(&name);
        if !is_valid {
            let rule = "must be 1 to 64 of A-Z a-z 0-9 _ -, start with a letter or digit, \
                        and not be the name of a route";
            return Err(Error::invalid_field("tenant", rule));
        }
        Ok(Self(name.into()))
    }
}

impl TryFrom<String> for TenantName {
    type Error = Error;

    fn try_from(name: String) -> Result<Self, Error> {
        name.parse()
    }
}

impl Deref for TenantName {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for TenantName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
