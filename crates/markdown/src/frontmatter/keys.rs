//! The frontmatter keys that mean something here.

/// The keys whose values are kept whole in a field. Older note editors wrote `tag` and `alias`.
pub(crate) const KEPT_KEYS: [&str; 8] =
    ["type", "title", "description", "grain", "tags", "tag", "aliases", "alias"];

/// Whether `key`, in any letter case, means something here.
pub(super) fn is_field(key: &str) -> bool {
    KEPT_KEYS.iter().chain(&["status", "stale_after"]).any(|known| key.eq_ignore_ascii_case(known))
}

/// Whether `key` is a field that has several values.
pub(super) fn is_list(key: &str) -> bool {
    ["tags", "tag", "aliases", "alias"].iter().any(|known| key.eq_ignore_ascii_case(known))
}
