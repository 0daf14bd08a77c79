//! Scores the pieces of one concept.

use std::borrow::Cow;

use commonplace_catalog::Slot;
use commonplace_index::{PassageScorer, Topic};
use commonplace_markdown::Elided;

use super::{
    fields::telling_fields,
    pieces::{Piece, lines, pieces},
};
use crate::{
    model::SearchModel,
    read::ranking::{Ranked, Ranking},
};

/// How much a piece gains from how well its whole concept matches.
const CONCEPT_WEIGHT: f32 = 0.3;
/// The share of its score that a heading keeps if no text is under it, since it answers nothing.
const BARE_HEADING_SHARE: f32 = 0.5;

/// A concept that ranks well for the question, with the texts that its pieces are cut from.
pub(super) struct Source<'a> {
    pub(super) ranked: Ranked<'a>,
    pub(super) body: Elided<'a>,
    fields: String,
    scorer: PassageScorer<'a>,
}

impl<'a> Source<'a> {
    pub(super) fn new(
        model: &'a SearchModel,
        ranking: &'a Ranking<'_>,
        ranked: Ranked<'a>,
    ) -> Self {
        let concept = ranked.concept;
        let scorer = PassageScorer::new(&model.index, &ranking.query, concept.slot().0);
        let body = concept.compiled().elided(model.body(concept));
        Self { ranked, fields: telling_fields(concept, body.text(), &scorer), body, scorer }
    }
}

/// A piece that has something to do with the question.
pub(super) struct Candidate<'a> {
    pub(super) source: &'a Source<'a>,
    /// What the piece is cut from.
    pub(super) text: &'a str,
    /// The name of the innermost section that holds it; `None` for frontmatter.
    pub(super) section: Option<&'a str>,
    pub(super) piece: Piece,
    pub(super) score: f32,
}

impl Candidate<'_> {
    pub(super) fn slot(&self) -> Slot {
        self.source.ranked.concept.slot()
    }
}

/// The pieces with a word of the question in them or in a title or heading above them. A concept
/// that matched by its other fields alone offers its opening.
pub(super) fn candidates<'a>(source: &'a Source<'a>, budget: usize) -> Vec<Candidate<'a>> {
    let (Ranked { concept, strength }, scorer) = (source.ranked, &source.scorer);
    let body = source.body.text();
    let title = scorer.topic(&Topic::default(), concept.compiled().title());
    let mut above = Vec::<(u8, Topic)>::new();
    let (mut matching, mut opening) = (Vec::new(), None);
    let mut sections = source.body.sections().peekable();
    while let Some(section) = sections.next() {
        above.retain(|&(level, _)| level < section.level);
        let topic = scorer.topic(above.last().map_or(&title, |(_, topic)| topic), section.heading);
        let own_text =
            section.bytes.start..sections.peek().map_or(body.len(), |next| next.bytes.start);
        let needs_opening = matching.is_empty() && opening.is_none();
        let is_wanted = needs_opening || scorer.may_score(&topic, &body[own_text.clone()]);
        let pieces = is_wanted.then(|| pieces(body, own_text, section.chars.start, budget));
        for piece in pieces.unwrap_or_default() {
            let content = &body[piece.content_start..piece.bytes.end];
            let (own_score, share) = match content {
                "" => (scorer.score(&Topic::default(), section.heading), BARE_HEADING_SHARE),
                _ => (scorer.score(&topic, &without_link_targets(content)), 1.0),
            };
            let score = share * (own_score + CONCEPT_WEIGHT * strength);
            let candidate =
                Candidate { source, text: body, section: Some(section.name), piece, score };
            if own_score > 0.0 {
                matching.push(candidate);
            } else if !content.is_empty() {
                opening.get_or_insert(candidate);
            }
        }
        above.push((section.level, topic));
    }
    if matching.is_empty() {
        matching.extend(opening);
    }
    for piece in lines(&source.fields, budget) {
        let own_score = scorer.score(&title, &source.fields[piece.bytes.clone()]);
        let score = own_score + CONCEPT_WEIGHT * strength;
        matching.push(Candidate { source, text: &source.fields, section: None, piece, score });
    }
    matching
}

/// `text` with blanks for the targets of its inline links. They repeat a subject's words and say
/// nothing about it, so a list of links would outscore the text that it points to.
fn without_link_targets(text: &str) -> Cow<'_, str> {
    let (mut seen, mut copied) = (String::new(), 0);
    for (at, _) in text.match_indices(']') {
        let Some(target) = text[at..].strip_prefix("](").filter(|_| at >= copied) else { continue };
        let blanks = "](".len() + target.find([')', ' ', '\n']).unwrap_or(target.len());
        seen.push_str(&text[copied..at]);
        seen.extend(std::iter::repeat_n(' ', blanks));
        copied = at + blanks;
    }
    if copied == 0 { text.into() } else { (seen + &text[copied..]).into() }
}
