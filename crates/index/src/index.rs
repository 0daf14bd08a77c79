//! The inverted index and its statistics.

use std::collections::hash_map::Entry;

use foldhash::HashMap;

use crate::analysis::Term;
use crate::bm25;
use crate::postings::{self, Posting, Postings};
use crate::{Profile, Query};

/// The terms of a set of documents. Its statistics are exact at all times: a removed document
/// leaves no trace.
#[derive(Clone, Debug, Default)]
pub struct Index {
    pub(crate) terms: HashMap<Term, Postings>,
    /// By slot. That of a free slot means nothing.
    pub(crate) length_classes: Vec<u8>,
    documents: usize,
    postings: usize,
    total_length: u64,
}

impl Index {
    /// Adds a document at a free `slot`.
    ///
    /// # Panics
    ///
    /// If `slot` is 2²⁴ or more.
    pub fn insert(&mut self, slot: u32, profile: &Profile) {
        assert!(slot < Posting::SLOTS, "slot {slot} is beyond what an index holds");
        if self.length_classes.len() <= slot as usize {
            self.length_classes.resize(slot as usize + 1, 0);
        }
        self.count(slot, profile);
        for &(term, impact) in &profile.terms {
            self.post(term, Posting::new(slot, impact));
        }
    }

    /// Removes the document at `slot`, given the profile that it was inserted with.
    pub fn remove(&mut self, slot: u32, profile: &Profile) {
        self.discount(profile);
        for &(term, impact) in &profile.terms {
            self.unpost(term, Posting::new(slot, impact));
        }
    }

    /// Like [`Self::remove`] and then [`Self::insert`], but leaves in place the terms of both,
    /// which after a usual edit are nearly all.
    pub fn replace(&mut self, slot: u32, old: &Profile, new: &Profile) {
        self.discount(old);
        self.count(slot, new);
        let mut leaving: HashMap<_, _> = old.terms.iter().copied().collect();
        let coming: Vec<_> =
            new.terms.iter().map(|&(term, now)| (term, leaving.remove(&term), now)).collect();
        let changing = coming.iter().filter(|(_, was, now)| *was != Some(*now));
        self.preload(slot, changing.map(|(term, ..)| term).chain(leaving.keys()));
        for (term, was, impact) in coming {
            let posting = Posting::new(slot, impact);
            match was.zip(self.terms.get_mut(&term)) {
                Some((was, postings)) => postings.replace(Posting::new(slot, was), posting),
                None => self.post(term, posting),
            }
        }
        for (term, impact) in leaving {
            self.unpost(term, Posting::new(slot, impact));
        }
    }

    /// Whether the body of the document at `slot` holds a word of `query`.
    pub fn body_matches(&self, slot: u32, query: &Query) -> bool {
        let mut postings =
            query.terms.iter().filter_map(|asked| self.terms.get(&asked.term)?.get(slot));
        postings.any(|posting| posting.impact().body_count() > 0)
    }

    /// The most postings that ranking `query` can visit, at about a nanosecond each.
    pub fn cost(&self, query: &Query) -> usize {
        query.terms.iter().map(|asked| self.holders(asked.term)).sum()
    }

    /// An estimate of the memory in use, in bytes.
    pub fn heap_bytes(&self) -> usize {
        let dictionary = self.terms.capacity() * size_of::<(Term, Postings)>();
        dictionary + self.postings * size_of::<Posting>() * 5 / 4 + self.length_classes.capacity()
    }

    /// The most that each term of `query` can add to a score.
    pub(crate) fn weights(&self, query: &Query) -> Vec<f32> {
        let weight = |term, emphasis: f32| match self.holders(term) {
            0 => 0.0,
            holders => emphasis * bm25::rarity(holders, self.documents),
        };
        query.terms.iter().map(|asked| weight(asked.term, asked.emphasis)).collect()
    }

    pub(crate) fn average_length_class(&self) -> u8 {
        bm25::length_class(self.total_length as f32 / self.documents.max(1) as f32)
    }

    /// Brings the postings around `slot` into the cache, in steps whose loads overlap.
    fn preload<'t>(&self, slot: u32, terms: impl Iterator<Item = &'t Term>) {
        let lists: Vec<_> = terms.filter_map(|term| self.terms.get(term)).collect();
        let runs: Vec<_> = lists.iter().map(|postings| postings.around(slot)).collect();
        postings::preload(runs);
    }

    fn count(&mut self, slot: u32, profile: &Profile) {
        self.length_classes[slot as usize] = bm25::length_class(profile.length as f32);
        self.documents += 1;
        self.postings += profile.terms.len();
        self.total_length += u64::from(profile.length);
    }

    fn discount(&mut self, profile: &Profile) {
        self.documents -= 1;
        self.postings -= profile.terms.len();
        self.total_length -= u64::from(profile.length);
    }

    fn post(&mut self, term: Term, posting: Posting) {
        let postings = self.terms.entry(term);
        postings.and_modify(|postings| postings.insert(posting)).or_insert(Postings::One(posting));
    }

    fn unpost(&mut self, term: Term, posting: Posting) {
        let Entry::Occupied(mut postings) = self.terms.entry(term) else {
            panic!("slot {} was inserted with another profile", posting.slot());
        };
        debug_assert_eq!(postings.get().get(posting.slot()), Some(posting));
        if postings.get().len() == 1 {
            postings.remove();
        } else {
            postings.get_mut().remove(posting);
        }
    }

    fn holders(&self, term: Term) -> usize {
        self.terms.get(&term).map_or(0, Postings::len)
    }
}
