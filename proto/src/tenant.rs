//! The rule for tenants' names, which callers and services share.

/// Words that follow `/v1/` in a route, or are kept free to, and so cannot name a tenant.
pub const RESERVED_NAMES: &[&str] = &[
    "admin", "branches", "bundles", "context", "diff", "engrams", "events", "export", "get",
    "graph", "history", "import", "links", "manifest", "outline", "recent", "redact", "restore",
    "search", "snapshot", "source", "sync", "tokens", "transact", "watch",
];

/// Whether `name` is 1 to 64 of `A-Z a-z 0-9 _ -`, starts with a letter or digit, and is not
/// reserved.
pub fn is_tenant_name(name: &str) -> bool {
    name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_' || b == b'-')
        && !RESERVED_NAMES.contains(&name)
}
