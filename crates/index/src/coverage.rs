//! How much of a query the documents hold at all, which a score by itself does not tell.

use crate::{Index, Query, bm25, query::QueryWord};

/// An identifier is rare if no more documents than this have it.
const RARE_DOC_FREQ: usize = 3;
/// A longer query is a text to match as a whole, in which one identifier decides nothing.
const MAX_LOOKUP_WORDS: usize = 16;

impl Index {
    /// The share of the query's weight that is in words which some document has.
    pub fn known_share(&self, query: &Query) -> f32 {
        self.weight_share(query, |word| word.postings(self).doc_freq > 0)
    }

    /// The share of the query's weight that is in words which the document at `slot` has.
    pub fn coverage(&self, slot: u32, query: &Query) -> f32 {
        let serial = self.serials[slot as usize];
        self.weight_share(query, |word| {
            word.postings(self).lists(self).any(|list| list.get(serial).is_some())
        })
    }

    /// The documents that have one of the query's rare identifiers, in no particular order.
    pub fn with_rare_identifier<'a>(&'a self, query: &'a Query) -> impl Iterator<Item = u32> {
        let is_lookup = query.words.len() <= MAX_LOOKUP_WORDS;
        let identifiers = query.words.iter().filter(move |word| is_lookup && word.is_identifier);
        let rare =
            identifiers.map(|word| word.postings(self)).filter(|it| it.doc_freq <= RARE_DOC_FREQ);
        let postings = rare.flat_map(|it| it.lists(self)).flat_map(|list| list.postings);
        postings.filter_map(|posting| self.slot(posting.serial()))
    }

    /// Unlike in a score, a word that no document has counts here, as the rarest of all.
    fn weight_share(&self, query: &Query, counts: impl Fn(&QueryWord) -> bool) -> f32 {
        let (mut counted, mut total) = (0.0, f32::MIN_POSITIVE);
        for word in &query.words {
            let weight = word.emphasis * bm25::idf(word.postings(self).doc_freq, self.documents);
            total += weight;
            counted += if counts(word) { weight } else { 0.0 };
        }
        counted / total
    }
}
