//! What sync tools leave in place of a file or folder whose content is not on this disk.

use std::path::Path;

use anyhow::ensure;

use crate::text::read_document;

pub(super) const CAUSE: &str = "only a sync tool's placeholder is here; download it first";

/// What each tool puts before and after the real name.
const AFFIXES: [(&str, &str); 8] = [
    (".", ".icloud"),
    ("", ".nextcloud"),
    ("", ".owncloud"),
    // These two are odrive's.
    ("", ".cloud"),
    ("", ".cloudf"),
    // These two are Resilio's.
    ("", ".rsls"),
    ("", ".!sync"),
    (".syncthing.", ".tmp"),
];

/// How the files begin that Git LFS and git-annex check out until the content is fetched.
const POINTERS: [&str; 2] =
    ["version https://git-lfs.github.com/spec/v1\noid sha256:", "/annex/objects/"];
const MAX_POINTER_LINES: usize = 3;

/// The name that a placeholder of this name would stand for.
pub(super) fn real_name(name: &str) -> Option<&str> {
    let mut names = AFFIXES.iter().filter_map(|it| name.strip_circumfix(it.0, it.1));
    names.find(|name| !name.is_empty())
}

/// Whether a placeholder for `path` lies beside it.
pub(super) fn stands_in_for(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().display();
    AFFIXES
        .iter()
        .any(|(before, after)| path.with_file_name(format!("{before}{name}{after}")).exists())
}

/// The text of a Markdown file, unless the file only points to its text.
pub(super) fn read_content(path: &Path) -> anyhow::Result<String> {
    let text = read_document(path)?;
    let is_pointer = POINTERS.iter().any(|start| text.starts_with(start))
        && text.lines().count() <= MAX_POINTER_LINES;
    ensure!(!is_pointer, "only a pointer of Git LFS or git-annex is here; fetch its content first");
    Ok(text)
}
