//! Reads one term's postings from the lowest slot to the highest.

use super::Scale;
use crate::postings::{self, Block, Posting, Postings, find, position};

pub(super) struct Cursor<'a> {
    /// What is left of the current block, or of the loose postings.
    unread: &'a [Posting],
    current: Option<&'a Block>,
    later: &'a [Block],
}

impl<'a> Cursor<'a> {
    pub(super) fn new(postings: &'a Postings) -> Self {
        let (unread, later) = postings.parts();
        Cursor { unread, current: None, later }
    }

    /// Passes the blocks that end before `slot`, without loading their postings.
    pub(super) fn approach(&mut self, slot: u32) {
        while self.enter_block_before(slot + 1) {}
    }

    /// No unread posting before the slot `end` has a higher saturation.
    pub(super) fn ceiling(&self, end: u32, scale: &Scale<'_>) -> u16 {
        if self.current.is_none() && !self.unread.is_empty() {
            return u16::MAX;
        }
        let blocks =
            self.current.into_iter().chain(self.later.iter().take_while(|block| block.first < end));
        blocks.map(|block| scale.ceiling(block)).max().unwrap_or(0)
    }

    pub(super) fn get(&self, slot: u32) -> Option<Posting> {
        let block = self.later.iter().take_while(|block| block.first <= slot).last();
        find(block.map_or(self.unread, |block| &block.postings), slot)
    }

    /// Calls `visit` with each posting from the slot `start` to before `end`.
    #[inline]
    pub(super) fn read(&mut self, start: u32, end: u32, mut visit: impl FnMut(Posting)) {
        self.preload(end);
        if self.unread.first().is_some_and(|first| first.slot() < start) {
            self.unread = &self.unread[position(self.unread, start)..];
        }
        loop {
            let mut read = 0;
            for &posting in self.unread.iter().take_while(|posting| posting.slot() < end) {
                visit(posting);
                read += 1;
            }
            self.unread = &self.unread[read..];
            if !self.enter_block_before(end) {
                return;
            }
        }
    }

    /// Loads the postings before `end`, which saves a third of a large tenant's ranking.
    fn preload(&self, end: u32) {
        let blocks = self.later.iter().take_while(|block| block.first < end);
        postings::preload(blocks.map(|block| block.postings.as_slice()).chain([self.unread]));
    }

    fn enter_block_before(&mut self, slot: u32) -> bool {
        let Some((block, later)) = self.later.split_first().filter(|(block, _)| block.first < slot)
        else {
            return false;
        };
        *self = Cursor { unread: &block.postings, current: Some(block), later };
        true
    }
}
