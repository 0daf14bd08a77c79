//! Scores the pieces of one concept.

use std::borrow::Cow;

use commonplace_catalog::Concept;
use commonplace_index::{PassageScorer, Topic};

use super::pieces::{Piece, pieces};
use crate::read::ranking::Ranked;

/// How much a piece gains from how well its whole concept matches.
const CONCEPT_WEIGHT: f32 = 0.3;
/// A heading with no text of its own names an answer, but gives none.
const BARE_HEADING_SHARE: f32 = 0.5;

/// A piece that has something to do with the question.
pub(super) struct Candidate<'a> {
    pub(super) concept: Concept<'a>,
    pub(super) body: &'a str,
    /// The name of the innermost section that holds it.
    pub(super) section: &'a str,
    pub(super) piece: Piece,
    pub(super) score: f32,
}

/// The pieces with a word of the question in them or in a title or heading above them. A concept
/// that matched by its other fields alone offers its opening.
pub(super) fn candidates<'a>(
    source: Ranked<'a>,
    body: &'a str,
    scorer: &PassageScorer<'_>,
    budget: usize,
) -> Vec<Candidate<'a>> {
    let Ranked { concept, strength } = source;
    let title = scorer.topic(&Topic::default(), concept.compiled().title());
    let mut above = Vec::<(u8, Topic)>::new();
    let (mut matching, mut opening) = (Vec::new(), None);
    let mut sections = concept.compiled().sections().peekable();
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
            let candidate = Candidate { concept, body, section: section.name, piece, score };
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
