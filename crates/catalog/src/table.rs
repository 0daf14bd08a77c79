//! The documents, by slot and by address.

use std::{collections::BTreeMap, hash::BuildHasher, ops::Index, sync::Arc};

use commonplace_types::{Address, nfc, nfd};
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::document::Document;

/// A small number that a document keeps until it is removed; then another may get it.
///
/// Slots depend on the order of changes, so no answer may depend on them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Slot(pub u32);

impl Slot {
    /// The position in a vector kept beside the catalog.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Default)]
struct Bundle {
    by_path: HashTable<Slot>,
    concepts: usize,
}

#[derive(Clone, Default)]
pub(crate) struct Table {
    documents: Vec<Option<Arc<Document>>>,
    /// Reused last in, first out, so that undoing changes gives each document its old slot.
    vacant: Vec<Slot>,
    bundles: BTreeMap<Box<str>, Bundle>,
    /// How many documents lie in each bundle and folder whose name is not ASCII.
    non_ascii_folders: BTreeMap<Box<str>, usize>,
    hasher: RandomState,
    pub(crate) concepts: usize,
    /// How many bundles hold a concept.
    pub(crate) bundle_count: usize,
    pub(crate) source_bytes: u64,
    pub(crate) document_heap_bytes: usize,
}

impl Table {
    pub(crate) fn get(&self, slot: Slot) -> Option<&Arc<Document>> {
        self.documents.get(slot.index())?.as_ref()
    }

    pub(crate) fn find(&self, bundle: &str, path: &str) -> Option<Slot> {
        let by_path = &self.bundles.get(bundle)?.by_path;
        by_path
            .find(self.hasher.hash_one(path), |&slot| self[slot].address().path() == path)
            .copied()
    }

    pub(crate) fn slot(&self, address: &Address) -> Option<Slot> {
        self.find(address.bundle(), address.path())
    }

    /// Adds a document at an address that has none.
    pub(crate) fn insert(&mut self, document: Arc<Document>) -> Slot {
        let slot = self.vacant.pop().unwrap_or_else(|| {
            self.documents.push(None);
            Slot(self.documents.len() as u32 - 1)
        });
        let address = document.address();
        for folder in non_ascii_folders(address) {
            *self.non_ascii_folders.entry(folder.into()).or_default() += 1;
        }
        let bundle = match self.bundles.get_mut(address.bundle()) {
            Some(bundle) => bundle,
            None => self.bundles.entry(address.bundle().into()).or_default(),
        };
        let rehash = |slot: &Slot| {
            let other = self.documents[slot.index()].as_ref();
            other.map_or(0, |other| self.hasher.hash_one(other.address().path()))
        };
        bundle.by_path.insert_unique(self.hasher.hash_one(address.path()), slot, rehash);
        self.bundle_count += usize::from(document.is_concept() && bundle.concepts == 0);
        bundle.concepts += usize::from(document.is_concept());
        self.concepts += usize::from(document.is_concept());
        self.fill(slot, document);
        slot
    }

    /// Puts a document of the same address and role in place of the one in `slot`.
    pub(crate) fn replace(&mut self, slot: Slot, document: Arc<Document>) {
        self.clear(slot);
        self.fill(slot, document);
    }

    pub(crate) fn remove(&mut self, slot: Slot) {
        let Some(document) = self.clear(slot) else { return };
        let address = document.address();
        for folder in non_ascii_folders(address) {
            match self.non_ascii_folders.get_mut(folder) {
                Some(count) if *count > 1 => *count -= 1,
                _ => _ = self.non_ascii_folders.remove(folder),
            }
        }
        self.vacant.push(slot);
        self.concepts -= usize::from(document.is_concept());
        let Some(bundle) = self.bundles.get_mut(address.bundle()) else { return };
        bundle.concepts -= usize::from(document.is_concept());
        self.bundle_count -= usize::from(document.is_concept() && bundle.concepts == 0);
        let hash = self.hasher.hash_one(address.path());
        if let Ok(entry) = bundle.by_path.find_entry(hash, |&other| other == slot) {
            entry.remove();
        }
        if bundle.by_path.is_empty() {
            self.bundles.remove(address.bundle());
        }
    }

    fn fill(&mut self, slot: Slot, document: Arc<Document>) {
        self.source_bytes += document.bytes();
        self.document_heap_bytes += document.heap_bytes();
        self.documents[slot.index()] = Some(document);
    }

    fn clear(&mut self, slot: Slot) -> Option<Arc<Document>> {
        let document = self.documents[slot.index()].take()?;
        self.source_bytes -= document.bytes();
        self.document_heap_bytes -= document.heap_bytes();
        Some(document)
    }

    pub(crate) fn len(&self) -> usize {
        self.documents.len() - self.vacant.len()
    }

    pub(crate) fn slot_count(&self) -> usize {
        self.documents.len()
    }

    pub(crate) fn documents(&self) -> impl Iterator<Item = &Arc<Document>> {
        self.documents.iter().flatten()
    }

    pub(crate) fn slots_in(&self, bundle: &str) -> impl Iterator<Item = Slot> + use<'_> {
        self.bundles.get(bundle).into_iter().flat_map(|bundle| bundle.by_path.iter().copied())
    }

    /// `address` with its bundle and folders in the Unicode normal form that they already have.
    pub(crate) fn in_stored_folders(&self, address: &Address) -> Option<Address> {
        let mut folder = String::new();
        for given in address.folder().split('/') {
            let forms = [given.to_owned(), nfc(given).into_owned(), nfd(given)];
            let is_stored =
                |form: &&String| self.non_ascii_folders.contains_key(&*format!("{folder}{form}"));
            let form = forms.iter().find(is_stored).unwrap_or(&forms[0]);
            folder.extend([form, "/"]);
        }
        let (bundle, within) = folder.split_once('/')?;
        Address::new(bundle, &[within, address.file_name()].concat()).ok()
    }

    /// The bundles that hold a concept, sorted.
    pub(crate) fn bundles(&self) -> impl Iterator<Item = &str> {
        self.bundles.iter().filter(|(_, bundle)| bundle.concepts > 0).map(|(name, _)| &**name)
    }

    /// The name as stored, if that bundle holds a concept.
    pub(crate) fn bundle(&self, name: &str) -> Option<&str> {
        let (name, bundle) = self.bundles.get_key_value(name)?;
        (bundle.concepts > 0).then_some(name)
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let by_path = self.len() * 2 * size_of::<Slot>();
        self.document_heap_bytes + self.documents.capacity() * size_of::<usize>() + by_path
    }
}

/// The bundle and the folders of `address`, each as a whole path, whose own names are not ASCII.
fn non_ascii_folders(address: &Address) -> impl Iterator<Item = &str> {
    let folder = Some(address.folder()).filter(|folder| !folder.is_ascii());
    std::iter::successors(folder, |path| Some(path.rsplit_once('/')?.0))
        .filter(|path| !path.rsplit('/').next().is_some_and(str::is_ascii))
}

impl Index<Slot> for Table {
    type Output = Arc<Document>;

    fn index(&self, slot: Slot) -> &Arc<Document> {
        self.get(slot).expect("a slot leaves every index before it leaves the table")
    }
}
