//! How a folder's files become bundles and paths.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, bail};
use commonplace_types::{Address, DocumentHash, nfc};

use super::{base::Base, folder::Folder};
use crate::{cli::options::parse_bundle, text::read_document};

/// How many files are read to tell whether a folder was imported before.
const MAX_SAMPLED_FILES: usize = 64;

#[derive(Clone)]
pub(super) enum Layout {
    /// The folder is the bundle of this name.
    Bundle(String),
    /// Each folder inside it is a bundle.
    Bundles,
}

/// The documents on the server from which the layout of an earlier import is inferred.
#[derive(Clone, Copy)]
pub(super) struct PriorImport<'a> {
    pub(super) documents: &'a Base,
    /// Whether all of `documents` are known to have been imported from this folder.
    pub(super) is_from_folder: bool,
}

impl Layout {
    /// The layout that the folder's shape suggests, unless that would store it a second time.
    pub(super) fn infer(folder: &Folder, name: &str, prior: PriorImport) -> anyhow::Result<Self> {
        let one_bundle = Self::Bundle(name.into());
        let (layout, other) = if folder.has_markdown_at_top() {
            parse_bundle(name)
                .with_context(|| format!("{name:?} cannot name a bundle, so pass --bundle NAME"))?;
            (one_bundle, Self::Bundles)
        } else {
            (Self::Bundles, one_bundle)
        };
        if let Some(earlier) = layout.prior_address(&other, folder, prior) {
            bail!(
                "this folder seems to have been imported under other names, such as {earlier}, \
                 so importing it as {layout} would store it twice.\n\
                 Say which you mean: --bundle NAME for one bundle, or --bundles for one a subfolder."
            );
        }
        Ok(layout)
    }

    /// The bundle and path of a file, unless it lies in no bundle.
    pub(super) fn bundle_and_path<'a>(&'a self, file: &'a str) -> Option<(&'a str, &'a str)> {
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
    fn prior_address(&self, other: &Self, folder: &Folder, prior: PriorImport) -> Option<Address> {
        if prior.documents.hashes.is_empty() {
            return None;
        }
        let imported_as = |layout: &Self, file: &str| {
            let (bundle, path) = layout.bundle_and_path(file)?;
            Some(prior.documents.find(&Address::new(bundle, path).ok()?)?.0)
        };
        let mut in_this_layout = 0;
        let mut in_other_layout = Vec::new();
        for file in &folder.files {
            match imported_as(self, file) {
                Some(_) => in_this_layout += 1,
                None => in_other_layout.extend(imported_as(other, file)),
            }
        }
        if in_other_layout.len() > in_this_layout {
            return in_other_layout.into_iter().next().cloned();
        }
        if in_this_layout > 0 { None } else { self.find_duplicate(other, folder, prior) }
    }

    /// A stored copy of one sampled file, if most have a copy in another bundle: the folder was
    /// renamed, or imported with `--bundle`, or along with its parent.
    fn find_duplicate(&self, other: &Self, folder: &Folder, prior: PriorImport) -> Option<Address> {
        let mut sample = HashMap::new();
        for file in folder.files.iter().step_by(folder.files.len() / MAX_SAMPLED_FILES + 1) {
            if let Ok(text) = read_document(&folder.root.join(file)) {
                sample.insert((file_name(file), DocumentHash::of(text.as_bytes())), file);
            }
        }
        // A bundle whose subfolder was renamed is moved, and so is not stored twice.
        let is_renamed_bundle = |address: &Address, file| {
            prior.is_from_folder
                && matches!(self, Self::Bundles)
                && !other.has_bundle(folder, address.bundle())
                && self.bundle_and_path(file).is_some_and(|(_, path)| path == address.path())
        };
        let mut duplicates = HashSet::new();
        let mut example = None;
        for (address, hash) in &prior.documents.hashes {
            let key = (file_name(address.path()), *hash);
            if let Some(&file) = sample.get(&key)
                && !self.has_bundle(folder, address.bundle())
                && !is_renamed_bundle(address, file)
            {
                duplicates.insert(key);
                example = Some(address);
            }
        }
        example.filter(|_| 2 * duplicates.len() > sample.len()).cloned()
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
