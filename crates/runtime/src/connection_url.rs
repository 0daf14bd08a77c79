//! Checks the URLs of Postgres, Redis and NATS.
//!
//! Their clients skip whatever they do not know, so a misspelt `sslmode` would send data in clear
//! text. No error here quotes a value, or anything else that could be part of a password.

use anyhow::{Context, bail, ensure};
pub use url::Url;

/// The likeliest cause of a malformed URL.
pub const ESCAPE_HINT: &str = "in a password, percent-encode characters such as # ? / & and ,";

/// Parses `text`, the value of `option`, and refuses any scheme or parameter that is not listed.
pub fn parse(
    option: &str,
    text: &str,
    schemes: &[&str],
    parameters: &[&str],
) -> anyhow::Result<Url> {
    let url = Url::parse(text).with_context(|| format!("{option} is not a URL ({ESCAPE_HINT})"))?;
    ensure!(
        schemes.contains(&url.scheme()) && !url.cannot_be_a_base(),
        "{option} must begin with {}://",
        schemes.join(":// or ")
    );
    ensure!(url.fragment().is_none(), "{option} has a part after # ({ESCAPE_HINT})");

    // A password with a bare `?` or `&` in it spills into what look like parameters.
    let mut may_be_secret = url.query().is_some_and(|query| query.contains('@'));
    let mut seen = Vec::new();
    for (name, _) in url.query_pairs() {
        if !parameters.contains(&&*name) {
            let is_word = name.chars().all(|c| c.is_ascii_alphabetic() || "_-".contains(c));
            let which = if is_word && !may_be_secret {
                format!("`{name}`")
            } else {
                format!("in place {} ({ESCAPE_HINT})", seen.len() + 1)
            };
            let known = if parameters.is_empty() { "none".into() } else { parameters.join(", ") };
            bail!("{option} has the unsupported parameter {which}. It takes {known}");
        }
        ensure!(!seen.contains(&name), "{option} has the parameter `{name}` twice");
        may_be_secret |= name.starts_with("pass");
        seen.push(name);
    }
    Ok(url)
}
