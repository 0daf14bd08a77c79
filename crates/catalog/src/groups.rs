//! Lists of slots by hash, where nearly every list has one member.

use std::slice;

use foldhash::HashMap;

use crate::table::Slot;

#[derive(Clone, Default)]
pub(crate) struct Groups {
    single: HashMap<u64, Slot>,
    several: HashMap<u64, Vec<Slot>>,
    members: usize,
}

impl Groups {
    pub(crate) fn get(&self, key: u64) -> &[Slot] {
        match self.single.get(&key) {
            Some(slot) => slice::from_ref(slot),
            None => self.several.get(&key).map_or(&[], Vec::as_slice),
        }
    }

    pub(crate) fn insert(&mut self, key: u64, position: usize, slot: Slot) {
        self.members += 1;
        if let Some(first) = self.single.remove(&key) {
            self.several.insert(key, vec![first]);
        }
        if let Some(slots) = self.several.get_mut(&key) {
            slots.insert(position, slot);
        } else {
            self.single.insert(key, slot);
        }
    }

    pub(crate) fn remove(&mut self, key: u64, position: usize) {
        self.members -= 1;
        self.single.remove(&key);
        let Some(slots) = self.several.get_mut(&key) else { return };
        slots.remove(position);
        if let [last] = slots[..] {
            self.several.remove(&key);
            self.single.insert(key, last);
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        table_bytes::<(u64, Slot)>(self.single.capacity())
            + table_bytes::<(u64, Vec<Slot>)>(self.several.capacity())
            + (self.members - self.single.len()) * size_of::<Slot>() * 3 / 2
    }
}

/// What a hash table of this capacity takes: a control byte a bucket, an eighth of them spare.
pub(crate) fn table_bytes<T>(capacity: usize) -> usize {
    capacity * (size_of::<T>() + 1) * 8 / 7
}

/// What a B-tree of this length takes, its nodes a little over half full.
pub(crate) fn tree_bytes<T>(length: usize) -> usize {
    length * size_of::<T>() * 2
}
