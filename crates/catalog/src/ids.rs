//! The shortest unambiguous id for each concept.
//!
//! A concept claims a name in each of four rounds. Whether others claim the same name decides what
//! it claims next, and in the end its id. Only a concept that starts or stops being a name's sole
//! claimant is looked at again, so the 20,001st `index.md` disturbs nobody.

use commonplace_types::{Address, encode_cell, nfc, strip_extension};
use compact_str::{CompactString, format_compact};
use foldhash::HashMap;

use crate::{
    groups::table_bytes,
    table::{Slot, Table},
};

#[derive(Clone, Copy)]
enum Round {
    /// The file's name, in its bundle.
    Name,
    /// `parent/name`, in its bundle; claimed only if the name is shared.
    Parent,
    /// The name from the rounds before, among all bundles.
    Tenant,
    /// The same name, with `bundle/` in front if another bundle has it. If even this is shared, the
    /// id is the whole address.
    Last,
}

const ROUNDS: [Round; 4] = [Round::Name, Round::Parent, Round::Tenant, Round::Last];

/// For each round, whether the concept shares the name that it claims.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Shared([bool; 4]);

impl Shared {
    fn in_round(self, round: Round) -> bool {
        self.0[round as usize]
    }

    /// The name claimed in `round`, which depends only on the rounds before it.
    fn name(self, address: &Address, round: Round) -> Option<CompactString> {
        let segments = match round {
            Round::Name => 1,
            Round::Parent => self.in_round(Round::Name).then_some(2)?,
            _ if self.in_round(Round::Parent) => usize::MAX,
            _ => 1 + usize::from(self.in_round(Round::Name)),
        };
        let (bundle, ending) = (address.bundle(), nfc(address.ending(segments)));
        let name = match round {
            Round::Name | Round::Parent => return Some(format_compact!("{bundle}/{ending}")),
            Round::Last if self.in_round(Round::Tenant) => {
                format_compact!("{}/{ending}", nfc(bundle))
            }
            Round::Tenant => return Some(ending.into()),
            Round::Last => ending.into(),
        };
        // `a/b.md`, for the file `a/b.md.md`, could be another document's address.
        let is_like_address = name.contains('/') && strip_extension(&name).is_some();
        (!name.is_empty() && !is_like_address).then_some(name)
    }

    fn id(self, address: &Address) -> CompactString {
        let name = self.name(address, Round::Last).filter(|_| !self.in_round(Round::Last));
        encode_cell(name.as_deref().unwrap_or(address.as_str())).into()
    }
}

/// The hash of a round and a name. It is long enough not to collide, so the name is not kept.
type Key = [u8; 16];

fn key(round: Round, name: &str) -> Key {
    let hash = blake3::keyed_hash(&[round as u8; 32], name.as_bytes());
    std::array::from_fn(|index| hash.as_bytes()[index])
}

#[derive(Clone, Copy, Default)]
struct Claimants {
    count: u32,
    /// Their slots combined by exclusive or: when there is one claimant, its slot.
    slots: u32,
}

impl Claimants {
    fn sole(self) -> Option<Slot> {
        (self.count == 1).then_some(Slot(self.slots))
    }
}

#[derive(Clone)]
struct Assigned {
    /// `None` for a navigation file, which claims no name and goes by its address.
    shared: Option<Shared>,
    id: CompactString,
}

#[derive(Clone, Default)]
pub(crate) struct Ids {
    assigned: Vec<Option<Assigned>>,
    claims: HashMap<Key, Claimants>,
    /// Slots to look at again. Empty between batches.
    unsettled: Vec<Slot>,
}

impl Ids {
    pub(crate) fn get(&self, slot: Slot) -> Option<&str> {
        Some(&self.assigned.get(slot.index())?.as_ref()?.id)
    }

    /// The concept whose id is `name` once encoded, unless that id is its whole address.
    pub(crate) fn find(&self, name: &str) -> Option<Slot> {
        self.claims.get(&key(Round::Last, name))?.sole()
    }

    pub(crate) fn add(&mut self, slot: Slot) {
        self.unsettled.push(slot);
    }

    pub(crate) fn remove(&mut self, slot: Slot, address: &Address) {
        let assigned = self.assigned.get_mut(slot.index()).and_then(Option::take);
        let Some(shared) = assigned.and_then(|assigned| assigned.shared) else { return };
        for round in ROUNDS {
            if let Some(name) = shared.name(address, round) {
                self.release(key(round, &name), slot);
            }
        }
    }

    /// Gives every concept its id, and returns those whose id is new, each once.
    pub(crate) fn settle(&mut self, table: &Table) -> Vec<Slot> {
        self.assigned.resize(table.slot_count(), None);
        let mut renamed = Vec::new();
        while !self.unsettled.is_empty() {
            for slot in std::mem::take(&mut self.unsettled) {
                let Some(document) = table.get(slot) else { continue };
                if !document.is_concept() {
                    let id = encode_cell(document.address().as_str()).into();
                    self.assigned[slot.index()] = Some(Assigned { shared: None, id });
                } else if self.assign(slot, document.address()) {
                    renamed.push(slot);
                }
            }
        }
        renamed.sort_unstable();
        renamed.dedup();
        renamed
    }

    /// Brings one concept's claims up to date, and tells whether its id changed.
    fn assign(&mut self, slot: Slot, address: &Address) -> bool {
        let before = self.assigned[slot.index()].take();
        let mut shared = Shared::default();
        for round in ROUNDS {
            let old = before.as_ref().and_then(|before| before.shared?.name(address, round));
            let new = shared.name(address, round);
            let is_new = old != new;
            if is_new && let Some(old) = old {
                self.release(key(round, &old), slot);
            }
            let Some(new) = new else { continue };
            let claimants = self.claims.entry(key(round, &new)).or_default();
            if is_new {
                self.unsettled.extend(claimants.sole());
                *claimants =
                    Claimants { count: claimants.count + 1, slots: claimants.slots ^ slot.0 };
            }
            shared.0[round as usize] = claimants.count > 1;
        }
        let id = shared.id(address);
        let is_renamed = before.is_none_or(|before| before.id != id);
        self.assigned[slot.index()] = Some(Assigned { shared: Some(shared), id });
        is_renamed
    }

    fn release(&mut self, key: Key, slot: Slot) {
        let Some(claimants) = self.claims.get_mut(&key) else { return };
        *claimants = Claimants { count: claimants.count - 1, slots: claimants.slots ^ slot.0 };
        self.unsettled.extend(claimants.sole());
        if claimants.count == 0 {
            self.claims.remove(&key);
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.assigned.capacity() * size_of::<Option<Assigned>>()
            + table_bytes::<(Key, Claimants)>(self.claims.capacity())
    }
}
