//! Who a caller is, and what it may do.

use std::{fmt, str::FromStr};

use crate::{Error, Reason, Result, TenantName, TokenHash, nfc};

/// What a token may do. Each scope includes those before it.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    /// Read all of a tenant.
    Read,
    /// Commit changes.
    Write,
    /// Erase past text.
    Admin,
}

impl Scope {
    /// Every scope, smallest first.
    pub const ALL: [Self; 3] = [Self::Read, Self::Write, Self::Admin];

    /// Its name, as it is stored and shown.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Admin => "admin",
        }
    }

    /// Refuses if this is less than `needed`.
    pub fn require(self, needed: Self) -> Result<()> {
        if self >= needed {
            return Ok(());
        }
        Err(Error::new(Reason::Forbidden, format!("this needs a token with the {needed} scope")))
    }
}

impl FromStr for Scope {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let found = Self::ALL.into_iter().find(|scope| scope.as_str() == name);
        found.ok_or("expected read, write or admin")
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// The holder of a valid token.
#[derive(Clone, Debug)]
pub struct Principal {
    /// `None` for an operator, who is admin of every tenant.
    pub tenant: Option<TenantName>,
    /// The token's name, which is the author of its commits.
    pub name: String,
    /// Identifies the token. Its name does not, since a later token may reuse that.
    pub token: TokenHash,
    /// What it may do.
    pub scope: Scope,
    /// The only bundles that it may write to, or `None` if it may write to all.
    pub bundles: Option<Vec<String>>,
}

impl Principal {
    /// Whether it belongs to no tenant.
    pub fn is_operator(&self) -> bool {
        self.tenant.is_none()
    }

    /// Whether it may write to this bundle, in whichever Unicode normal form that is named.
    pub fn writes_to(&self, bundle: &str) -> bool {
        let is_listed = |listed: &Vec<String>| listed.iter().any(|name| nfc(name) == nfc(bundle));
        self.bundles.as_ref().is_none_or(is_listed)
    }

    /// Refuses a change to a bundle that it may not write to.
    pub fn require_bundle(&self, bundle: &str) -> Result<()> {
        match &self.bundles {
            Some(allowed) if !self.writes_to(bundle) => Err(Error::new(
                Reason::Forbidden,
                format!("this would change {bundle:?}, but the token writes only to {allowed:?}"),
            )),
            _ => Ok(()),
        }
    }
}
