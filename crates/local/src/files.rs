//! Files that only their owner may read.

use std::{
    fs::{self, DirBuilder, File},
    io::Write,
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::Path,
};

use anyhow::Context;

/// 256 random bits, safe in a URL.
pub fn new_secret() -> String {
    hex::encode(rand::random::<[u8; 32]>())
}

/// The secret in `file`, which the first call generates.
pub fn lasting_secret(file: &Path) -> anyhow::Result<String> {
    if !file.exists() {
        write_private(file, &new_secret())?;
    }
    fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))
}

/// Makes `dir` and any missing parents, closed to other users.
pub fn create_private_dir(dir: &Path) -> anyhow::Result<()> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(dir);
    created.with_context(|| format!("cannot create the folder {}", dir.display()))
}

/// Replaces `path` whole or not at all, with mode 0600.
pub fn write_private(path: &Path, text: &str) -> anyhow::Result<()> {
    let draft = path.with_added_extension("new");
    let write = || {
        // Creating it anew never follows a link that another user left in its place.
        let _ = fs::remove_file(&draft);
        let mut file = File::options().write(true).create_new(true).mode(0o600).open(&draft)?;
        file.write_all(text.as_bytes())?;
        file.sync_all()?;
        fs::rename(&draft, path)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
