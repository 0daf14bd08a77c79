//! What the index needs to know of one document.

use foldhash::{HashMap, HashMapExt};

use crate::{
    analysis::{Languages, Term, analyze},
    bm25::Impact,
};

/// A word of a name of `n` words counts as `NAME_FLOOR + NAME_SHARE / n` words of a body: the
/// shorter a name, the more each word says about the document.
const NAME_FLOOR: f32 = 2.0;
const NAME_SHARE: f32 = 7.0;
const LABEL_WEIGHT: f32 = 2.0;
const DETAIL_WEIGHT: f32 = 1.0;

/// A document's text, by falling weight.
#[derive(Clone, Copy, Debug, Default)]
pub struct Fields<'a> {
    /// What the document is called.
    pub names: &'a [&'a str],
    /// What describes it: a summary, tags and the like.
    pub labels: &'a [&'a str],
    /// What else is recorded about it, such as its owner or its sources.
    pub details: &'a [&'a str],
    /// What it says.
    pub body: &'a str,
}

/// The terms of a document. The index keeps no copy: to remove a document, analyse it again.
#[derive(Clone, Debug)]
pub struct DocumentTerms {
    pub(crate) terms: Vec<(Term, Impact)>,
    /// The length of the body in words.
    pub(crate) length: u32,
    pub(crate) languages: Languages,
}

#[derive(Default)]
struct Tally {
    name: f32,
    label: f32,
    body: u32,
}

impl DocumentTerms {
    /// Analyses a document. This is most of the cost of indexing it.
    pub fn of(fields: Fields<'_>) -> Self {
        let mut tallies = HashMap::<Term, Tally>::with_capacity((fields.body.len() / 6).min(4096));
        let others = [fields.labels, fields.details, fields.names].into_iter().flatten();
        let languages = Languages::of([fields.body].into_iter().chain(others.copied()));
        for name in fields.names {
            let mut words = 0;
            analyze(name, languages, |token| words += u32::from(token.adds_length()));
            let weight = NAME_FLOOR + NAME_SHARE / words.max(1) as f32;
            // A title that repeats the file name says nothing new.
            analyze(name, languages, |token| {
                let tally = tallies.entry(token.term).or_default();
                tally.name = tally.name.max(weight);
            });
        }
        for (texts, weight) in [(fields.details, DETAIL_WEIGHT), (fields.labels, LABEL_WEIGHT)] {
            for text in texts {
                analyze(text, languages, |token| {
                    tallies.entry(token.term).or_default().label = weight
                });
            }
        }
        let mut length = 0;
        analyze(
            fields.body,
            languages,
            #[inline(always)]
            |token| {
                length += u32::from(token.adds_length());
                tallies.entry(token.term).or_default().body += 1;
            },
        );
        let impacts = tallies
            .into_iter()
            .map(|(term, tally)| (term, Impact::new(tally.name + tally.label, tally.body)));
        DocumentTerms { terms: impacts.collect(), length, languages }
    }
}
