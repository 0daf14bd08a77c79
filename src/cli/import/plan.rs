//! What differs between a folder and its base.

use std::collections::{BTreeSet, HashMap, HashSet, hash_map::Entry};

use commonplace_types::{Address, DocumentHash, nfc};
use rayon::{iter::Either, prelude::*};

use super::{
    base::Base,
    folder::{Folder, LeftOut, Skipped},
    layout::{Layout, file_name},
    placeholder::{self, read_content},
};
use crate::terminal::progress;

#[derive(Clone, Copy)]
pub(super) struct Policy {
    /// Files that are as they were last imported are sent too.
    pub(super) send_all: bool,
    pub(super) prune: bool,
    /// In a folder of bundles, a bundle of the base that has no subfolder is gone, as opposed to
    /// being some other folder's.
    pub(super) owns_every_bundle: bool,
}

/// A file to send.
pub(super) struct Changed {
    pub(super) file: String,
    /// Spelled as the base has it, if the disk spells it in another Unicode normal form.
    pub(super) address: Address,
    /// It has no base, and has not been read yet.
    pub(super) is_new: bool,
}

/// An imported document whose file no longer exists.
pub(super) struct Gone {
    pub(super) address: Address,
    pub(super) hash: DocumentHash,
    /// Whether to delete the document even if its file was removed rather than renamed.
    pub(super) should_prune: bool,
}

pub(super) struct Plan {
    pub(super) layout: Layout,
    /// How many Markdown files the folder holds.
    pub(super) files: usize,
    pub(super) is_first_import: bool,
    /// Sorted by name.
    pub(super) changed: Vec<Changed>,
    pub(super) gone: Vec<Gone>,
    /// Bundles of the base that have no subfolder, yet do not count as gone.
    pub(super) spared_bundles: BTreeSet<String>,
    pub(super) left_out: Vec<LeftOut>,
    pub(super) skipped: Skipped,
}

impl Plan {
    pub(super) fn make(folder: Folder, layout: Layout, base: &Base, policy: Policy) -> Self {
        let bar = progress("Comparing", folder.files.len());
        let twins = twins(&folder, &layout, base);
        let (changed, left_out) = folder
            .files
            .par_iter()
            .inspect(|_| bar.inc(1))
            .filter_map(|file| match twins.contains(file.as_str()) {
                true => Some(Err(LeftOut::fault(file, DUPLICATE_NAME_MESSAGE))),
                false => compare(&folder, file, &layout, base, policy).transpose(),
            })
            .partition_map(|outcome| outcome.map_or_else(Either::Right, Either::Left));
        let mut plan = Self {
            layout,
            files: folder.files.len(),
            is_first_import: base.hashes.is_empty(),
            changed,
            gone: Vec::new(),
            spared_bundles: BTreeSet::new(),
            left_out,
            skipped: folder.skipped.clone(),
        };
        plan.find_gone(&folder, base, policy);
        plan.left_out.extend(folder.left_out);
        plan
    }

    pub(super) fn prunes(&self) -> bool {
        self.gone.iter().any(|it| it.should_prune)
    }

    fn find_gone(&mut self, folder: &Folder, base: &Base, policy: Policy) {
        // Names are compared in their composed form, as copying between disks may respell them.
        let accented = folder.files.iter().filter(|file| !file.is_ascii());
        let present = accented.chain(folder.left_out.iter().map(|it| &it.name));
        let present: HashSet<_> = present.map(|name| nfc(name)).collect();
        let placeholders: HashSet<_> = folder.placeholders.iter().map(|name| nfc(name)).collect();
        let mut evicted_folders = BTreeSet::new();
        for (address, &hash) in &base.hashes {
            let is_own = self.layout.has_bundle(folder, address.bundle());
            let file = self.layout.file(address);
            if folder.holds(file) || !is_own && matches!(self.layout, Layout::Bundle(_)) {
                continue;
            }
            let file = nfc(file);
            let mut parents = file.match_indices('/').map(|(end, _)| &file[..end]);
            if parents.clone().chain([&*file]).any(|name| present.contains(name)) {
                continue;
            }
            if let Some(parent) = parents.find(|&name| placeholders.contains(name)) {
                evicted_folders.insert(parent.to_owned());
            } else if is_own || policy.owns_every_bundle {
                self.gone.push(Gone { address: address.clone(), hash, should_prune: policy.prune });
            } else {
                self.spared_bundles.insert(address.bundle().into());
            }
        }
        for name in &placeholders {
            if evicted_folders.contains(&**name) {
                self.left_out.push(LeftOut::fault(name, placeholder::CAUSE));
            } else if !file_name(name).contains('.') {
                // It is probably a folder, but nothing shows that it holds Markdown.
                self.left_out.push(LeftOut::skipped(name, placeholder::CAUSE));
            }
        }
    }
}

const DUPLICATE_NAME_MESSAGE: &str =
    "another file has the same name in another Unicode normal form; rename one";

/// The files that would reach the same document as some other file, which goes first.
fn twins<'a>(folder: &'a Folder, layout: &Layout, base: &Base) -> HashSet<&'a str> {
    let has_base = |file| {
        let address =
            layout.bundle_and_path(file).and_then(|(bundle, path)| Address::new(bundle, path).ok());
        address.is_some_and(|address| base.hashes.contains_key(&address))
    };
    let (mut firsts, mut twins) = (HashMap::new(), HashSet::new());
    for file in folder.files.iter().map(String::as_str).filter(|file| !file.is_ascii()) {
        match firsts.entry(nfc(file)) {
            Entry::Vacant(first) => _ = first.insert(file),
            Entry::Occupied(_) if !has_base(file) => _ = twins.insert(file),
            Entry::Occupied(mut first) if !has_base(first.get()) => {
                twins.insert(first.insert(file));
            }
            // Each already has a document of its own.
            Entry::Occupied(_) => {}
        }
    }
    twins
}

/// What to send for the file, unless it is as it was last imported.
fn compare(
    folder: &Folder,
    file: &str,
    layout: &Layout,
    base: &Base,
    policy: Policy,
) -> Result<Option<Changed>, LeftOut> {
    let (bundle, path) = layout
        .bundle_and_path(file)
        .ok_or_else(|| LeftOut::skipped(file, "it lies in no bundle"))?;
    let address = Address::new(bundle, path).map_err(|cause| LeftOut::fault(file, cause))?;
    let Some((address, last)) = base.find(&address) else {
        return Ok(Some(Changed { file: file.into(), address, is_new: true }));
    };
    if !policy.send_all {
        let text =
            read_content(&folder.root.join(file)).map_err(|cause| LeftOut::fault(file, cause))?;
        if DocumentHash::of(text.as_bytes()) == *last {
            return Ok(None);
        }
    }
    Ok(Some(Changed { file: file.into(), address: address.clone(), is_new: false }))
}
