//! Which document a link leads to.

use commonplace_markdown::{Link, LinkKind};
use commonplace_types::{Address, FOLDER_PAGES, strip_extension};

use crate::{
    document::Role,
    paths::{Hit, Paths, Probe},
    table::{Slot, Table},
};

/// Probes in order of preference. Within one tier an exact hit beats an earlier loose one; any hit
/// beats every later tier.
pub(crate) struct Probes<'a> {
    source: &'a Address,
    probes: Vec<(usize, Probe)>,
    tiers: usize,
}

/// The outcome of asking a link's probes.
pub(crate) struct Resolution {
    /// A concept if any answers, else a navigation file.
    pub(crate) target: Option<Slot>,
    /// How many of the probes, from the first, could change the target if a new document answered
    /// them.
    pub(crate) watched: u8,
}

impl<'a> Probes<'a> {
    pub(crate) fn of(source: &'a Address, link: Link<'_>) -> Self {
        let mut probes = Self { source, probes: Vec::new(), tiers: 0 };
        let decoded = link.decoded();
        match link.kind {
            LinkKind::Path => probes.add_path(&decoded),
            LinkKind::Wiki => {
                // Note editors write a file's name into a wikilink as it is, `%` and all.
                probes.add_wikilink(link.target);
                if decoded != link.target {
                    probes.add_wikilink(&decoded);
                }
                probes.add_other_names(link.target);
                if decoded != link.target {
                    probes.add_other_names(&decoded);
                }
            }
            LinkKind::Resource => probes.add_resource(&decoded),
        }
        probes
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Probe> {
        self.probes.iter().map(|(_, probe)| probe)
    }

    pub(crate) fn resolve(&self, table: &Table, paths: &Paths) -> Resolution {
        if let Some((hit, asked)) = self.best(table, paths, Role::Concept) {
            let watched = asked - usize::from(hit.is_final);
            return Resolution { target: Some(hit.slot), watched: watched as u8 };
        }
        let target = self.best(table, paths, Role::Navigation).map(|(hit, _)| hit.slot);
        Resolution { target, watched: self.probes.len() as u8 }
    }

    /// The best hit, and how many probes it took to be sure of it.
    fn best(&self, table: &Table, paths: &Paths, role: Role) -> Option<(Hit, usize)> {
        let mut asked = 0;
        for tier in self.probes.chunk_by(|(a, _), (b, _)| a == b) {
            let mut loose = None;
            for (_, probe) in tier {
                asked += 1;
                match paths.ask(table, probe, self.source.bundle(), role) {
                    Some(hit) if !hit.is_loose => return Some((hit, asked)),
                    hit => loose = loose.or(hit),
                }
            }
            if let Some(hit) = loose {
                return Some((hit, asked));
            }
        }
        None
    }

    fn add_tier(&mut self, probes: impl IntoIterator<Item = Option<Probe>>) {
        self.probes.extend(probes.into_iter().flatten().map(|probe| (self.tiers, probe)));
        self.tiers += 1;
    }

    fn add_path(&mut self, path: &str) {
        let page = |folder| Some(Probe::Page { path: join(folder, path)?, may_be_folder: true });
        if path.starts_with('/') {
            return self.add_tier([page(self.source.bundle())]);
        }
        self.add_tier([page(self.source.folder())]);
        // A link to `index.md` or `log.md` may well mean a navigation file, which no probe for
        // concepts sees. Looking on would take it to some other folder's page.
        let name = strip_extension(path).and_then(|stem| stem.rsplit('/').next());
        let may_be_navigation = matches!(name, Some("index" | "log"));
        if !may_be_navigation && let Some(folder) = site_folder(self.source) {
            self.add_tier([page(folder)]);
        }
    }

    fn add_wikilink(&mut self, name: &str) {
        if is_explicit_path(name) {
            return self.add_path(name);
        }
        let file = |path| Some(Probe::Page { path, may_be_folder: false });
        let ending = |in_own_bundle| {
            let ending = strip_extension(name).unwrap_or(name).to_owned();
            Some(Probe::Ending { ending, in_own_bundle })
        };
        let (bundle, folder) = (self.source.bundle(), self.source.folder());
        let beside = if folder == bundle { None } else { file([folder, "/", name].concat()) };
        self.add_tier([file([bundle, "/", name].concat()), beside, ending(true)]);
        let whole = if name.contains('/') { file(name.to_owned()) } else { None };
        self.add_tier([whole, ending(false)]);
    }

    /// What a wikilink may mean when no file has its name: a folder that has a page, or an alias.
    fn add_other_names(&mut self, name: &str) {
        if is_explicit_path(name) {
            return;
        }
        let folder = name.trim_end_matches('/');
        for in_own_bundle in [true, false] {
            let page =
                |page| Some(Probe::Ending { ending: [folder, "/", page].concat(), in_own_bundle });
            // The folder may be a bundle, or start with one.
            let whole = Probe::Page { path: folder.to_owned(), may_be_folder: true };
            self.add_tier(
                FOLDER_PAGES.map(page).into_iter().chain([(!in_own_bundle).then_some(whole)]),
            );
            self.add_tier([Some(Probe::Alias { alias: name.to_owned(), in_own_bundle })]);
        }
    }

    /// Writers of the Open Knowledge Format start these at the bundle, with or without a slash.
    fn add_resource(&mut self, path: &str) {
        let file = |folder| Some(Probe::Page { path: join(folder, path)?, may_be_folder: false });
        if !path.starts_with('/') {
            self.add_tier([file(self.source.folder())]);
        }
        if !path.starts_with('.') {
            self.add_tier([file(self.source.bundle())]);
        }
    }
}

/// Whether a wikilink says where it starts from, and so is a path rather than an ending.
pub(crate) fn is_explicit_path(name: &str) -> bool {
    ["/", "./", "../"].iter().any(|start| name.starts_with(start))
}

/// The folder that a site generator serves a page as, where that is not the one it lies in.
pub(crate) fn site_folder(page: &Address) -> Option<&str> {
    strip_extension(page.as_str()).filter(|_| !matches!(page.ending(1), "index" | "_index"))
}

/// Follows `path` from `folder`; `None` if that ends at or passes above the tenant's root.
pub(crate) fn join(folder: &str, path: &str) -> Option<String> {
    let mut joined = String::with_capacity(folder.len() + path.len() + 1);
    joined.push_str(folder);
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." if joined.is_empty() => return None,
            ".." => joined.truncate(joined.rfind('/').unwrap_or(0)),
            _ if joined.is_empty() => joined.push_str(segment),
            _ => joined.extend(["/", segment]),
        }
    }
    Some(joined).filter(|joined| !joined.is_empty())
}
