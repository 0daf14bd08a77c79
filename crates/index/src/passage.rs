//! Scores pieces of documents against a query.

use crate::{Index, Languages, Query};

/// Lower than for documents: in a passage, one more of the question's words says much more than a
/// repeat does.
const K1: f32 = 0.6;
const B: f32 = 0.4;
const AVERAGE_BYTES: f32 = 400.0;
/// A word in a title or heading above a passage counts as this many occurrences in it.
const TOPIC_WEIGHT: f32 = 0.6;
/// Bounds the work for each passage when a long query meets a long heading.
const MOST_TOPIC_TERMS: usize = 32;

/// BM25 for the passages of one document, with the IDF that words have among an index's documents.
pub struct PassageScorer<'a> {
    index: &'a Index,
    query: &'a Query,
    slot: u32,
    languages: Languages,
    /// By the position of a term in the query. They add up to 1.
    weights: Vec<f32>,
}

/// The words of a query that stand in the titles and headings above a passage.
#[derive(Clone, Default)]
pub struct Topic(Vec<usize>);

impl<'a> PassageScorer<'a> {
    /// A scorer for passages of the document at `slot`.
    pub fn new(index: &'a Index, query: &'a Query, slot: u32) -> Self {
        let mut weights = index.weights(query);
        let total = weights.iter().sum::<f32>().max(f32::MIN_POSITIVE);
        weights.iter_mut().for_each(|weight| *weight /= total);
        PassageScorer { index, query, slot, languages: index.languages(slot), weights }
    }

    /// Whether `text` has a word of the query that the document's body lacks.
    pub fn adds_to_body(&self, text: &str) -> bool {
        let mut adds = false;
        self.query.find_in(text, self.languages, |word, _| {
            adds = adds || !self.index.body_holds(self.slot, &self.query.words[word]);
        });
        adds
    }

    /// The topic under `heading`, which itself stands under `outer`.
    pub fn topic(&self, outer: &Topic, heading: &str) -> Topic {
        let mut terms = outer.0.clone();
        self.query.find_in(heading, self.languages, |term, _| {
            if terms.len() < MOST_TOPIC_TERMS && !terms.contains(&term) {
                terms.push(term);
            }
        });
        Topic(terms)
    }

    /// Whether any part of `text` can score above 0. This stops at the first word of the query.
    pub fn may_score(&self, topic: &Topic, text: &str) -> bool {
        !topic.0.is_empty() || self.query.occurs_in(text, self.languages)
    }

    /// From 0, when neither `text` nor `topic` has a word of the query, to 1.
    pub fn score(&self, topic: &Topic, text: &str) -> f32 {
        let occurrence = 1.0 / (1.0 - B + B * text.len() as f32 / AVERAGE_BYTES);
        let mut mentions: Vec<_> = topic.0.iter().map(|&term| (term, TOPIC_WEIGHT)).collect();
        self.query.find_in(text, self.languages, |term, _| mentions.push((term, occurrence)));
        mentions.sort_by_key(|&(term, _)| term);
        let mut score = 0.0;
        for of_term in mentions.chunk_by(|a, b| a.0 == b.0) {
            let frequency: f32 = of_term.iter().map(|&(_, weight)| weight).sum();
            score += self.weights[of_term[0].0] * frequency / (K1 + frequency);
        }
        score
    }
}
