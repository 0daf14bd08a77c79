//! Scores the pieces of one concept.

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
        for piece in pieces(body, own_text, section.chars.start, budget) {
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
fn without_link_targets(text: &str) -> String {
    let mut parts = text.split("](");
    let mut seen = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let target = part.find([')', ' ', '\n']).unwrap_or(part.len());
        seen.extend(std::iter::repeat_n(' ', "](".len() + target));
        seen.push_str(&part[target..]);
    }
    seen
}
