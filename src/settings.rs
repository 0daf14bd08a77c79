//! Finds the local server: its data directory, and the settings that `up` leaves there.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, bail};

use crate::environment::Given;

/// The file in which a server that is ready tells clients where it is.
pub(crate) const CONNECTION_FILE: &str = "connection.env";

/// Where `up` keeps its data unless told otherwise.
pub(crate) fn default_data_dir() -> anyhow::Result<PathBuf> {
    let platform = dirs::data_local_dir().context("there is no home directory: pass --data DIR")?;
    Ok(platform.join("commonplace"))
}

/// The URL to use, or `None` for the data directory's. The command line beats the environment, and
/// where both come from the same place, the URL beats the directory.
pub(crate) fn chosen_url<'a>(
    url: Option<&'a Given<String>>,
    data: Option<&Given<PathBuf>>,
) -> Option<&'a str> {
    let data_is_typed = data.is_some_and(|dir| dir.is_typed);
    Some(&url.filter(|url| url.is_typed || !data_is_typed)?.value)
}

/// One of the settings that `up` left in `dir`.
pub(crate) fn local_setting(dir: &Path, name: &str) -> anyhow::Result<String> {
    let file = dir.join(CONNECTION_FILE);
    let text = match fs::read_to_string(&file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => bail!(
            "there is no {}: start a server with `commonplace up --detach`, \
             or name one by its URL, or with --data",
            file.display()
        ),
        text => text.with_context(|| format!("cannot read {}", file.display()))?,
    };
    let value = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
    value.map(str::to_owned).with_context(|| format!("{} does not set {name}", file.display()))
}
