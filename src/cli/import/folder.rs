//! Finding the Markdown files of a folder.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::{OsStr, OsString},
    fs::{self, FileType},
    io,
    path::{Path, PathBuf},
};

use anyhow::Context;
use commonplace_types::strip_extension;
use rayon::prelude::*;

use super::{ignored::Rules, placeholder};

/// What a walk found. Names are relative to `root`, with forward slashes.
#[derive(Default)]
pub(super) struct Folder {
    pub(super) root: PathBuf,
    /// Sorted.
    pub(super) files: Vec<String>,
    /// The folders directly inside the root, even those without Markdown.
    pub(super) subfolders: BTreeSet<String>,
    /// What is there but is not imported. Nothing at or under these names counts as gone.
    pub(super) left_out: Vec<LeftOut>,
    /// Names that are not Markdown's and that only a placeholder stands for. Each may be a folder.
    pub(super) placeholders: Vec<String>,
    pub(super) skipped: Skipped,
}

/// What is skipped by rule, and is too common to be named.
#[derive(Clone, Default)]
pub(super) struct Skipped {
    /// The files that are not Markdown, by their extension in lower case.
    pub(super) extensions: BTreeMap<String, usize>,
    /// The Markdown files and the folders that git ignores.
    pub(super) ignored: usize,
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
    Folder(PathBuf, Rules),
    Link(String),
    Placeholder(String),
    LeftOut(LeftOut),
    OtherExtension(String),
    Ignored,
}

impl Folder {
    /// Walks `root`, which is canonical.
    pub(super) fn walk(root: &Path) -> anyhow::Result<Self> {
        let mut folder = Self { root: root.into(), ..Self::default() };
        let (mut level, mut links) = (vec![(root.to_owned(), Rules::above(root)?)], Vec::new());
        while !level.is_empty() {
            let visits = level.par_drain(..).map(|(dir, rules)| visit(root, &dir, rules));
            for found in visits.collect::<anyhow::Result<Vec<_>>>()?.into_iter().flatten() {
                match found {
                    Found::File(name) => folder.files.push(name),
                    Found::Folder(dir, rules) => {
                        if dir.parent() == Some(root) {
                            folder.subfolders.insert(name_under(root, &dir));
                        }
                        level.push((dir, rules));
                    }
                    Found::Link(name) => links.push(name),
                    Found::Placeholder(name) => folder.placeholders.push(name),
                    Found::LeftOut(left_out) => folder.left_out.push(left_out),
                    Found::OtherExtension(extension) => {
                        *folder.skipped.extensions.entry(extension).or_default() += 1;
                    }
                    Found::Ignored => folder.skipped.ignored += 1,
                }
            }
        }
        folder.files.par_sort_unstable();
        folder.add_links(links);
        Ok(folder)
    }

    /// Whether Markdown lies directly in the root, even if it is out of reach at present.
    pub(super) fn has_markdown_at_top(&self) -> bool {
        let faults = self.left_out.iter().filter(|it| it.is_fault).map(|it| &it.name);
        self.files.iter().chain(faults).any(|it| !it.contains('/') && is_markdown(it.as_ref()))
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

/// What lies directly in `dir`. `rules` are those that hold around it.
fn visit(root: &Path, dir: &Path, rules: Rules) -> anyhow::Result<Vec<Found>> {
    let entries = match list(dir) {
        Err(error) if dir != root => {
            return Ok(vec![Found::LeftOut(LeftOut::fault(&name_under(root, dir), error.kind()))]);
        }
        listed => listed.with_context(|| format!("cannot read the folder {}", root.display()))?,
    };
    // Most folders have no rules of their own, and the listing shows that at no cost.
    let may_hold_rules = |name: &OsStr| {
        let name = name.to_str().unwrap_or_default();
        let name = placeholder::real_name(name).unwrap_or(name);
        name.eq_ignore_ascii_case(".git") || name.eq_ignore_ascii_case(".gitignore")
    };
    let has_rules = entries.iter().any(|(name, _)| may_hold_rules(name));
    let rules = if has_rules { rules.enter(dir)? } else { rules };
    let mut found = Vec::with_capacity(entries.len());
    for (name, kind) in entries {
        let path = dir.join(name);
        found.extend(classify_placeholder(root, &path, kind, &rules));
        found.extend(classify(root, path, kind, &rules));
    }
    Ok(found)
}

fn list(dir: &Path) -> io::Result<Vec<(OsString, FileType)>> {
    let entries = fs::read_dir(dir)?;
    entries.map(|entry| entry.and_then(|it| Ok((it.file_name(), it.file_type()?)))).collect()
}

/// The rules are asked about the real name, since many ignore the placeholders themselves.
fn classify_placeholder(root: &Path, path: &Path, kind: FileType, rules: &Rules) -> Option<Found> {
    let own_name = path.file_name()?;
    let real = path.with_file_name(placeholder::real_name(own_name.to_str()?)?);
    // A folder such as `example.cloud` is just that.
    if kind.is_dir() && !is_dotted(own_name) || real.exists() {
        return None;
    }
    let (name, is_file) = (name_under(root, &real), is_markdown(real.as_os_str()));
    if rules.ignore(&real, !is_file) {
        None
    } else if is_file {
        Some(Found::LeftOut(LeftOut::fault(&name, placeholder::CAUSE)))
    } else {
        Some(Found::Placeholder(name))
    }
}

fn classify(root: &Path, path: PathBuf, kind: FileType, rules: &Rules) -> Option<Found> {
    let own_name = path.file_name()?;
    let is_markdown = !kind.is_dir() && is_markdown(own_name);
    if is_dotted(own_name) && (!is_markdown || is_companion(&path)) {
        return None;
    }
    if rules.ignore(&path, kind.is_dir()) {
        return (is_markdown || kind.is_dir()).then_some(Found::Ignored);
    }
    if kind.is_dir() {
        return Some(Found::Folder(path, rules.clone()));
    }
    // A link may stand for a folder, even if that is out of reach at present.
    let may_be_folder = kind.is_symlink() && !path.is_file();
    if !is_markdown && !may_be_folder {
        let extension = path.extension().unwrap_or_default().to_string_lossy();
        return Some(Found::OtherExtension(extension.to_lowercase()));
    }
    Some(match path.strip_prefix(root).ok()?.to_str() {
        None if !is_markdown => return None,
        None => Found::LeftOut(LeftOut::fault(&name_under(root, &path), "the name is not UTF-8")),
        Some(name) if kind.is_file() => Found::File(name.into()),
        Some(name) if kind.is_symlink() => Found::Link(name.into()),
        Some(name) => Found::LeftOut(LeftOut::skipped(name, "it is not a regular file")),
    })
}

fn name_under(root: &Path, path: &Path) -> String {
    path.strip_prefix(root).unwrap_or(path).to_string_lossy().into()
}

pub(super) fn is_markdown(name: &OsStr) -> bool {
    strip_extension(&name.to_string_lossy()).is_some()
}

pub(super) fn is_dotted(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

/// Whether this is what macOS (`._note.md`) or Emacs (`.#note.md`) keeps beside `note.md`.
fn is_companion(path: &Path) -> bool {
    let name = path.file_name().and_then(OsStr::to_str).unwrap_or_default();
    let original = name.strip_prefix("._").or(name.strip_prefix(".#"));
    original.is_some_and(|original| path.with_file_name(original).exists())
}
