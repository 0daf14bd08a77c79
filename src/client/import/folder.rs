//! Finding the Markdown files of a folder.

use std::{
    collections::BTreeSet,
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    sync::mpsc,
};

use anyhow::{Context, ensure};
use ignore::{DirEntry, WalkBuilder, WalkState};
use rayon::slice::ParallelSliceMut;

use super::ignored::Ignored;

/// What a walk found. Names are relative to `root`, with forward slashes.
pub(super) struct Folder {
    pub(super) root: PathBuf,
    /// Sorted.
    pub(super) files: Vec<String>,
    /// The folders directly inside the root, even those without Markdown.
    pub(super) subfolders: BTreeSet<String>,
    /// What is there but is not imported. Nothing at or under these names counts as gone.
    pub(super) left_out: Vec<LeftOut>,
}

/// A file or folder that is not imported, and why.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct LeftOut {
    pub(super) name: String,
    pub(super) cause: String,
    /// It should have been imported, as opposed to being skipped by rule.
    pub(super) is_fault: bool,
}

impl LeftOut {
    pub(super) fn fault(name: &str, cause: impl std::fmt::Display) -> Self {
        Self { name: name.into(), cause: format!("{cause:#}"), is_fault: true }
    }

    pub(super) fn skipped(name: &str, cause: &str) -> Self {
        Self { name: name.into(), cause: cause.into(), is_fault: false }
    }
}

enum Found {
    File(String),
    Subfolder(String),
    Link(String),
    LeftOut(LeftOut),
}

impl Folder {
    /// Walks `root`, which is canonical.
    pub(super) fn walk(root: &Path) -> anyhow::Result<Self> {
        fs::read_dir(root).with_context(|| format!("cannot read the folder {}", root.display()))?;
        let ignored = Ignored::under(root);
        let is_wanted = move |entry: &DirEntry| {
            let is_dot_folder = is_folder(entry) && is_dotted(entry.file_name());
            !is_dot_folder && !ignored.contains(entry.path(), is_folder(entry))
        };
        let walker =
            WalkBuilder::new(root).standard_filters(false).filter_entry(is_wanted).build_parallel();
        let (sender, findings) = mpsc::channel();
        walker.run(|| {
            Box::new(|entry| {
                let found = match entry {
                    Ok(entry) => classify(root, &entry),
                    Err(error) => unreadable(root, &error).map(Found::LeftOut),
                };
                found.map(|found| sender.send(found));
                WalkState::Continue
            })
        });
        drop(sender);

        let mut folder = Self {
            root: root.into(),
            files: Vec::new(),
            subfolders: BTreeSet::new(),
            left_out: Vec::new(),
        };
        let mut links = Vec::new();
        for found in findings {
            match found {
                Found::File(name) => folder.files.push(name),
                Found::Subfolder(name) => _ = folder.subfolders.insert(name),
                Found::Link(name) => links.push(name),
                Found::LeftOut(left_out) => {
                    ensure!(!left_out.name.is_empty(), "{}: {}", root.display(), left_out.cause);
                    folder.left_out.push(left_out);
                }
            }
        }
        folder.files.par_sort_unstable();
        folder.add_links(links);
        Ok(folder)
    }

    pub(super) fn holds(&self, name: &str) -> bool {
        self.files.binary_search_by(|file| file.as_str().cmp(name)).is_ok()
    }

    /// A link is followed only to a file that is imported anyway, so that it can bring in neither
    /// a file from outside nor one that is hidden or ignored.
    fn add_links(&mut self, links: Vec<String>) {
        let mut followed = Vec::new();
        for name in links {
            let target = fs::canonicalize(self.root.join(&name));
            let inside = target.as_ref().ok().and_then(|it| it.strip_prefix(&self.root).ok());
            let cause = match (&target, inside.and_then(Path::to_str)) {
                (Err(_), _) => "the link is broken",
                (Ok(_), None) => "the link leads out of the folder",
                (Ok(target), _) if target.is_dir() => "links to folders are not followed",
                (_, Some(target)) if !self.holds(target) => {
                    "the link leads to a file that is not imported"
                }
                _ => {
                    followed.push(name);
                    continue;
                }
            };
            self.left_out.push(LeftOut::skipped(&name, cause));
        }
        self.files.append(&mut followed);
        self.files.sort();
    }
}

fn classify(root: &Path, entry: &DirEntry) -> Option<Found> {
    let kind = entry.file_type()?;
    let relative = entry.path().strip_prefix(root).ok()?;
    if kind.is_dir() {
        return (entry.depth() == 1).then_some(Found::Subfolder(relative.to_str()?.into()));
    }
    if !is_markdown(entry.file_name()) {
        // It may stand for a folder, even if that is out of reach at present.
        let to_folder =
            kind.is_symlink() && !is_dotted(entry.file_name()) && !entry.path().is_file();
        return to_folder.then_some(Found::Link(relative.to_str()?.into()));
    }
    if is_companion(entry.path()) {
        return None;
    }
    Some(match relative.to_str() {
        None => {
            Found::LeftOut(LeftOut::fault(&relative.to_string_lossy(), "the name is not UTF-8"))
        }
        Some(name) if kind.is_file() => Found::File(name.into()),
        Some(name) if kind.is_symlink() => Found::Link(name.into()),
        Some(name) => Found::LeftOut(LeftOut::skipped(name, "it is not a regular file")),
    })
}

/// What the walk could not read.
fn unreadable(root: &Path, error: &ignore::Error) -> Option<LeftOut> {
    let cause = error.io_error()?;
    let mut error = error;
    let path = loop {
        match error {
            ignore::Error::WithPath { path, .. } => break path.as_path(),
            ignore::Error::WithDepth { err, .. } => error = err,
            _ => break root,
        }
    };
    let name = path.strip_prefix(root).ok()?.to_string_lossy();
    Some(LeftOut::fault(&name, cause.kind()))
}

pub(super) fn is_markdown(name: &OsStr) -> bool {
    name.as_encoded_bytes().last_chunk::<3>().is_some_and(|end| end.eq_ignore_ascii_case(b".md"))
}

pub(super) fn is_dotted(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}

/// Whether this is what macOS (`._note.md`) or Emacs (`.#note.md`) keeps beside `note.md`.
fn is_companion(path: &Path) -> bool {
    let name = path.file_name().and_then(OsStr::to_str).unwrap_or_default();
    let original = name.strip_prefix("._").or(name.strip_prefix(".#"));
    original.is_some_and(|original| path.with_file_name(original).exists())
}
