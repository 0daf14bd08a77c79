//! Finds the pieces of one concept that have to do with the question.

use std::ops::Range;

use commonplace_catalog::Slot;
use commonplace_index::{PassageScorer, Topic};
use commonplace_markdown::Elided;
use commonplace_passages::{Piece, lines, pieces, without_link_targets};

use super::{excerpt::embedded_parts, fields::telling_fields};
use crate::read::{
    ranking::{Ranked, Ranking},
    similarity::{MIN_SIMILARITY, Passages},
};

/// A concept that ranks well for the question, with the texts that its pieces are cut from.
pub(super) struct Source<'a> {
    pub(super) ranked: Ranked<'a>,
    pub(super) body: Elided<'a>,
    fields: String,
    scorer: PassageScorer<'a>,
    /// Empty by words alone.
    passages: Passages,
}

impl<'a> Source<'a> {
    pub(super) fn new(ranking: &'a Ranking<'_>, ranked: Ranked<'a>) -> Self {
        let (model, concept) = (ranking.model, ranked.concept);
        let scorer = PassageScorer::new(&model.index, &ranking.query, concept.slot().0);
        let body = concept.compiled().elided(model.body(concept));
        let similarity = ranking.similarity.as_ref().filter(|similarity| similarity.is_telling());
        let passages = similarity.map(|it| it.of_passages(concept.slot())).unwrap_or_default();
        let of_body = passages.best_in(0..usize::MAX).unwrap_or(0.0);
        let are_nearest = passages.frontmatter > Some(of_body.max(MIN_SIMILARITY));
        let fields = telling_fields(concept, body.text(), &scorer, are_nearest);
        Self { ranked, fields, body, scorer, passages }
    }

    /// The similarity of these characters of the text, if they have a vector.
    fn similarity(&self, chars: Range<usize>) -> Option<f32> {
        self.passages.best_in(self.body.body_chars(chars))
    }

    /// The pieces of a section's own text. By meaning, one that exceeds `budget` comes in parts.
    fn pieces(&self, bytes: Range<usize>, first_char: usize, budget: usize) -> Vec<Piece> {
        let whole = pieces(self.body.text(), bytes, first_char, budget);
        if self.passages.body.is_empty() {
            return whole;
        }
        let fitting = |piece: Piece| {
            if piece.chars.len() > budget {
                embedded_parts(&piece, self.body.text())
            } else {
                vec![piece]
            }
        };
        whole.into_iter().flat_map(fitting).collect()
    }
}

/// A piece that may be worth giving.
pub(super) struct Candidate<'a> {
    pub(super) source: &'a Source<'a>,
    /// What the piece is cut from.
    pub(super) text: &'a str,
    /// The name of the innermost section that holds it; `None` for frontmatter.
    pub(super) section: Option<&'a str>,
    pub(super) piece: Piece,
    /// From 0 to 1, for the question's words in it and in the title and headings above it.
    pub(super) words: f32,
    /// `None` by words alone, and while it has no vector.
    pub(super) similarity: Option<f32>,
    /// It need not match by itself: it is frontmatter, or opens a concept whose body has no match.
    pub(super) is_always_offered: bool,
}

impl Candidate<'_> {
    pub(super) fn slot(&self) -> Slot {
        self.source.ranked.concept.slot()
    }

    /// Whether it is a heading with no text under it.
    pub(super) fn is_bare_heading(&self) -> bool {
        self.piece.content_start == self.piece.bytes.end
    }

    /// Whether `next` is the piece that follows it in the same text.
    pub(super) fn precedes(&self, next: &Self) -> bool {
        self.slot() == next.slot()
            && self.section.is_some() == next.section.is_some()
            && self.piece.bytes.end == next.piece.bytes.start
    }
}

/// In order, the pieces of each section that matches the question by its words, its headings or its
/// meaning. A concept that matched by its other fields alone offers its opening.
pub(super) fn candidates<'a>(source: &'a Source<'a>, budget: usize) -> Vec<Candidate<'a>> {
    let (compiled, scorer, body) =
        (source.ranked.concept.compiled(), &source.scorer, source.body.text());
    let title = scorer.topic(&Topic::default(), compiled.title());
    let mut above = Vec::<(u8, Topic)>::new();
    let (mut matching, mut opening) = (Vec::new(), None);
    let mut sections = source.body.sections().peekable();
    while let Some(section) = sections.next() {
        above.retain(|&(level, _)| level < section.level);
        let topic = scorer.topic(above.last().map_or(&title, |(_, topic)| topic), section.heading);
        let next = sections.peek();
        let own_text = section.bytes.start..next.map_or(body.len(), |next| next.bytes.start);
        let own_chars =
            section.chars.start..next.map_or(section.chars.end, |next| next.chars.start);
        let is_similar = source.similarity(own_chars) >= Some(MIN_SIMILARITY);
        let needs_opening = matching.is_empty() && opening.is_none();
        if is_similar || needs_opening || scorer.may_score(&topic, &body[own_text.clone()]) {
            let candidate = |piece: Piece| {
                let (words, similarity) = match &body[piece.content_start..piece.bytes.end] {
                    "" => (scorer.score(&Topic::default(), section.heading), None),
                    content => (
                        scorer.score(&topic, &without_link_targets(content)),
                        source.similarity(piece.chars.clone()),
                    ),
                };
                let section = Some(section.name);
                Candidate {
                    source,
                    text: body,
                    section,
                    piece,
                    words,
                    similarity,
                    is_always_offered: false,
                }
            };
            let pieces = source.pieces(own_text, section.chars.start, budget);
            let pieces: Vec<_> = pieces.into_iter().map(candidate).collect();
            if is_similar || pieces.iter().any(|it| it.words > 0.0) {
                matching.extend(pieces);
            } else if opening.is_none() {
                opening = pieces.into_iter().find(|it| !it.is_bare_heading());
            }
        }
        above.push((section.level, topic));
    }
    if matching.is_empty() {
        matching.extend(opening.map(|opening| Candidate { is_always_offered: true, ..opening }));
    }
    for piece in lines(&source.fields, budget) {
        let (text, similarity) = (&*source.fields, source.passages.frontmatter);
        let words = scorer.score(&title, &text[piece.bytes.clone()]);
        matching.push(Candidate {
            source,
            text,
            section: None,
            piece,
            words,
            similarity,
            is_always_offered: true,
        });
    }
    matching
}
