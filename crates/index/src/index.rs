//! The inverted index and its statistics.
//!
//! Each document that is inserted gets the next serial, so postings are only ever appended. One that
//! is removed leaves the statistics at once, and its postings with the next compaction.

use std::collections::hash_map::Entry;

use foldhash::HashMap;

use crate::{
    DocumentTerms,
    analysis::{LanguageCounts, Languages, Term},
    bm25,
    postings::{BLOCK, Block, List, Posting, Postings},
};

/// In place of a slot or a serial.
const NONE: u32 = u32::MAX;
/// A compaction is due once there is a dead posting, which is a removed document's, for this many live ones.
const LIVE_PER_DEAD_POSTING: usize = 8;
/// Fewer unused serials than this are not worth a compaction.
const FEW_SERIALS: usize = 4096;

/// The terms of a set of documents. No answer shows a trace of one that was removed.
#[derive(Clone, Debug, Default)]
pub struct Index {
    pub(crate) terms: HashMap<Term, Postings>,
    /// Apart from `terms`, since few terms have a full block.
    blocks: HashMap<Term, Vec<Block>>,
    /// By slot.
    pub(crate) serials: Vec<u32>,
    /// By slot.
    languages: Vec<Languages>,
    pub(crate) language_counts: LanguageCounts,
    /// By serial.
    slots: Vec<u32>,
    /// By serial.
    pub(crate) length_classes: Vec<u8>,
    pub(crate) documents: usize,
    postings: usize,
    /// The postings of the documents that were removed since the last compaction.
    dead_postings: usize,
    total_length: u64,
}

impl Index {
    /// Adds a document at a free `slot`.
    ///
    /// # Panics
    ///
    /// If that makes 2²⁴ documents, counting those removed since the last [`Self::compact`].
    pub fn insert(&mut self, slot: u32, document: &DocumentTerms) {
        assert!(self.slots.len() < Posting::SERIALS, "the index is full");
        let serial = self.slots.len() as u32;
        if self.serials.len() <= slot as usize {
            self.serials.resize(slot as usize + 1, NONE);
            self.languages.resize(slot as usize + 1, Languages::default());
        }
        self.languages[slot as usize] = document.languages;
        self.language_counts.add(document.languages, 1);
        self.serials[slot as usize] = serial;
        self.slots.push(slot);
        self.length_classes.push(bm25::length_class(document.length as f32));
        self.documents += 1;
        self.postings += document.terms.len();
        self.total_length += u64::from(document.length);
        for &(term, impact) in &document.terms {
            let posting = Posting::new(serial, impact);
            let postings = self.terms.entry(term).and_modify(|postings| postings.push(posting));
            if postings.or_insert(Postings::One(posting)).as_slice().len().is_multiple_of(BLOCK) {
                self.blocks.entry(term).or_default().push(Block::ending_at(serial));
            }
        }
    }

    /// Removes the document at `slot`, given the terms that it was inserted with.
    pub fn remove(&mut self, slot: u32, document: &DocumentTerms) {
        let serial = std::mem::replace(&mut self.serials[slot as usize], NONE);
        self.slots[serial as usize] = NONE;
        self.language_counts.add(document.languages, -1);
        self.documents -= 1;
        self.postings -= document.terms.len();
        self.dead_postings += document.terms.len();
        self.total_length -= u64::from(document.length);
        for &(term, _) in &document.terms {
            let Entry::Occupied(mut postings) = self.terms.entry(term) else {
                panic!("slot {slot} was inserted with other terms");
            };
            if !postings.get_mut().release() {
                postings.remove();
                self.blocks.remove(&term);
            }
        }
    }

    /// Whether removals have left enough behind to pay for a [`Self::compact`].
    pub fn needs_compaction(&self) -> bool {
        self.dead_postings * LIVE_PER_DEAD_POSTING > self.postings
            || self.slots.len() - self.documents > self.documents.max(FEW_SERIALS)
    }

    /// Drops what removed documents left behind, in one pass over all postings.
    pub fn compact(&mut self) {
        let mut renumbered = vec![NONE; self.slots.len()];
        let mut kept = 0;
        for (old, new) in renumbered.iter_mut().enumerate() {
            let Some(slot) = self.slot(old as u32) else { continue };
            *new = kept as u32;
            self.serials[slot as usize] = *new;
            self.slots[kept] = slot;
            self.length_classes[kept] = self.length_classes[old];
            kept += 1;
        }
        self.slots.truncate(kept);
        self.length_classes.truncate(kept);
        self.dead_postings = 0;

        self.blocks.clear();
        // Without this, every later compaction would walk the table of a tenant that was once large.
        self.terms.shrink_to(2 * self.terms.len());
        for (&term, postings) in &mut self.terms {
            postings.compact(|old| Some(renumbered[old as usize]).filter(|&new| new != NONE));
            let (runs, _) = postings.as_slice().as_chunks::<BLOCK>();
            if !runs.is_empty() {
                let blocks = runs.iter().map(|[.., last]| Block::ending_at(last.serial()));
                self.blocks.insert(term, blocks.collect());
            }
        }
    }

    /// The languages of the document at `slot`.
    pub fn languages(&self, slot: u32) -> Languages {
        self.languages[slot as usize]
    }

    /// An estimate of the memory in use, in bytes.
    pub fn heap_bytes(&self) -> usize {
        let dictionary = self.terms.capacity() * size_of::<(Term, Postings)>();
        let postings = (self.postings + self.dead_postings) * size_of::<Posting>() * 9 / 8;
        let languages = self.languages.capacity() * size_of::<Languages>();
        dictionary + postings + languages + self.slots.capacity() * size_of::<(u32, u32, u8)>()
    }

    /// The slot of the document with this serial, unless it was removed.
    pub(crate) fn slot(&self, serial: u32) -> Option<u32> {
        Some(self.slots[serial as usize]).filter(|&slot| slot != NONE)
    }

    pub(crate) fn list(&self, term: Term) -> Option<List<'_>> {
        let postings = self.terms.get(&term)?.as_slice();
        Some(List { postings, blocks: self.blocks.get(&term).map_or(&[], Vec::as_slice) })
    }

    pub(crate) fn average_length_class(&self) -> u8 {
        bm25::length_class(self.total_length as f32 / self.documents.max(1) as f32)
    }
}
