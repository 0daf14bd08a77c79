//! Reads one term's postings from the lowest serial to the highest.

use super::Scale;
use crate::postings::{BLOCK, List, Posting, find, position};

pub(super) struct Cursor<'a> {
    list: List<'a>,
    /// How many postings have been read or passed.
    at: usize,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(list: List<'a>) -> Self {
        Cursor { list, at: 0 }
    }

    /// Passes the blocks that end before `serial`, without loading their postings.
    pub(super) fn approach(&mut self, serial: u32) {
        self.at = self.at.max(self.run_of(serial) * BLOCK);
    }

    /// No unread posting before the serial `end` has a higher saturation.
    pub(super) fn ceiling(&self, end: u32, scale: &Scale<'_>) -> u16 {
        let runs = self.at / BLOCK..=self.run_of(end - 1);
        runs.map(|run| scale.ceiling(self.list, run)).max().unwrap_or(0)
    }

    pub(super) fn get(&self, serial: u32) -> Option<Posting> {
        find(self.list.run(self.run_of(serial)), serial)
    }

    /// Calls `visit` with each posting from the serial `start` to before `end`.
    #[inline]
    pub(super) fn read(&mut self, start: u32, end: u32, mut visit: impl FnMut(Posting)) {
        let postings = self.list.postings;
        if postings.get(self.at).is_some_and(|next| next.serial() < start) {
            let run = self.at / BLOCK;
            self.at = run * BLOCK + position(self.list.run(run), start);
        }
        let mut read = 0;
        for &posting in postings[self.at..].iter().take_while(|posting| posting.serial() < end) {
            visit(posting);
            read += 1;
        }
        self.at += read;
    }

    /// The first run, from the current one on, that does not end before `serial`.
    fn run_of(&self, serial: u32) -> usize {
        let current = self.at / BLOCK;
        current + self.list.blocks[current..].iter().take_while(|it| it.last < serial).count()
    }
}
