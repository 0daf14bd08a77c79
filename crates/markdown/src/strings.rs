//! Many short strings in two allocations.

use crate::position::narrow;

/// A list of strings, read by number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Strings {
    text: Box<str>,
    ends: Box<[u32]>,
}

impl Strings {
    pub(crate) fn new(strings: &[&str]) -> Self {
        let mut end = 0;
        let ends = strings.iter().map(|string| {
            end += string.len();
            narrow(end)
        });
        Self { ends: ends.collect(), text: strings.concat().into() }
    }

    pub(crate) fn get(&self, index: usize) -> &str {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.text[start as usize..self.ends[index] as usize]
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.text.len() + size_of_val(&*self.ends)
    }
}
