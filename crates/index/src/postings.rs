//! The documents that hold one term, in the order of their slots.

use std::slice;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::bm25::Impact;

/// An update moves at most this many postings, however common the term.
const BLOCK: usize = 256;
/// Appending, as a cold build does, fills a block this far. The room that is left takes the ups and
/// downs of later edits, which would otherwise split every block and strand the memory it had.
const APPENDED: usize = BLOCK - BLOCK / 8;

/// A slot in the upper 24 bits, and the impact in the lower 8.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Posting(u32);

impl Posting {
    pub(crate) const SLOTS: u32 = 1 << 24;

    pub(crate) fn new(slot: u32, impact: Impact) -> Self {
        Posting(slot << 8 | u32::from(impact.0))
    }

    pub(crate) fn slot(self) -> u32 {
        self.0 >> 8
    }

    pub(crate) fn impact(self) -> Impact {
        Impact(self.0 as u8)
    }
}

/// Never empty. Half of all terms occur once, and need no allocation.
#[derive(Clone, Debug)]
pub(crate) enum Postings {
    One(Posting),
    Few(Vec<Posting>),
    Many(Box<Blocks>),
}

#[derive(Clone, Debug)]
pub(crate) struct Blocks {
    len: usize,
    blocks: Vec<Block>,
}

/// Never empty.
#[derive(Debug)]
pub(crate) struct Block {
    pub(crate) postings: Vec<Posting>,
    /// The first posting's slot, here so that a search need not load the others.
    pub(crate) first: u32,
    /// The highest saturation in the lower half, 0 until a reader works it out, and in the upper
    /// the average length for which it holds. Writers would have to revisit every block whenever
    /// the average moved.
    ceiling: AtomicU32,
}

impl Postings {
    pub(crate) fn len(&self) -> usize {
        match self {
            Postings::One(_) => 1,
            Postings::Few(postings) => postings.len(),
            Postings::Many(many) => many.len,
        }
    }

    /// All postings: loose if they are few, in blocks if not.
    pub(crate) fn parts(&self) -> (&[Posting], &[Block]) {
        match self {
            Postings::One(only) => (slice::from_ref(only), &[]),
            Postings::Few(postings) => (postings, &[]),
            Postings::Many(many) => (&[], &many.blocks),
        }
    }

    pub(crate) fn get(&self, slot: u32) -> Option<Posting> {
        find(self.around(slot), slot)
    }

    /// The run of postings in which that of `slot` belongs.
    pub(crate) fn around(&self, slot: u32) -> &[Posting] {
        match self {
            Postings::Many(many) => &many.blocks[many.block_of(slot)].postings,
            _ => self.parts().0,
        }
    }

    pub(crate) fn insert(&mut self, posting: Posting) {
        match self {
            Postings::One(only) => {
                *self = Postings::Few(vec![posting.min(*only), posting.max(*only)])
            }
            Postings::Few(postings) if postings.len() < APPENDED => {
                insert_sorted(postings, posting)
            }
            Postings::Few(postings) => {
                let mut many =
                    Blocks { len: APPENDED, blocks: vec![Block::new(std::mem::take(postings))] };
                many.insert(posting);
                *self = Postings::Many(Box::new(many));
            }
            Postings::Many(many) => many.insert(posting),
        }
    }

    /// Puts `new` in the place of `old`, which must be there and have the same slot. It is due even
    /// if they are equal, since the document's length bears on its block's ceiling.
    pub(crate) fn replace(&mut self, old: Posting, new: Posting) {
        let postings = match self {
            Postings::One(only) => slice::from_mut(only),
            Postings::Few(postings) => postings,
            Postings::Many(many) => {
                let at = many.block_of(old.slot());
                *many.blocks[at].ceiling.get_mut() = 0;
                &mut many.blocks[at].postings
            }
        };
        if new != old {
            postings[position(postings, old.slot())] = new;
        }
    }

    /// Removes `posting`, which must be there, and not alone.
    pub(crate) fn remove(&mut self, posting: Posting) {
        match self {
            Postings::One(_) => {}
            Postings::Few(postings) => remove_sorted(postings, posting),
            Postings::Many(many) => many.remove(posting),
        }
    }
}

impl Blocks {
    fn block_of(&self, slot: u32) -> usize {
        let last = self.blocks.len() - 1;
        if self.blocks[last].first <= slot {
            return last;
        }
        self.blocks.partition_point(|block| block.first <= slot).saturating_sub(1)
    }

    fn insert(&mut self, posting: Posting) {
        self.len += 1;
        let at = self.block_of(posting.slot());
        let is_last = at + 1 == self.blocks.len();
        let block = &mut self.blocks[at];
        if is_last && block.postings.len() >= APPENDED && block.postings.last() < Some(&posting) {
            // Growing it step by step would cost more time than its unused end does memory.
            let mut postings = Vec::with_capacity(BLOCK);
            postings.push(posting);
            return self.blocks.push(Block::new(postings));
        }
        insert_sorted(&mut block.postings, posting);
        block.first = block.first.min(posting.slot());
        *block.ceiling.get_mut() = 0;
        if block.postings.len() > BLOCK {
            let (lower, upper) = block.postings.split_at(BLOCK / 2);
            let halves = [Block::new(lower.to_vec()), Block::new(upper.to_vec())];
            self.blocks.splice(at..=at, halves);
        }
    }

    fn remove(&mut self, posting: Posting) {
        self.len -= 1;
        let at = self.block_of(posting.slot());
        let mut postings = std::mem::take(&mut self.blocks[at].postings);
        remove_sorted(&mut postings, posting);
        if postings.is_empty() {
            self.blocks.remove(at);
        } else {
            self.blocks[at] = Block::new(postings);
        }
    }
}

impl Block {
    fn new(postings: Vec<Posting>) -> Self {
        Block { first: postings[0].slot(), postings, ceiling: AtomicU32::new(0) }
    }

    /// The highest `saturation` of any posting, which must be the same for the same `average`.
    pub(crate) fn ceiling(&self, average: u8, saturation: impl Fn(Posting) -> u16) -> u16 {
        let known = self.ceiling.load(Relaxed);
        if known >> 16 == u32::from(average) && known != 0 {
            return known as u16;
        }
        let highest = self.postings.iter().map(|&posting| saturation(posting)).max().unwrap_or(0);
        self.ceiling.store(u32::from(average) << 16 | u32::from(highest), Relaxed);
        highest
    }
}

impl Clone for Block {
    fn clone(&self) -> Self {
        Block::new(self.postings.clone())
    }
}

/// How many of `postings` come before `slot`.
pub(crate) fn position(postings: &[Posting], slot: u32) -> usize {
    postings.partition_point(|posting| posting.slot() < slot)
}

pub(crate) fn find(postings: &[Posting], slot: u32) -> Option<Posting> {
    postings.get(position(postings, slot)).copied().filter(|posting| posting.slot() == slot)
}

/// Touches each cache line of `runs`. They lie scattered, and this way the processor waits for all
/// of them at once.
pub(crate) fn preload<'p>(runs: impl IntoIterator<Item = &'p [Posting]>) {
    const PER_CACHE_LINE: usize = 64 / size_of::<Posting>();
    let touched = runs.into_iter().flat_map(|run| run.iter().step_by(PER_CACHE_LINE));
    std::hint::black_box(touched.fold(0, |sum, posting| sum ^ posting.slot()));
}

fn insert_sorted(postings: &mut Vec<Posting>, posting: Posting) {
    // Postings are most of the index, and doubling would leave a quarter of that memory unused.
    // Growing by a half and a third in turn keeps to the allocator's sizes, and ends at `BLOCK`.
    if postings.len() == postings.capacity() {
        let power = (postings.len() + 1).next_power_of_two().max(4);
        let halfway = power / 4 * 3;
        let capacity = if postings.len() < halfway && power > 4 { halfway } else { power };
        postings.reserve_exact(capacity - postings.len());
    }
    if postings.last().is_some_and(|&last| last > posting) {
        postings.insert(position(postings, posting.slot()), posting);
    } else {
        postings.push(posting);
    }
}

fn remove_sorted(postings: &mut Vec<Posting>, posting: Posting) {
    postings.remove(position(postings, posting.slot()));
    if postings.len() * 3 < postings.capacity() {
        *postings = postings.to_vec();
    }
}
