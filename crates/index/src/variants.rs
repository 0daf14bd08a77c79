//! Gathers the documents that hold a query's word under any of its terms, one for each language.
//!
//! They count as holding one and the same word. Were each term scored by itself, a document would
//! gain by having several, or by being in a language that few others are in.

use crate::{
    Index,
    analysis::Term,
    postings::{BLOCK, Block, List, Posting},
};

/// The documents that hold one word of a query.
#[derive(Clone, Debug, Default)]
pub(crate) struct WordPostings {
    /// The term that most of them have. Its postings are read where they lie.
    main: Option<Term>,
    /// One posting for each of the others.
    others: Vec<Posting>,
    blocks: Vec<Block>,
    /// How many there are.
    pub(crate) doc_freq: usize,
}

impl WordPostings {
    pub(crate) fn of(index: &Index, terms: impl Iterator<Item = Term> + Clone) -> Self {
        let held = terms.filter_map(|term| Some((index.terms.get(&term)?, term)));
        let most = held.clone().map(|(postings, term)| (postings.doc_freq(), term)).max();
        let Some((count, main)) = most else { return Self::default() };

        let rest = held.filter(|&(_, term)| term != main);
        let mut others: Vec<_> =
            rest.flat_map(|(postings, _)| postings.as_slice()).copied().collect();
        // A document's strongest posting comes first, and stays.
        others.sort_by_key(|posting| (posting.serial(), u8::MAX - posting.impact().0));
        others.dedup_by_key(|posting| posting.serial());
        let main_list = index.list(main);
        others.retain(|posting| {
            let serial = posting.serial();
            index.slot(serial).is_some() && main_list.is_none_or(|list| list.get(serial).is_none())
        });
        let runs = others.as_chunks::<BLOCK>().0.iter();
        let blocks = runs.map(|[.., last]| Block::ending_at(last.serial())).collect();
        Self { main: Some(main), doc_freq: count + others.len(), others, blocks }
    }

    /// Their postings, in lists that share no document.
    pub(crate) fn lists<'a>(&'a self, index: &'a Index) -> impl Iterator<Item = List<'a>> {
        let others = List { postings: &self.others, blocks: &self.blocks };
        let others = Some(others).filter(|list| !list.postings.is_empty());
        self.main.and_then(|term| index.list(term)).into_iter().chain(others)
    }
}
