//! What `up` prints when it is ready.

use std::{
    io::{Write, stdout},
    path::Path,
};

use super::{credentials::ADMIN_TOKEN, data::secret_file};
use crate::settings::default_data_dir;

pub(super) fn print_for_foreground(url: &str, dir: &Path) {
    print(url, dir, "Ctrl-C stops it.");
}

/// For a server that is another process than this one, and writes to `log` if it is detached.
pub(super) fn print_for_background(url: &str, dir: &Path, log: Option<&Path>) {
    let is_default = default_data_dir().is_ok_and(|default| default == dir);
    let data = if is_default { String::new() } else { format!(" --data {}", quoted(dir)) };
    let log = log.map(|log| format!("Its log is {}\n", log.display())).unwrap_or_default();
    print(url, dir, &format!("{log}Stop it with:\n  {} down{data}", program()));
}

/// The lines name the token's file rather than the token, as this output often ends up in a log.
fn print(url: &str, dir: &Path, how_to_stop: &str) {
    let (token, program, dir) = (quoted(&secret_file(dir, ADMIN_TOKEN)), program(), quoted(dir));
    // A closed stdout is no reason to stop serving.
    let _ = writeln!(
        stdout(),
        "Commonplace is ready at {url}\n\n\
         List what it knows:\n  \
         curl -H \"Authorization: Bearer $(cat {token})\" {url}/v1/manifest\n\n\
         Give an agent this MCP server, or {url}/mcp with the same token:\n  \
         {program} mcp --data {dir}\n\n\
         {how_to_stop}"
    );
}

fn program() -> String {
    quoted(&std::env::current_exe().unwrap_or("commonplace".into()))
}

/// `path` as one word of a shell.
fn quoted(path: &Path) -> String {
    let path = path.to_string_lossy();
    if path.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c)) {
        return path.into_owned();
    }
    format!("'{}'", path.replace('\'', r"'\''"))
}
