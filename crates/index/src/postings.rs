//! The documents that hold one term, in the order in which they were indexed.

use std::{
    slice,
    sync::atomic::{AtomicU32, Ordering::Relaxed},
};

use crate::bm25::Impact;

/// The postings that share a [`Block`].
pub(crate) const BLOCK: usize = 128;

/// A document's serial in the upper 24 bits, and the impact in the lower 8.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Posting(u32);

impl Posting {
    pub(crate) const SERIALS: usize = 1 << 24;

    pub(crate) fn new(serial: u32, impact: Impact) -> Self {
        Posting(serial << 8 | u32::from(impact.0))
    }

    pub(crate) fn serial(self) -> u32 {
        self.0 >> 8
    }

    pub(crate) fn impact(self) -> Impact {
        Impact(self.0 as u8)
    }
}

/// Half of all terms occur once, and need no allocation.
#[derive(Clone, Debug)]
pub(crate) enum Postings {
    One(Posting),
    Several {
        /// Those of removed documents too.
        postings: Vec<Posting>,
        doc_freq: u32,
    },
}

impl Postings {
    /// How many of the index's documents hold the term.
    pub(crate) fn doc_freq(&self) -> usize {
        match self {
            Postings::One(_) => 1,
            Postings::Several { doc_freq, .. } => *doc_freq as usize,
        }
    }

    pub(crate) fn as_slice(&self) -> &[Posting] {
        match self {
            Postings::One(only) => slice::from_ref(only),
            Postings::Several { postings, .. } => postings,
        }
    }

    /// Adds the posting of the newest document.
    pub(crate) fn push(&mut self, posting: Posting) {
        match self {
            Postings::One(only) => {
                *self = Postings::Several { postings: vec![*only, posting], doc_freq: 2 };
            }
            Postings::Several { postings, doc_freq } => {
                if postings.len() == postings.capacity() {
                    postings.reserve_exact(next_capacity(postings.len()) - postings.len());
                }
                postings.push(posting);
                *doc_freq += 1;
            }
        }
    }

    /// Counts one document fewer, and tells whether any is left. Its posting stays.
    pub(crate) fn release(&mut self) -> bool {
        let Postings::Several { doc_freq, .. } = self else { return false };
        *doc_freq -= 1;
        *doc_freq > 0
    }

    /// Gives each posting the serial that `renumber` has for it, and drops those without one.
    pub(crate) fn compact(&mut self, renumber: impl Fn(u32) -> Option<u32>) {
        let keep = |posting: &mut Posting| {
            let serial = renumber(posting.serial());
            *posting = Posting::new(serial.unwrap_or(0), posting.impact());
            serial.is_some()
        };
        match self {
            Postings::One(only) => _ = keep(only),
            Postings::Several { postings, .. } => {
                postings.retain_mut(keep);
                if postings.len() * 2 < postings.capacity() {
                    *postings = postings.to_vec();
                }
            }
        }
    }
}

/// The next capacity above `len`. Postings are most of the index, and doubling would leave a quarter
/// of it unused, so this takes the allocator's own four steps for each doubling.
fn next_capacity(len: usize) -> usize {
    let step = ((len + 1).next_power_of_two() / 8).max(4);
    (len + 1).next_multiple_of(step)
}

/// What ranking needs to skip a full run of [`BLOCK`] postings without loading it.
#[derive(Debug)]
pub(crate) struct Block {
    /// The serial of its last posting.
    pub(crate) last: u32,
    /// The highest saturation in the lower half, 0 until a reader works it out, and in the upper
    /// the average length for which it holds. Writers would have to revisit every block whenever
    /// the average moved.
    ceiling: AtomicU32,
}

impl Block {
    pub(crate) fn ending_at(last: u32) -> Self {
        Block { last, ceiling: AtomicU32::new(0) }
    }

    /// The highest saturation of its postings, which `highest` works out for this `average`.
    pub(crate) fn ceiling(&self, average: u8, highest: impl FnOnce() -> u16) -> u16 {
        let known = self.ceiling.load(Relaxed);
        if known >> 16 == u32::from(average) && known != 0 {
            return known as u16;
        }
        let highest = highest();
        self.ceiling.store(u32::from(average) << 16 | u32::from(highest), Relaxed);
        highest
    }
}

impl Clone for Block {
    fn clone(&self) -> Self {
        Block::ending_at(self.last)
    }
}

/// One term's postings, with a block for each full run of them.
#[derive(Clone, Copy)]
pub(crate) struct List<'a> {
    pub(crate) postings: &'a [Posting],
    pub(crate) blocks: &'a [Block],
}

impl<'a> List<'a> {
    /// The postings of the block at `index` or, past the last block, those that follow it.
    pub(crate) fn run(self, index: usize) -> &'a [Posting] {
        let rest = &self.postings[index * BLOCK..];
        &rest[..rest.len().min(BLOCK)]
    }

    pub(crate) fn get(self, serial: u32) -> Option<Posting> {
        find(self.run(self.blocks.partition_point(|block| block.last < serial)), serial)
    }
}

/// How many of `postings` come before `serial`.
pub(crate) fn position(postings: &[Posting], serial: u32) -> usize {
    postings.partition_point(|posting| posting.serial() < serial)
}

pub(crate) fn find(postings: &[Posting], serial: u32) -> Option<Posting> {
    postings.get(position(postings, serial)).copied().filter(|found| found.serial() == serial)
}
