//! Finding documents by what a link says of their path, whatever its case and normal form.

use std::{collections::BTreeSet, hash::BuildHasher};

use commonplace_markdown::fold;
use commonplace_types::{Address, EXTENSIONS, FOLDER_PAGES, nfc, segment_count, strip_extension};
use foldhash::quality::RandomState;

use crate::{
    document::{Document, Role},
    groups::Groups,
    table::{Slot, Table},
};

/// How an address goes on after a link's path: the place of the folder's page, counted from 1, and
/// that of the extension, counted from 1. Zero stands for none, and the lowest is the best.
type Completion = (usize, usize);

/// One question that resolving a link asks.
pub(crate) enum Probe {
    /// Which document is at this path, which starts with a bundle?
    Page { path: String, may_be_folder: bool },
    /// Which document's path ends with this, in the link's own bundle or in any?
    Ending { ending: String, in_own_bundle: bool },
    /// Which document has this among its `aliases`, in the link's own bundle or in any?
    Alias { alias: String, in_own_bundle: bool },
}

/// An answer to a [`Probe`].
#[derive(Clone, Copy)]
pub(crate) struct Hit {
    pub(crate) slot: Slot,
    /// It matches without regard to case or normal form only.
    pub(crate) is_loose: bool,
    /// No document that could be added would be a better answer.
    pub(crate) is_final: bool,
}

/// The key under which a link waits for a document that would answer one of its probes. If two keys
/// collide, a link is only resolved again without need.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Watch(u32);

#[derive(Clone, Default)]
pub(crate) struct Paths {
    /// Each document under its path, and a folder's own page under the folder as well.
    pages: Groups,
    /// Each document under every ending of its path, in the order of `precedence`.
    endings: Groups,
    /// Each document under each of its aliases, in the order of `precedence`.
    aliases: Groups,
    hasher: RandomState,
}

impl Paths {
    /// Indexes a document, and returns the keys of the links that may now resolve to it.
    pub(crate) fn insert(&mut self, table: &Table, slot: Slot) -> Vec<Watch> {
        let address = table[slot].address();
        let mut watches = Vec::new();
        for key in self.page_keys(address) {
            self.pages.insert(key, 0, slot);
            watches.push(Watch(key as u32));
        }
        for segments in 1..=address.depth() {
            let ending = address.ending(segments);
            let folded = fold(ending);
            let (key, position) = self.place(table, &table[slot], &folded, segments);
            // A document behind another of its spelling and bundle answers no probe.
            let ahead = self.endings.get(key)[..position].last().map(|&s| table[s].address());
            let ahead = ahead.filter(|ahead| ahead.ending(segments) == ending);
            if ahead.is_none() {
                watches.push(self.ending_watch(&folded, None));
            }
            if ahead.is_none_or(|ahead| ahead.bundle() != address.bundle()) {
                watches.push(self.ending_watch(&folded, Some(address.bundle())));
            }
            self.endings.insert(key, position, slot);
        }
        for alias in folded_aliases(&table[slot]) {
            let (key, position) = self.alias_place(table, &table[slot], &alias);
            self.aliases.insert(key, position, slot);
            watches.extend(
                [None, Some(address.bundle())].map(|bundle| self.ending_watch(&alias, bundle)),
            );
        }
        watches
    }

    pub(crate) fn remove(&mut self, table: &Table, slot: Slot) {
        let address = table[slot].address();
        for key in self.page_keys(address) {
            if let Some(position) = self.pages.get(key).iter().position(|&other| other == slot) {
                self.pages.remove(key, position);
            }
        }
        for segments in 1..=address.depth() {
            let folded = fold(address.ending(segments));
            let (key, position) = self.place(table, &table[slot], &folded, segments);
            self.endings.remove(key, position);
        }
        for alias in folded_aliases(&table[slot]) {
            let (key, position) = self.alias_place(table, &table[slot], &alias);
            self.aliases.remove(key, position);
        }
    }

    /// The document whose path without extension is `path`, with or else without its bundle in
    /// front, unless there are several.
    pub(crate) fn only_at(&self, table: &Table, path: &str) -> Option<Slot> {
        let (path, segments) = (nfc(path), segment_count(path));
        let is_path = |written: Option<&str>| written.is_some_and(|written| nfc(written) == path);
        let with_bundle = self.pages.get(self.page_key(&path)).iter();
        let with_bundle =
            with_bundle.filter(|&&slot| is_path(strip_extension(table[slot].address().as_str())));
        let keys = [Role::Concept, Role::Navigation]
            .map(|role| self.ending_key(&fold(&path), segments, role));
        let within = keys.into_iter().flat_map(|key| self.endings.get(key));
        let within = within.filter(|&&slot| is_path(strip_extension(table[slot].address().path())));
        only(with_bundle.copied()).or_else(|| only(within.copied()))
    }

    /// The concepts whose paths, without extension, end with these segments in any letter case.
    pub(crate) fn ending_with(&self, ending: &str) -> &[Slot] {
        self.endings.get(self.ending_key(&fold(ending), segment_count(ending), Role::Concept))
    }

    /// The best answer among documents of this role, for a link in `bundle`.
    pub(crate) fn ask(
        &self,
        table: &Table,
        probe: &Probe,
        bundle: &str,
        role: Role,
    ) -> Option<Hit> {
        match probe {
            Probe::Page { path, may_be_folder } => self.page(table, path, *may_be_folder, role),
            Probe::Ending { ending, in_own_bundle } => {
                self.ending(table, ending, in_own_bundle.then_some(bundle), role)
            }
            Probe::Alias { alias, in_own_bundle } => {
                self.alias(table, alias, in_own_bundle.then_some(bundle), role)
            }
        }
    }

    pub(crate) fn watch(&self, probe: &Probe, bundle: &str) -> Watch {
        match probe {
            Probe::Page { path, .. } => Watch(self.page_key(path) as u32),
            Probe::Ending { ending: name, in_own_bundle }
            | Probe::Alias { alias: name, in_own_bundle } => {
                self.ending_watch(&fold(name), in_own_bundle.then_some(bundle))
            }
        }
    }

    fn page(&self, table: &Table, path: &str, may_be_folder: bool, role: Role) -> Option<Hit> {
        let candidates = self.pages.get(self.page_key(path)).iter();
        let fits = candidates.filter(|&&slot| table[slot].role() == role).filter_map(|&slot| {
            let address = table[slot].address().as_str();
            let fit = fit(path, address).filter(|(_, (page, _))| may_be_folder || *page == 0)?;
            Some((fit, address, slot))
        });
        let ((is_loose, completion), _, slot) = fits.min()?;
        let best_possible = (0, usize::from(strip_extension(path).is_none()));
        Some(Hit { slot, is_loose, is_final: !is_loose && completion == best_possible })
    }

    fn ending(&self, table: &Table, ending: &str, bundle: Option<&str>, role: Role) -> Option<Hit> {
        let (folded, segments) = (fold(ending), segment_count(ending));
        let address = |slot: &Slot| table[*slot].address();
        let mut rest = self.endings.get(self.ending_key(&folded, segments, role));
        let mut leaders = Vec::new();
        while let Some(first) = rest.first() {
            let spelling = address(first).ending(segments);
            let alike;
            (alike, rest) =
                rest.split_at(rest.partition_point(|s| address(s).ending(segments) == spelling));
            let start =
                bundle.map_or(0, |own| alike.partition_point(|s| address(s).bundle() < own));
            let is_loose = spelling != ending;
            if let Some(leader) = alike.get(start)
                && bundle.is_none_or(|own| address(leader).bundle() == own)
                && (!is_loose || fold(spelling) == folded)
            {
                leaders.push((is_loose, precedence(address(leader)), *leader));
            }
        }
        let (is_loose, _, slot) = leaders.into_iter().min()?;
        Some(Hit { slot, is_loose, is_final: false })
    }

    fn alias(&self, table: &Table, alias: &str, bundle: Option<&str>, role: Role) -> Option<Hit> {
        let group = self.aliases.get(self.ending_key(&fold(alias), 0, role));
        let bundle_of = |slot: Slot| table[slot].address().bundle();
        let start = bundle.map_or(0, |own| group.partition_point(|&slot| bundle_of(slot) < own));
        let slot =
            *group.get(start).filter(|&&slot| bundle.is_none_or(|own| bundle_of(slot) == own))?;
        Some(Hit { slot, is_loose: false, is_final: false })
    }

    /// The group of one of a document's aliases, and its position there.
    fn alias_place(&self, table: &Table, of: &Document, folded: &str) -> (u64, usize) {
        let (key, rank) = (self.ending_key(folded, 0, of.role()), precedence(of.address()));
        (
            key,
            self.aliases.get(key).partition_point(|&slot| precedence(table[slot].address()) < rank),
        )
    }

    /// The group of one of a document's endings, and its position there.
    fn place(&self, table: &Table, of: &Document, folded: &str, segments: usize) -> (u64, usize) {
        let key = self.ending_key(folded, segments, of.role());
        let (ending, rank) = (of.address().ending(segments), precedence(of.address()));
        let position = self.endings.get(key).partition_point(|&slot| {
            let other = table[slot].address();
            other.ending(segments).cmp(ending).then_with(|| precedence(other).cmp(&rank)).is_lt()
        });
        (key, position)
    }

    fn page_keys(&self, address: &Address) -> impl Iterator<Item = u64> + use<> {
        let folder = address.stands_for_folder().then(|| self.page_key(address.folder()));
        [self.page_key(address.as_str())].into_iter().chain(folder)
    }

    /// The same for a path with and without its extension, so that one look finds every completion.
    fn page_key(&self, path: &str) -> u64 {
        let folded = fold(path);
        let stems = std::iter::successors(Some(&*folded), |path| strip_extension(path));
        self.hasher.hash_one(stems.last())
    }

    /// Endings whose hashes collide share a group; its order holds if they agree on the rest.
    fn ending_key(&self, folded: &str, segments: usize, role: Role) -> u64 {
        self.hasher.hash_one(folded) << 12 | (segments.min(0x7ff) as u64) << 1 | role as u64
    }

    fn ending_watch(&self, folded: &str, bundle: Option<&str>) -> Watch {
        Watch(self.hasher.hash_one((folded, bundle)) as u32)
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.pages.heap_bytes() + self.endings.heap_bytes() + self.aliases.heap_bytes()
    }
}

/// Of documents that end alike, a wikilink means the first in this order.
fn precedence(address: &Address) -> (&str, usize, &str) {
    (address.bundle(), address.depth(), address.path())
}

/// Whether `address` completes `path` only loosely, and by which completion.
fn fit(path: &str, address: &str) -> Option<(bool, Completion)> {
    if let Some(exact) = address.strip_prefix(path).and_then(|rest| completion(rest, str::eq)) {
        return Some((false, exact));
    }
    let address = fold(address);
    Some((true, completion(address.strip_prefix(&*fold(path))?, str::eq_ignore_ascii_case)?))
}

fn completion(rest: &str, same: fn(&str, &str) -> bool) -> Option<Completion> {
    if rest.is_empty() {
        return Some((0, 0));
    }
    let place = |names: &[&str], name: &str| Some(1 + names.iter().position(|it| same(it, name))?);
    let stem = strip_extension(rest)?;
    let page = if stem.is_empty() { 0 } else { place(&FOLDER_PAGES, stem.strip_prefix('/')?)? };
    Some((page, place(&EXTENSIONS, &rest[stem.len()..])?))
}

fn folded_aliases(document: &Document) -> BTreeSet<String> {
    document.compiled().aliases().map(|alias| fold(alias).into_owned()).collect()
}

fn only(mut slots: impl Iterator<Item = Slot>) -> Option<Slot> {
    slots.next().filter(|_| slots.next().is_none())
}
