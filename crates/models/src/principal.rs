//! What a token may do.

use commonplace_markdown::nfc;
use commonplace_proto::v1::Scope;
use commonplace_runtime::{Error, Reason, Result};

/// A valid token's rights in the tenant of a request.
#[derive(Clone, Debug)]
pub struct Principal {
    /// The token's name, which is the author of its commits.
    pub name: String,
    /// The hash of its secret. Unlike its name, this is never another token's.
    pub hash: [u8; 32],
    pub scope: Scope,
    /// If not empty, the only bundles that it may write to.
    pub bundles: Vec<String>,
    /// It belongs to no tenant, and is admin of any.
    pub operator: bool,
}

impl Principal {
    /// Refuses a token of less than `scope`.
    pub fn require(&self, scope: Scope) -> Result<()> {
        if self.scope >= scope {
            return Ok(());
        }
        let message = format!("this needs a token with the {} scope", scope_name(scope));
        Err(Error::new(Reason::Forbidden, message))
    }

    /// Whether the token is meant for this bundle, in whichever Unicode normal form it was named.
    pub fn writes_to(&self, bundle: &str) -> bool {
        self.bundles.is_empty() || self.bundles.iter().any(|allowed| nfc(allowed) == nfc(bundle))
    }

    /// Refuses a change to a bundle that the token is not meant for.
    pub fn require_bundle(&self, bundle: &str) -> Result<()> {
        if self.writes_to(bundle) {
            return Ok(());
        }
        let allowed = &self.bundles;
        let message =
            format!("this would change {bundle:?}, but the token writes only to {allowed:?}");
        Err(Error::new(Reason::Forbidden, message))
    }
}

/// A scope as it is stored and shown.
pub fn scope_name(scope: Scope) -> &'static str {
    match scope {
        Scope::Read | Scope::Unspecified => "read",
        Scope::Write => "write",
        Scope::Admin => "admin",
    }
}

/// The scope of that name.
pub fn parse_scope(name: &str) -> Option<Scope> {
    [Scope::Read, Scope::Write, Scope::Admin].into_iter().find(|&scope| scope_name(scope) == name)
}
