//! Reads `--database-url`, and refuses any part of it that would have no effect.

use std::env;

use anyhow::{Context, bail, ensure};
use commonplace_runtime::connection_url::{self, Url};
use sqlx::{
    ConnectOptions,
    postgres::{PgConnectOptions, PgSslMode},
};

/// The parameters that sqlx acts on.
const PARAMETERS: [&str; 13] = [
    "sslmode",
    "sslrootcert",
    "sslcert",
    "sslkey",
    "host",
    "hostaddr",
    "port",
    "dbname",
    "user",
    "password",
    "application_name",
    "options",
    "statement-cache-capacity",
];
/// Parameters of libpq that sqlx skips, each with its variable and the values that our connections
/// satisfy anyway.
const SATISFIED: [(&str, &str, &[&str]); 5] = [
    ("target_session_attrs", "PGTARGETSESSIONATTRS", &["read-write", "primary", "any"]),
    ("channel_binding", "PGCHANNELBINDING", &["prefer", "disable"]),
    ("gssencmode", "PGGSSENCMODE", &["prefer", "disable"]),
    ("requiressl", "PGREQUIRESSL", &["0"]),
    // The variable is about the user's terminal.
    ("client_encoding", "", &["utf8", "utf-8"]),
];

pub(crate) fn parse(text: &str) -> anyhow::Result<PgConnectOptions> {
    let known = [&PARAMETERS[..], &SATISFIED.map(|(name, ..)| name)].concat();
    let url = connection_url::parse("--database-url", text, &["postgres", "postgresql"], &known)?;
    for (name, its_variable, values) in SATISFIED {
        let (place, value) = match parameter(&url, name) {
            Some(value) => (format!("`{name}` in --database-url"), Some(value)),
            None => (its_variable.to_owned(), variable(its_variable)),
        };
        ensure!(
            value.is_none_or(|value| values.contains(&&*value.to_lowercase())),
            "{place} is supported only as {}",
            values.join(" or ")
        );
    }
    // sqlx takes a variable that it cannot parse for one that is not set.
    let mode = parameter(&url, "sslmode").or_else(|| variable("PGSSLMODE"));
    ensure!(
        mode.is_none_or(|mode| mode.parse::<PgSslMode>().is_ok()),
        "the sslmode of --database-url or PGSSLMODE must be disable, allow, prefer, require, \
         verify-ca or verify-full"
    );
    ensure!(
        variable("PGPORT").is_none_or(|port| port.parse::<u16>().is_ok()),
        "PGPORT is not a port number"
    );

    // The cause is left out, as it may quote a value.
    let options = PgConnectOptions::from_url(&url).ok();
    let options =
        options.context("--database-url has a port, address or number that is not one")?;
    let names_authority = parameter(&url, "sslrootcert").is_some();
    let has_authority = names_authority || variable("PGSSLROOTCERT").is_some();
    match options.get_ssl_mode() {
        PgSslMode::VerifyCa | PgSslMode::VerifyFull => Ok(options),
        // This is what libpq does, while sqlx would accept any certificate.
        PgSslMode::Require if has_authority => Ok(options.ssl_mode(PgSslMode::VerifyCa)),
        _ if names_authority => {
            bail!("--database-url has `sslrootcert`, which needs sslmode=verify-full to be used")
        }
        _ => Ok(options),
    }
}

fn parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}
