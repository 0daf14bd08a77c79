//! How a folder's files become bundles and paths.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, bail};
use commonplace_types::{Address, DocumentHash, nfc};

use super::{base::Base, folder::Folder};
use crate::{cli::options::parse_bundle, text::read_document};

/// How many files are read to tell whether a folder was imported before.
const SAMPLE_SIZE: usize = 64;

#[derive(Clone)]
pub(super) enum Layout {
    /// The folder is the bundle of this name.
    Bundle(String),
    /// Each folder inside it is a bundle.
    Bundles,
}

/// What shows how a folder was imported before.
#[derive(Clone, Copy)]
pub(super) struct Precedent<'a> {
    pub(super) documents: &'a Base,
    /// They all came from this folder, as opposed to from anywhere.
    pub(super) is_own: bool,
}

impl Layout {
    /// The layout that the folder's shape suggests, unless that would store it a second time.
    pub(super) fn infer(folder: &Folder, name: &str, precedent: Precedent) -> anyhow::Result<Self> {
        let whole = Self::Bundle(name.into());
        let (layout, other) = if folder.has_markdown_at_top() {
            parse_bundle(name)
                .with_context(|| format!("{name:?} cannot name a bundle, so pass --bundle NAME"))?;
            (whole, Self::Bundles)
        } else {
            (Self::Bundles, whole)
        };
        if let Some(earlier) = layout.earlier_name(&other, folder, precedent) {
            bail!(
                "this folder seems to have been imported under other names, such as {earlier}, \
                 so importing it as {layout} would store it twice.\n\
                 Say which you mean: --bundle NAME for one bundle, or --bundles for one a subfolder."
            );
        }
        Ok(layout)
    }

    /// The bundle and path of a file, unless it lies in no bundle.
    pub(super) fn place<'a>(&'a self, file: &'a str) -> Option<(&'a str, &'a str)> {
        match self {
            Self::Bundle(name) => Some((name, file)),
            Self::Bundles => file.split_once('/'),
        }
    }

    /// Whether the folder is this bundle, or has a subfolder for it.
    pub(super) fn has_bundle(&self, folder: &Folder, bundle: &str) -> bool {
        match self {
            Self::Bundle(name) => name == bundle || nfc(name) == nfc(bundle),
            Self::Bundles if bundle.is_ascii() => folder.subfolders.contains(bundle),
            Self::Bundles => folder.subfolders.iter().any(|name| nfc(name) == nfc(bundle)),
        }
    }

    /// The file that a document comes from.
    pub(super) fn file<'a>(&self, address: &'a Address) -> &'a str {
        match self {
            Self::Bundle(_) => address.path(),
            Self::Bundles => address.as_str(),
        }
    }

    /// An address that shows the folder to have been imported otherwise than in this layout.
    fn earlier_name(&self, other: &Self, folder: &Folder, precedent: Precedent) -> Option<Address> {
        if precedent.documents.hashes.is_empty() {
            return None;
        }
        let imported_as = |layout: &Self, file: &str| {
            let (bundle, path) = layout.place(file)?;
            Some(precedent.documents.find(&Address::new(bundle, path).ok()?)?.0)
        };
        let mut settled = 0;
        let mut displaced = Vec::new();
        for file in &folder.files {
            match imported_as(self, file) {
                Some(_) => settled += 1,
                None => displaced.extend(imported_as(other, file)),
            }
        }
        if displaced.len() > settled {
            return displaced.into_iter().next().cloned();
        }
        if settled > 0 { None } else { self.copied_from(other, folder, precedent) }
    }

    /// An imported twin of one of the files, if most have one in another bundle: the folder was
    /// renamed, or imported with `--bundle`, or along with its parent.
    fn copied_from(&self, other: &Self, folder: &Folder, precedent: Precedent) -> Option<Address> {
        let mut sample = HashMap::new();
        for file in folder.files.iter().step_by(folder.files.len() / SAMPLE_SIZE + 1) {
            if let Ok(text) = read_document(&folder.root.join(file)) {
                sample.insert((file_name(file), DocumentHash::of(text.as_bytes())), file);
            }
        }
        // A bundle whose subfolder was renamed is moved, and so is not stored twice.
        let is_renamed_bundle = |address: &Address, file| {
            precedent.is_own
                && matches!(self, Self::Bundles)
                && !other.has_bundle(folder, address.bundle())
                && self.place(file).is_some_and(|(_, path)| path == address.path())
        };
        let mut twins = HashSet::new();
        let mut example = None;
        for (address, hash) in &precedent.documents.hashes {
            let key = (file_name(address.path()), *hash);
            if let Some(&file) = sample.get(&key)
                && !self.has_bundle(folder, address.bundle())
                && !is_renamed_bundle(address, file)
            {
                twins.insert(key);
                example = Some(address);
            }
        }
        example.filter(|_| 2 * twins.len() > sample.len()).cloned()
    }
}

pub(super) fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

impl std::fmt::Display for Layout {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Bundle(name) => write!(f, "one bundle, {name:?}"),
            Self::Bundles => f.write_str("a folder of bundles"),
        }
    }
}
