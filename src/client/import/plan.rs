//! What differs between a folder and its last import.

use std::collections::{BTreeSet, HashMap, HashSet};

use commonplace_catalog::{Address, DocumentHash};
use rayon::{iter::Either, prelude::*};
use serde::Deserialize;

use super::{
    folder::{Folder, LeftOut},
    layout::Layout,
};
use crate::client::{
    api::{self, Api},
    lines::Lines,
    terminal::progress,
    text::read_document,
};

/// The hash that each document had when it was last imported, from whichever folder.
pub(super) type Imported = HashMap<Address, DocumentHash>;

pub(super) async fn fetch_imported(api: &Api) -> anyhow::Result<Imported> {
    #[derive(Deserialize)]
    struct Line {
        bundle: String,
        path: String,
        hash: String,
    }
    let mut lines = Lines::new(api.read(|| api.get("import")).await?);
    let mut imported = Imported::new();
    while let Some(line) = lines.next().await? {
        let Line { bundle, path, hash } = api::parse(&line)?;
        imported.insert(Address::new(&bundle, &path)?, hash.parse()?);
    }
    Ok(imported)
}

pub(super) struct Plan {
    pub(super) layout: Layout,
    /// How many Markdown files the folder holds.
    pub(super) files: usize,
    /// New and changed files, sorted by name. A new one has not been read yet.
    pub(super) changed: Vec<Address>,
    /// Imported documents of the folder's bundles whose files no longer exist.
    pub(super) gone: Vec<Address>,
    /// The folder's bundles.
    pub(super) bundles: BTreeSet<String>,
    /// Imported bundles that are not the folder's, or that it no longer has a trace of.
    pub(super) other_bundles: BTreeSet<String>,
    pub(super) left_out: Vec<LeftOut>,
}

impl Plan {
    /// Compares the files with `imported`. `former_bundles` count as the folder's even if their
    /// subfolders have been removed.
    pub(super) fn make(
        folder: Folder,
        layout: Layout,
        imported: &Imported,
        former_bundles: &BTreeSet<String>,
        send_all: bool,
    ) -> Self {
        let bar = progress("Comparing", folder.files.len());
        let known = if send_all { &Imported::new() } else { imported };
        let (changed, mut left_out): (Vec<_>, Vec<_>) = folder
            .files
            .par_iter()
            .inspect(|_| bar.inc(1))
            .filter_map(|file| compare(&folder, file, &layout, known).transpose())
            .partition_map(|outcome| outcome.map_or_else(Either::Right, Either::Left));

        let bundles = match &layout {
            Layout::Bundle(name) => BTreeSet::from([name.clone()]),
            Layout::Bundles => &folder.subfolders | former_bundles,
        };
        let unseen: HashSet<&str> = folder.left_out.iter().map(|it| it.name.as_str()).collect();
        let (mut gone, mut other_bundles) = (Vec::new(), BTreeSet::new());
        for address in imported.keys() {
            if !bundles.contains(address.bundle()) {
                other_bundles.insert(address.bundle());
                continue;
            }
            let file = layout.file(address);
            let parents = file.match_indices('/').map(|(end, _)| &file[..end]);
            if !folder.holds(file) && !parents.chain([file]).any(|name| unseen.contains(name)) {
                gone.push(address.clone());
            }
        }
        let other_bundles = other_bundles.into_iter().map(str::to_owned).collect();
        left_out.extend(folder.left_out);
        Self { layout, files: folder.files.len(), changed, gone, bundles, other_bundles, left_out }
    }
}

/// The file's address, unless the file is as it was last imported.
fn compare(
    folder: &Folder,
    file: &str,
    layout: &Layout,
    imported: &Imported,
) -> Result<Option<Address>, LeftOut> {
    let (bundle, path) =
        layout.place(file).ok_or_else(|| LeftOut::skipped(file, "it lies in no bundle"))?;
    let address = Address::new(bundle, path).map_err(|cause| LeftOut::fault(file, cause))?;
    let Some(last) = imported.get(&address) else { return Ok(Some(address)) };
    let text =
        read_document(&folder.root.join(file)).map_err(|cause| LeftOut::fault(file, cause))?;
    Ok((DocumentHash::of(text.as_bytes()) != *last).then_some(address))
}
