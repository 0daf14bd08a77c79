//! Turns the words of consecutive engrams into the pages of a segment.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::members;

/// The most engrams in a segment. Offsets then fit 16 bits, and a bitmap fits half a block.
pub(super) const MAX_ENGRAMS: i64 = 1 << 15;
/// The length of words at which a segment is full, which bounds the memory to build one.
pub(super) const FULL_BYTES: i64 = 12 << 20;
/// Only a page of one word is larger.
const PAGE_BYTES: usize = 2000;
/// What Postgres adds to two array elements, on average.
const ENTRY_OVERHEAD: usize = 11;

/// Consecutive words of a segment, each with the set of engrams that hold it.
#[derive(Default)]
pub(super) struct Page<'w> {
    pub(super) words: Vec<&'w str>,
    pub(super) members: Vec<Vec<u8>>,
}

/// The pages for the engrams from `start` on, given their words as Postgres prints a `tsvector`.
pub(super) fn pages(start: i64, vocabularies: &[String]) -> Vec<Page<'_>> {
    let mut offsets_by_word: HashMap<&str, SmallVec<u16, 8>> = HashMap::default();
    let first = (start - members::origin(start)) as u16;
    for (offset, words) in (first..).zip(vocabularies) {
        for quoted in words.split_ascii_whitespace() {
            offsets_by_word.entry(quoted.trim_matches('\'')).or_default().push(offset);
        }
    }
    let mut offsets_by_word: Vec<_> = offsets_by_word.into_iter().collect();
    offsets_by_word.sort_unstable_by_key(|&(word, _)| word);

    let (mut pages, mut page, mut bytes) = (Vec::new(), Page::default(), 0);
    for (word, offsets) in offsets_by_word {
        let members = members::encode(&offsets);
        let entry = word.len() + members.len() + ENTRY_OVERHEAD;
        if bytes > 0 && bytes + entry > PAGE_BYTES {
            pages.push(std::mem::take(&mut page));
            bytes = 0;
        }
        page.words.push(word);
        page.members.push(members);
        bytes += entry;
    }
    pages.extend((bytes > 0).then_some(page));
    pages
}
