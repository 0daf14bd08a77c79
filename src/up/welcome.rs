//! What `up` prints when it is ready.

use std::{
    io::{Write, stdout},
    path::Path,
};

use super::{credentials::ADMIN_TOKEN, data::DataDir};

/// The lines name the token's file rather than the token, as this output often ends up in a log.
pub(super) fn print(url: &str, data: &DataDir) {
    let token = quoted(&data.secret_file(ADMIN_TOKEN));
    let program = quoted(&std::env::current_exe().unwrap_or("commonplace".into()));
    let dir = quoted(data.path());
    // A closed stdout is no reason to stop serving.
    let _ = writeln!(
        stdout(),
        "Commonplace is ready at {url}\n\n\
         List what it knows:\n  \
         curl -H \"Authorization: Bearer $(cat {token})\" {url}/v1/manifest\n\n\
         Give an agent this MCP server, or {url}/mcp with the same token:\n  \
         {program} mcp --data {dir}\n\n\
         Ctrl-C stops it."
    );
}

/// `path` as one word of a shell.
fn quoted(path: &Path) -> String {
    let path = path.to_string_lossy();
    if path.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c)) {
        return path.into_owned();
    }
    format!("'{}'", path.replace('\'', r"'\''"))
}
